/* A Linux program with no C library, start files or compiler runtime can use the kernels. */

#include <tilewright.h>

static void leave(long code) {
#if defined(__x86_64__)
  __asm__ volatile("syscall" : : "a"(60), "D"(code));
#elif defined(__aarch64__)
  __asm__ volatile("mov x0, %0; mov x8, 93; svc 0" : : "r"(code) : "x0", "x8");
#elif defined(__riscv)
  __asm__ volatile("mv a0, %0; li a7, 93; ecall" : : "r"(code) : "a0", "a7");
#else
#error "this architecture needs its exit system call here"
#endif
}

static const float matrix[2 * 2] = {1, 2, 3, 4};

/* Without an FPU, comparing floats would call the compiler's runtime. */
static int is_its_square(const uint32_t *bits) {
  static const union {
    float values[2 * 2];
    uint32_t bits[2 * 2];
  } expected = {{7, 10, 15, 22}};
  for (int i = 0; i < 2 * 2; i++)
    if (bits[i] != expected.bits[i]) return 0;
  return 1;
}

/* These return the number of the step that failed, or 0. */

static int square_by_plan(void) {
  static uint32_t out[2 * 2], workspace[1 << 12];
  static const tw_matmul_operands_t operands = {
      .lhs = {matrix, sizeof matrix}, .rhs = {matrix, sizeof matrix}, .out = {out, sizeof out}};
  tw_matmul_cpu_t cpu;
  tw_matmul_plan_t plan;
  tw_matmul_problem_t problem = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, 2, 2, 2);
  if (tw_matmul_cpu_detect(&cpu)) return 7;
  if (tw_matmul_plan(&cpu, &problem, 1, &plan)) return 8;
  if (tw_matmul_run(&plan, &operands, 0, (tw_output_t){workspace, sizeof workspace})) return 9;
  return is_its_square(out) ? 0 : 10;
}

static int square_by_tiles(void) {
  static uint32_t lhs[2 * 8], rhs[2 * 8], packed[8 * 8], out[2 * 2];
  static uint64_t cpu[TW_CPU_DATA_WORDS];
  const uint32_t f32 = IREE_UK_FLAG_PACK_TYPE_F32F32;
  if (tw_cpu_detect(cpu)) return 1;
  if (iree_uk_pack(matrix, 0, 2, 1, lhs, 0, 16, 8, 2, 2, 1, 2, 8, 1, 0, f32, cpu)) return 2;
  if (iree_uk_pack(matrix, 0, 1, 2, rhs, 0, 16, 8, 2, 2, 1, 2, 8, 1, 0, f32, cpu)) return 3;
  if (iree_uk_mmt4d(lhs, 0, 16, rhs, 0, 16, packed, 0, 64, 1, 1, 2, 8, 8, 1,
                    IREE_UK_FLAG_MMT4D_TYPE_F32F32F32, cpu))
    return 4;
  if (iree_uk_unpack(packed, 0, 64, 64, out, 0, 2, 1, 1, 1, 8, 8, 2, 2, f32, cpu)) return 5;
  return is_its_square(out) ? 0 : 6;
}

/* The entry point is not called, so its stack is not aligned as an x86 function's is. */
#if defined(__x86_64__)
__attribute__((force_align_arg_pointer))
#endif
void _start(void) {
  int failed = square_by_tiles();
  leave(failed ? failed : square_by_plan());
}
