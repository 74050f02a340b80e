/* A layer of a network, relu(x * weights + bias), with prepacked weights and several threads.
 *
 *   cc -pthread -I DIR/include matmul.c DIR/lib/libtilewright.a
 */

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tilewright.h>

enum { M = 128, N = 256, K = 512, THREADS = 4 };

static float x[M][K], weights[N][K], bias[N], y[M][N];

static void fail(const char *cause) {
  fprintf(stderr, "%s\n", cause);
  exit(1);
}

static void check(tw_status_t status) {
  if (status != TW_STATUS_OK) fail(tw_status_message(status));
}

static tw_output_t allocate(size_t bytes) {
  tw_output_t buffer = {malloc(bytes), bytes};
  if (!buffer.data) fail("out of memory");
  return buffer;
}

typedef struct {
  const tw_matmul_plan_t *plan;
  const tw_matmul_operands_t *operands;
  size_t task;
  pthread_t thread;
} worker_t;

static void *work(void *argument) {
  const worker_t *worker = argument;
  tw_output_t workspace = allocate(worker->plan->workspace_bytes);
  check(tw_matmul_run(worker->plan, worker->operands, worker->task, workspace));
  free(workspace.data);
  return NULL;
}

/* A real program would keep its threads and their workspaces from one matmul to the next. */
static void run_on_threads(const tw_matmul_plan_t *plan, const tw_matmul_operands_t *operands) {
  worker_t workers[THREADS];
  for (size_t i = 0; i < plan->tasks; i++) {
    workers[i] = (worker_t){.plan = plan, .operands = operands, .task = i};
    if (pthread_create(&workers[i].thread, NULL, work, &workers[i])) fail("cannot start a thread");
  }
  for (size_t i = 0; i < plan->tasks; i++) pthread_join(workers[i].thread, NULL);
}

/* Small integers, whose sums are exact however they are added. */
static void make_data(void) {
  for (int p = 0; p < K; p++) {
    for (int i = 0; i < M; i++) x[i][p] = (float)(rand() % 9 - 4);
    for (int j = 0; j < N; j++) weights[j][p] = (float)(rand() % 9 - 4);
  }
  for (int j = 0; j < N; j++) bias[j] = (float)j;
}

static void compare_with_plain_loops(void) {
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      float sum = bias[j];
      for (int p = 0; p < K; p++) sum += x[i][p] * weights[j][p];
      if (y[i][j] != (sum < 0 ? 0 : sum)) fail("wrong result");
    }
}

int main(void) {
  make_data();
  tw_matmul_cpu_t cpu;
  check(tw_matmul_cpu_detect(&cpu));

  tw_matmul_problem_t problem = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, M, N, K);
  problem.rhs = (tw_strides_t){.row = 1, .column = K}; /* The weights are stored transposed. */
  problem.flags = TW_MATMUL_PACKED_RHS;

  size_t bytes;
  check(tw_matmul_packed_bytes(&cpu, &problem, &bytes));
  tw_output_t packed = allocate(bytes);
  check(tw_matmul_pack(&cpu, &problem, (tw_input_t){weights, sizeof weights}, packed));

  tw_matmul_plan_t plan;
  check(tw_matmul_plan(&cpu, &problem, THREADS, &plan));

  const float relu[2] = {0, INFINITY};
  const tw_matmul_operands_t operands = {.lhs = {x, sizeof x},
                                         .packed_rhs = {packed.data, packed.bytes},
                                         .out = {y, sizeof y},
                                         .bias = {bias, sizeof bias},
                                         .clamp = {relu, sizeof relu}};
  run_on_threads(&plan, &operands);
  free(packed.data);

  compare_with_plain_loops();
  printf("%dx%dx%d in %zu tasks\n", M, N, K, plan.tasks);
  return 0;
}
