/* Calls a compiled function `f`, on the files in a folder that are named as its arguments are, and
 * saves its results there too. The compiler's command line supplies:
 *
 *   DIMENSIONS   its dynamic sizes, each with a comma after it
 *   ARGUMENTS    X(arg0) X(arg1) ...
 *   RESULTS      X(result0) X(result1) ...
 *   WEIGHTS      if its large constants are in the file `weights`
 */

#define _POSIX_C_SOURCE 200809L

#include <pthread.h>
#include <string.h>
#include <unistd.h>

#include "check.h"
#include "f.h"

enum { THREADS = 3, GUARD = 64, JUNK = 0xA5 };

static f_plan_t plan;
static f_buffers_t buffers;

/* Memory full of junk, with more after it that must stay so. */
static tw_output_t allocate(size_t bytes) {
  tw_output_t memory = {malloc(bytes + GUARD), bytes};
  CHECK(memory.data, "%zu bytes", bytes);
  memset(memory.data, JUNK, bytes + GUARD);
  return memory;
}

static void check_guard(tw_output_t memory) {
  const unsigned char *guard = (unsigned char *)memory.data + memory.bytes;
  for (size_t i = 0; i < GUARD; ++i) CHECK(guard[i] == JUNK, "byte %zu after a buffer", i);
}

static tw_input_t load(const char *name) {
  FILE *file = fopen(name, "rb");
  CHECK(file && fseek(file, 0, SEEK_END) == 0, "%s", name);
  const tw_output_t memory = allocate((size_t)ftell(file));
  rewind(file);
  CHECK(fread(memory.data, 1, memory.bytes, file) == memory.bytes, "%s", name);
  CHECK(fclose(file) == 0, "%s", name);
  return (tw_input_t){memory.data, memory.bytes};
}

static void save(const char *name, tw_output_t memory) {
  FILE *file = fopen(name, "wb");
  check_guard(memory);
  CHECK(file && fwrite(memory.data, 1, memory.bytes, file) == memory.bytes, "%s", name);
  CHECK(fclose(file) == 0, "%s", name);
}

typedef struct {
  size_t dispatch, thread;
} worker_t;

/* Runs every third workgroup of a dispatch, from the last to the first. */
static void *work(void *argument) {
  const worker_t *worker = argument;
  const size_t *count = plan.counts[worker->dispatch];
  for (size_t i = count[0] * count[1] * count[2]; i-- > 0;) {
    const size_t id[3] = {i % count[0], i / count[0] % count[1], i / count[0] / count[1]};
    if (i % THREADS != worker->thread) continue;
    CHECK_OK(f_dispatches[worker->dispatch](&plan, &buffers, id, worker->thread));
  }
  return NULL;
}

static void run_on_threads(void) {
  for (size_t dispatch = 0; f_dispatches[dispatch]; ++dispatch) {
    worker_t workers[THREADS];
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; ++i) {
      workers[i] = (worker_t){dispatch, i};
      CHECK(pthread_create(&threads[i], NULL, work, &workers[i]) == 0, "thread %zu", i);
    }
    for (size_t i = 0; i < THREADS; ++i) CHECK(pthread_join(threads[i], NULL) == 0, "thread %zu", i);
  }
}

#define REFUSES(call, status) CHECK((call) == (status), "refused")

static void check_refusals(void) {
  const size_t first[3] = {0, 0, 0};
  REFUSES(f_dispatches[0](&plan, &buffers, plan.counts[0], 0), TW_STATUS_INVALID_TASK);
  REFUSES(f_dispatches[0](&plan, &buffers, first, THREADS), TW_STATUS_INVALID_TASK);
  f_buffers_t wrong = buffers;
  wrong.workspace.bytes -= 1;
  REFUSES(f_run(&plan, &wrong), TW_STATUS_SHORT_BUFFER);
  wrong = buffers;
  wrong.result0.data = NULL;
  if (plan.result0_bytes > 0) REFUSES(f_run(&plan, &wrong), TW_STATUS_NULL_POINTER);
  static const f_plan_t unplanned;
  REFUSES(f_run(&unplanned, &buffers), TW_STATUS_INVALID_PLAN);
}

int main(int argc, char **argv) {
  tw_matmul_cpu_t cpu;
  CHECK(argc == 2 && chdir(argv[1]) == 0, "a folder");
  CHECK_OK(tw_matmul_cpu_detect(&cpu));
  CHECK_OK(f_plan(&cpu, DIMENSIONS THREADS, &plan));
  buffers.constants = allocate(plan.constants_bytes);
  buffers.workspace = allocate(plan.workspace_bytes);
#ifdef WEIGHTS
  buffers.weights = load("weights");
#endif
  CHECK_OK(f_prepare(&plan, &buffers));
#define X(name) buffers.name = load(#name);
  ARGUMENTS
#undef X

#define X(name) buffers.name = allocate(plan.name##_bytes);
  RESULTS
  CHECK_OK(f_run(&plan, &buffers));
  const f_buffers_t alone = buffers;
  RESULTS
#undef X
  memset(buffers.workspace.data, JUNK, buffers.workspace.bytes);
  run_on_threads();
  check_guard(buffers.constants);
  check_guard(buffers.workspace);
  check_refusals();

#define X(name)                                                                    \
  CHECK(memcmp(alone.name.data, buffers.name.data, alone.name.bytes) == 0, #name); \
  save(#name, buffers.name);
  RESULTS
  return 0;
}
