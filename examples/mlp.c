/* Calls the function of mlp.mlir, once it is compiled to C:
 *
 *   tilewright compile examples/mlp.mlir --emit c -o mlp_compiled.c
 *   cc -I. examples/mlp.c mlp_compiled.c $(pkg-config --cflags --libs tilewright) -lm
 */

#include <stdio.h>
#include <stdlib.h>

#include "mlp_compiled.h"

static void check(tw_status_t status) {
  if (status == TW_STATUS_OK) return;
  fprintf(stderr, "%s\n", tw_status_message(status));
  exit(1);
}

int main(void) {
  const float x[2][3] = {{1, 2, 3}, {-1, 0, 1}};
  float y[2][2];

  tw_matmul_cpu_t cpu;
  mlp_plan_t plan;
  check(tw_matmul_cpu_detect(&cpu));
  check(mlp_plan(&cpu, /* rows */ 2, /* threads */ 1, &plan));

  const mlp_buffers_t buffers = {
      .arg0 = {x, sizeof x},
      .result0 = {y, sizeof y},
      .constants = {malloc(plan.constants_bytes), plan.constants_bytes},
      .workspace = {malloc(plan.workspace_bytes), plan.workspace_bytes},
  };
  check(mlp_prepare(&plan, &buffers));
  check(mlp_run(&plan, &buffers));
  printf("[%g %g][%g %g]\n", y[0][0], y[0][1], y[1][0], y[1][1]);

  free(buffers.constants.data);
  free(buffers.workspace.data);
  return 0;
}
