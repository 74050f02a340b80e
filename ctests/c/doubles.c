/* f64 keeps its precision through a product and its epilogue, whose numbers are doubles too. */

#include "check.h"

int main(void) {
  const double a[] = {1e10, 1}, b[] = {2, 5, -4, 3, 7, 1};
  const double scale[] = {1, 2, 1}, bias[] = {0.25, 0.5, 0}, clamp[] = {-1e10 - 1, 1e12};
  double c[3];
  tw_matmul_cpu_t cpu;
  tw_matmul_plan_t plan;
  tw_matmul_problem_t problem = tw_matmul_row_major(TW_MATMUL_TYPE_F64F64F64, 1, 3, 2);
  CHECK_OK(tw_matmul_cpu_detect(&cpu));
  CHECK_OK(tw_matmul_plan(&cpu, &problem, 1, &plan));

  tw_output_t workspace = {malloc(plan.workspace_bytes), plan.workspace_bytes};
  tw_matmul_operands_t operands = {
      .lhs = {a, sizeof a}, .rhs = {b, sizeof b}, .out = {c, sizeof c},
      .scale = {scale, sizeof scale}, .bias = {bias, sizeof bias}, .clamp = {clamp, sizeof clamp}};
  CHECK_OK(tw_matmul_run(&plan, &operands, 0, workspace));
  CHECK(c[0] == 2e10 + 3.25 && c[1] == 1e11 + 14.5 && c[2] == -1e10 - 1, "%f %f %f", c[0], c[1], c[2]);

  operands.bias.bytes = 3 * sizeof(float);
  CHECK(tw_matmul_run(&plan, &operands, 0, workspace) != TW_STATUS_OK, "floats were taken for doubles");
  free(workspace.data);
  return 0;
}
