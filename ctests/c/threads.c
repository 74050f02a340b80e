/* The tasks of a plan, each on a thread of its own, give the bits of a single task. There is a case
 * for each way to compute and each way to split, so that a race detector sees them all. */

#include <pthread.h>

#include "check.h"
#include "elements.h"

enum { THREADS = 3 };

typedef struct {
  uint32_t type, flags;
  element_t lhs, rhs, out;
  size_t batch, m, n, k;
  uint32_t quantized_bits;
} case_t;

#define TYPE(lhs, rhs, out, flags) TW_MATMUL_TYPE_##lhs##rhs##out, flags, lhs, rhs, out

/* Odd sizes leave a partial tile where one task's results meet the next one's. */
static const case_t CASES[] = {
    {TYPE(F32, F32, F32, 0), 1, 301, 43, 401, 0},
    {TYPE(F32, F32, F32, TW_MATMUL_ACCUMULATE), 1, 1, 1201, 601, 0},
    {TYPE(F32, F16, F32, TW_MATMUL_PACKED_RHS), 1, 29, 451, 401, 0},
    {TYPE(F32, F32, F32, 0), 1, 29, 451, 416, 4},
    {TYPE(S8, S8, S32, 0), 1, 131, 133, 301, 0},
    {TYPE(S16, U4, S32, TW_MATMUL_ACCUMULATE), 1, 131, 133, 301, 0},
    {TYPE(BF16, BF16, BF16, 0), 7, 51, 53, 301, 0},
};

typedef struct {
  const tw_matmul_plan_t *plan;
  const tw_matmul_operands_t *operands;
  size_t task;
  pthread_t thread;
} worker_t;

static void *work(void *argument) {
  const worker_t *worker = argument;
  tw_output_t workspace = {malloc(worker->plan->workspace_bytes), worker->plan->workspace_bytes};
  CHECK_OK(tw_matmul_run(worker->plan, worker->operands, worker->task, workspace));
  free(workspace.data);
  return NULL;
}

/* Returns how many tasks there were. */
static size_t run(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem, size_t threads,
                  const tw_matmul_operands_t *operands) {
  tw_matmul_plan_t plan;
  CHECK_OK(tw_matmul_plan(cpu, problem, threads, &plan));
  worker_t workers[THREADS];
  for (size_t i = 0; i < plan.tasks; i++) {
    workers[i] = (worker_t){.plan = &plan, .operands = operands, .task = i};
    CHECK(!pthread_create(&workers[i].thread, NULL, work, &workers[i]), "task %zu", i);
  }
  for (size_t i = 0; i < plan.tasks; i++) pthread_join(workers[i].thread, NULL);
  return plan.tasks;
}

/* The same small numbers for the same arguments. */
static tw_output_t numbers(element_t element, size_t count) {
  size_t bytes = (count * (size_t)BITS[element] + 7) / 8;
  tw_output_t array = {calloc(bytes, 1), bytes};
  for (size_t i = 0; i < count; i++) put(element, array.data, i, (int)(i % 5));
  return array;
}

static tw_input_t input(tw_output_t array) { return (tw_input_t){array.data, array.bytes}; }

static void compare(const tw_matmul_cpu_t *cpu, case_t c) {
  tw_matmul_problem_t problem = tw_matmul_row_major(c.type, c.m, c.n, c.k);
  problem.batch = c.batch, problem.flags = c.flags;
  if (c.quantized_bits) problem.quantization = (tw_quantization_t){c.quantized_bits, 16, 0, 32};
  tw_output_t lhs = numbers(c.lhs, c.batch * c.m * c.k), rhs = numbers(c.rhs, c.batch * c.k * c.n),
              bias = numbers(c.out == S32 ? S32 : F32, c.n), packed,
              alone = numbers(c.out, c.batch * c.m * c.n), shared = numbers(c.out, c.batch * c.m * c.n);
  CHECK_OK(tw_matmul_packed_bytes(cpu, &problem, &packed.bytes));
  packed.data = malloc(packed.bytes);
  CHECK_OK(tw_matmul_pack(cpu, &problem, input(rhs), packed));

  tw_matmul_operands_t operands = {
      .lhs = input(lhs), .rhs = input(rhs), .packed_rhs = input(packed), .bias = input(bias)};
  operands.out = alone;
  run(cpu, &problem, 1, &operands);
  operands.out = shared;
  CHECK(run(cpu, &problem, THREADS, &operands) > 1, "type %u, %zux%zux%zu", c.type, c.m, c.n, c.k);
  CHECK(!memcmp(alone.data, shared.data, alone.bytes), "type %u, %zux%zux%zu", c.type, c.m, c.n, c.k);

  const tw_output_t all[] = {lhs, rhs, bias, packed, alone, shared};
  for (size_t i = 0; i < COUNT(all); i++) free(all[i].data);
}

int main(void) {
  tw_matmul_cpu_t cpu;
  CHECK_OK(tw_matmul_cpu_detect(&cpu));
  for (size_t i = 0; i < COUNT(CASES); i++) compare(&cpu, CASES[i]);
  return 0;
}
