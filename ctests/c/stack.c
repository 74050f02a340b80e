/* Calls keep to their stack limits. Each runs on a painted stack, and is charged for all of it up
 * to the deepest byte that changed. */

#define _XOPEN_SOURCE 600
#include <string.h>
#include <ucontext.h>

#include "check.h"

enum { ONE_TILE_LIMIT = 4 << 10, LIMIT = 16 << 10, MATMUL_LIMIT = 64 << 10 };
enum { PAINT = 0xA5, WORDS = 1 << 22 };

static uint32_t in[WORDS], out[WORDS];
static iree_uk_mmt4d_params_t mmt4d;
static iree_uk_pack_params_t pack;
static tw_matmul_cpu_t matmul_cpu;
static tw_matmul_problem_t problem;
static tw_status_t status;

static void run_mmt4d(void) { status = flat_mmt4d(&mmt4d); }
static void run_pack(void) { status = flat_pack(&pack); }
static void run_unpack(void) {
  iree_uk_unpack_params_t unpack = inverse(&pack);
  status = flat_unpack(&unpack);
}

static void run_convolution(void) {
  status = iree_uk_conv_nchwc(in, 0, 0, 0, 1024, in, 0, 0, 0, 768, out, 0, 0, 0, 1024, 1, 1, 2, 56, 2,
                              3, 3, 16, 16, 1, 1, IREE_UK_FLAG_CONV_NCHWC_TYPE_F32F32F32,
                              matmul_cpu.cpu_data);
}

static void run_matmul(void) {
  static uint32_t workspace[WORDS];
  static tw_matmul_plan_t plan;
  static const tw_matmul_operands_t operands = {
      .lhs = {in, sizeof in}, .rhs = {in, sizeof in}, .out = {out, sizeof out}};
  status = tw_matmul_plan(&matmul_cpu, &problem, 1, &plan);
  if (status) return;
  status = tw_matmul_run(&plan, &operands, 0, (tw_output_t){workspace, sizeof workspace});
}

/* The stack that `run` takes, or twice its limit if that is less. */
static size_t stack_used(void (*run)(void), size_t limit) {
  static uint64_t stack[2 * MATMUL_LIMIT / sizeof(uint64_t)];
  static ucontext_t caller, callee;
  /* To the compiler, a switch of context is a longjmp, which may clobber a register. */
  volatile size_t untouched = COUNT(stack) - 2 * limit / sizeof *stack;
  memset(stack + untouched, PAINT, 2 * limit);
  CHECK(!getcontext(&callee), "no context");
  callee.uc_stack.ss_sp = stack, callee.uc_stack.ss_size = sizeof stack, callee.uc_link = &caller;
  makecontext(&callee, run, 0);
  CHECK(!swapcontext(&caller, &callee), "no context");
  CHECK_OK(status);
  while (stack[untouched] == UINT64_MAX / 0xFF * PAINT) untouched++;
  return sizeof stack - untouched * sizeof *stack;
}

/* Multiplies `outer` by `outer` tiles, each a sum of `k` steps. */
static void measure_mmt4d(tile_t t, index_t outer, index_t k, uint32_t flags,
                          const uint64_t *cpu_data) {
  mmt4d = (iree_uk_mmt4d_params_t){in, 0, k * t.m0 * t.k0, in, 0, k * t.n0 * t.k0,
                                   out, 0, outer * t.m0 * t.n0, outer, outer, k,
                                   t.m0, t.n0, t.k0, flags, cpu_data};
  size_t limit = outer == 1 ? ONE_TILE_LIMIT : LIMIT, used = stack_used(run_mmt4d, limit);
  CHECK(used <= limit, "%zu bytes: %d tiles of %dx%dx%d, flags %#x", used, (int)(outer * outer),
        t.m0, t.n0, t.k0, flags);
}

/* The matrix is one short of its tiles each way, so that the edges are padded. */
static void measure_packing(index_t tile0, index_t tile1, index_t outer, uint32_t flags,
                            const uint64_t *cpu_data) {
  int inner = flags & IREE_UK_FLAG_PACK_TRANSPOSE_INNER;
  index_t rows = outer * (inner ? tile1 : tile0), cols = outer * (inner ? tile0 : tile1);
  for (int edge = 0; edge < 2; edge++) {
    pack = (iree_uk_pack_params_t){in, 0, cols, 1, out, 0, outer * tile0 * tile1, tile0 * tile1,
                                   rows - edge, cols - edge, outer, outer, tile0, tile1, 0,
                                   flags, cpu_data};
    size_t limit = outer == 1 ? ONE_TILE_LIMIT : LIMIT;
    size_t packing = stack_used(run_pack, limit), unpacking = stack_used(run_unpack, limit);
    CHECK(packing <= limit && unpacking <= limit, "%zu and %zu bytes: tile %dx%d, flags %#x",
          packing, unpacking, (int)tile0, (int)tile1, flags);
  }
}

static void measure_tile(tile_t tile, uint32_t flags, const uint64_t *cpu_data) {
  for (index_t outer = 1; outer <= 7; outer += 6) {
    measure_mmt4d(tile, outer, 3, flags, cpu_data);
    /* This is long enough for the operands to be prepared. */
    measure_mmt4d(tile, outer, 35, flags | IREE_UK_FLAG_MMT4D_ACCUMULATE, cpu_data);
  }
}

static void measure_matmuls(const uint64_t *cpu_data) {
  matmul_cpu.cpu_data[0] = cpu_data[0];
  for (uint32_t type = 1; type <= TW_MATMUL_TYPE_F32BF16F32; type++) {
    problem = tw_matmul_row_major(type, 49, 70, 130);
    size_t used = stack_used(run_matmul, MATMUL_LIMIT);
    CHECK(used <= MATMUL_LIMIT, "%zu bytes: a matmul of type %u", used, type);
  }
}

int main(void) {
  static const index_t tiles[][2] = {{8, 1}, {8, 2}, {8, 4}, {8, 8}, {16, 16}, {3, 5}, {96, 96}};
  uint64_t cpus[2][TW_CPU_DATA_WORDS] = {{0}};
  CHECK_OK(tw_cpu_detect(cpus[1]));
  for (size_t cpu = 0; cpu < COUNT(cpus); cpu++) {
    measure_matmuls(cpus[cpu]);
    CHECK(stack_used(run_convolution, LIMIT) <= LIMIT, "a convolution");
    for (uint32_t type = 1; type < IREE_UK_FLAG_MMT4D_TYPE_END; type++) {
      uint32_t flags = type | IREE_UK_FLAG_MMT4D_SKIP_INTERMEDIATE_ROUNDINGS;
      each_tile(flags, cpus[cpu], measure_tile);
      /* The result of this tile is larger than any stack that a call may use. */
      measure_mmt4d((tile_t){200, 200, 2}, 1, 2, flags, cpus[cpu]);
      measure_mmt4d((tile_t){200, 200, 2}, 1, 2, type, cpus[cpu]);
    }
    for (uint32_t type = 1; type <= IREE_UK_FLAG_PACK_TYPE_BF16BF16; type++)
      for (uint32_t transposes = 0; transposes <= 0x300; transposes += 0x100)
        for (size_t i = 0; i < COUNT(tiles); i++)
          for (index_t outer = 1; outer <= 17; outer += 16)
            measure_packing(tiles[i][0], tiles[i][1], outer, type | transposes, cpus[cpu]);
  }
  return 0;
}
