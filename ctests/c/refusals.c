/* Each bad argument of tw_matmul gets its status and writes nothing; empty matrices are valid. */

#include <string.h>

#include "check.h"

enum { M = 3, N = 5, K = 7, STALE = 0x5A };

static const float in[N * K + 1];
static float packed[1 << 14], workspace[1 << 16];

/* All that a call may write. */
static struct {
  float out[1 << 14];
  tw_matmul_plan_t plan;
  size_t bytes;
} target;

static int written(void) {
  for (size_t i = 0; i < sizeof target; i++)
    if (((unsigned char *)&target)[i] != STALE) return 1;
  return 0;
}

/* The arguments of every call, which each check changes from the valid ones. */
static struct {
  tw_matmul_cpu_t cpu;
  tw_matmul_problem_t problem;
  tw_matmul_operands_t operands;
  tw_output_t room;
  size_t task;
} a, valid;

#define EXPECT(expected, writes, call, change)                                           \
  do {                                                                                   \
    a = valid;                                                                           \
    change;                                                                              \
    memset(&target, STALE, sizeof target);                                               \
    tw_status_t status = call;                                                           \
    CHECK(status == (expected), "%s, %s: %s", #call, #change, tw_status_message(status)); \
    CHECK(written() == (writes), "%s, %s", #call, #change);                              \
  } while (0)

#define WRITES(call, change) EXPECT(TW_STATUS_OK, 1, call, change)
#define DOES_NOTHING(call, change) EXPECT(TW_STATUS_OK, 0, call, change)
#define REFUSES(name, call, change) EXPECT(TW_STATUS_##name, 0, call, change)

static tw_status_t plan(void) { return tw_matmul_plan(&a.cpu, &a.problem, 0, &target.plan); }
static tw_status_t measure(void) {
  return tw_matmul_packed_bytes(&a.cpu, &a.problem, &target.bytes);
}
static tw_status_t pack(void) {
  return tw_matmul_pack(&a.cpu, &a.problem, a.operands.rhs, a.operands.out);
}

static tw_matmul_plan_t planned(void) {
  tw_matmul_plan_t result;
  CHECK_OK(tw_matmul_plan(&a.cpu, &a.problem, 1, &result));
  return result;
}

static tw_status_t run(void) {
  tw_matmul_plan_t result = planned();
  return tw_matmul_run(&result, &a.operands, a.task, a.room);
}

static void problems(void) {
  tw_status_t (*const calls[])(void) = {plan, measure, pack};
  for (size_t i = 0; i < COUNT(calls); i++) {
    WRITES(calls[i](), (void)0);
    REFUSES(INVALID_FLAGS, calls[i](), a.problem.type = 0);
    REFUSES(INVALID_FLAGS, calls[i](), a.problem.type = TW_MATMUL_TYPE_F64F64F64 + 1);
    REFUSES(INVALID_FLAGS, calls[i](), a.problem.flags = 1u << 31);
    REFUSES(INVALID_FLAGS, calls[i](), a.problem.reserved[3] = 1);
    REFUSES(INVALID_SIZE, calls[i](), a.problem.k = (size_t)-1);
    REFUSES(INVALID_SIZE, calls[i](), a.problem.n = a.problem.k = SIZE_MAX / 4);
  }
  REFUSES(INVALID_SIZE, plan(), a.problem.lhs.row = (size_t)-K);
  REFUSES(INVALID_SIZE, pack(), a.problem.rhs.row = (size_t)-N);
  REFUSES(OVERLAP, plan(), a.problem.out.row = N - 1);
  REFUSES(OVERLAP, plan(), (a.problem.batch = 2, a.problem.out.batch = 0));

  REFUSES(NULL_POINTER, tw_matmul_cpu_detect(NULL), (void)0);
  REFUSES(NULL_POINTER, tw_matmul_plan(NULL, &a.problem, 1, &target.plan), (void)0);
  REFUSES(NULL_POINTER, tw_matmul_plan(&a.cpu, NULL, 1, &target.plan), (void)0);
  REFUSES(NULL_POINTER, tw_matmul_plan(&a.cpu, &a.problem, 1, NULL), (void)0);
  REFUSES(NULL_POINTER, tw_matmul_packed_bytes(&a.cpu, &a.problem, NULL), (void)0);
  REFUSES(NULL_POINTER, tw_matmul_pack(NULL, &a.problem, a.operands.rhs, a.operands.out), (void)0);
}

static void operands(void) {
  const tw_input_t none = {NULL, 0};
  WRITES(run(), (void)0);
  WRITES(run(), (a.problem.k = 0, a.operands.lhs = a.operands.rhs = none));
  DOES_NOTHING(run(), (a.problem.m = 0, a.operands.lhs = none, a.operands.out.data = NULL));
  DOES_NOTHING(run(), (a.problem.batch = 0, a.operands.lhs = a.operands.rhs = none));

  REFUSES(INVALID_FLAGS, run(), a.operands.reserved[1] = a.operands.lhs);
  REFUSES(NULL_POINTER, run(), a.operands.lhs.data = NULL);
  REFUSES(NULL_POINTER, run(), a.operands.rhs.data = NULL);
  REFUSES(NULL_POINTER, run(), a.operands.out.data = NULL);
  REFUSES(NULL_POINTER, run(), a.room.data = NULL);
  REFUSES(SHORT_BUFFER, run(), a.operands.lhs.bytes = 4 * M * K - 1);
  REFUSES(SHORT_BUFFER, run(), a.operands.rhs.bytes = 4 * K * N - 1);
  REFUSES(SHORT_BUFFER, run(), a.operands.out.bytes = 4 * M * N - 1);
  REFUSES(SHORT_BUFFER, run(), (a.operands.scale = (tw_input_t){in, 4 * N - 1}));
  REFUSES(SHORT_BUFFER, run(), (a.operands.bias = (tw_input_t){in, 4 * N - 1}));
  REFUSES(SHORT_BUFFER, run(), (a.operands.clamp = (tw_input_t){in, 7}));
  REFUSES(SHORT_BUFFER, run(), a.room.bytes = planned().workspace_bytes - 1);
  static const float reversed[2] = {1, -1};
  REFUSES(INVALID_CLAMP, run(), (a.operands.clamp = (tw_input_t){reversed, sizeof reversed}));
  REFUSES(MISALIGNED, run(), a.operands.lhs.data = (const char *)in + 2);
  REFUSES(MISALIGNED, run(), a.operands.out.data = (char *)target.out + 1);
  REFUSES(INVALID_TASK, run(), a.task = 1);

  tw_matmul_plan_t other = {.tasks = 1};
  REFUSES(INVALID_PLAN, tw_matmul_run(&other, &a.operands, 0, a.room), (void)0);
  REFUSES(NULL_POINTER, tw_matmul_run(NULL, &a.operands, 0, a.room), (void)0);
  REFUSES(NULL_POINTER, tw_matmul_run(&other, NULL, 0, a.room), other = planned());
  REFUSES(INVALID_TASK, tw_matmul_run(&other, &a.operands, 1, a.room), other.tasks = 2);
}

static void packing(void) {
  size_t bytes, baseline_bytes;
  const tw_matmul_cpu_t baseline = {.extra_features = 0};
  CHECK_OK(tw_matmul_packed_bytes(&valid.cpu, &valid.problem, &bytes));
  CHECK_OK(tw_matmul_packed_bytes(&baseline, &valid.problem, &baseline_bytes));
  WRITES(pack(), (a.problem.k = 0, a.operands.rhs.data = NULL));
  REFUSES(NULL_POINTER, pack(), a.operands.rhs.data = NULL);
  REFUSES(NULL_POINTER, pack(), a.operands.out.data = NULL);
  REFUSES(SHORT_BUFFER, pack(), a.operands.rhs.bytes = 4 * K * N - 1);
  REFUSES(SHORT_BUFFER, pack(), a.operands.out.bytes = bytes - 1);
  REFUSES(MISALIGNED, pack(), a.operands.rhs.data = (const char *)in + 2);
  REFUSES(MISALIGNED, pack(), a.operands.out.data = (char *)target.out + 1);

  valid.problem.flags = TW_MATMUL_PACKED_RHS;
  REFUSES(NULL_POINTER, run(), (void)0);
  valid.operands.packed_rhs = (tw_input_t){packed, bytes};
  REFUSES(NOT_PACKED, run(), (void)0);
  CHECK_OK(tw_matmul_pack(&a.cpu, &a.problem, a.operands.rhs, (tw_output_t){packed, bytes}));
  WRITES(run(), (void)0);
  WRITES(run(), a.problem.m = 1);
  REFUSES(SHORT_BUFFER, run(), a.operands.packed_rhs.bytes = bytes - 1);
  REFUSES(SHORT_BUFFER, run(), a.operands.packed_rhs.bytes = 3);
  REFUSES(WRONG_PACKING, run(), a.problem.k = K - 1);
  REFUSES(WRONG_PACKING, run(), a.problem.n = N - 1);
  REFUSES(WRONG_PACKING, run(), a.problem.type = TW_MATMUL_TYPE_F32F16F32);
  /* Another size shows another tile. */
  if (baseline_bytes != bytes) REFUSES(WRONG_PACKING, run(), a.cpu = baseline);
}

int main(void) {
  CHECK_OK(tw_matmul_cpu_detect(&valid.cpu));
  valid.problem = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, M, N, K);
  valid.operands.lhs = valid.operands.rhs = (tw_input_t){in, 4 * K * N};
  valid.operands.out = (tw_output_t){target.out, sizeof target.out};
  valid.room = (tw_output_t){workspace, sizeof workspace};
  problems(), operands(), packing();
  return 0;
}
