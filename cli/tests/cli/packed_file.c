/* Usage: packed_file BEGIN END TYPE BITS < FILE
 *
 * Prints a row of ones times one 19x96 tensor of a packed file. */

#include <stdio.h>
#include <stdlib.h>
#include <tilewright.h>

enum { N = 19, K = 96, LONGEST = 1 << 16 };

static void check(tw_status_t status) {
  if (status != TW_STATUS_OK) fprintf(stderr, "%s\n", tw_status_message(status)), exit(1);
}

int main(int argc, char **argv) {
  unsigned char *file = malloc(LONGEST);
  if (argc != 5 || fread(file, 1, LONGEST, stdin) < 8) return 2;
  size_t header_length = file[0] + 256u * file[1], begin = atol(argv[1]), end = atol(argv[2]);
  tw_matmul_problem_t problem = tw_matmul_row_major(atoi(argv[3]), 1, N, K);
  problem.flags = TW_MATMUL_PACKED_RHS;
  uint32_t bits = atoi(argv[4]);
  if (bits) problem.quantization = (tw_quantization_t){bits, 16, TW_MATMUL_OFFSET_NONE, 32};

  tw_matmul_cpu_t cpu;
  tw_matmul_plan_t plan;
  check(tw_matmul_cpu_detect(&cpu));
  check(tw_matmul_plan(&cpu, &problem, 1, &plan));
  float x[K], y[N];
  for (int i = 0; i < K; i++) x[i] = 1;
  tw_output_t workspace = {malloc(plan.workspace_bytes), plan.workspace_bytes};
  tw_matmul_operands_t operands = {.lhs = {x, sizeof x}, .out = {y, sizeof y}};
  operands.packed_rhs = (tw_input_t){file + 8 + header_length + begin, end - begin};
  tw_status_t status = tw_matmul_run(&plan, &operands, 0, workspace);
  if (status == TW_STATUS_WRONG_PACKING) { /* It was packed for another CPU. */
    tw_output_t copy;
    check(tw_matmul_packed_bytes(&cpu, &problem, &copy.bytes));
    copy.data = malloc(copy.bytes);
    check(tw_matmul_repack(&cpu, &problem, operands.packed_rhs, copy));
    operands.packed_rhs = (tw_input_t){copy.data, copy.bytes};
    status = tw_matmul_run(&plan, &operands, 0, workspace);
  }
  check(status);
  for (int j = 0; j < N; j++) printf("%s%g", j ? " " : "19xf32=", y[j]);
  return puts("") < 0;
}
