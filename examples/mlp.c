/* Calls the function of mlp.mlir, once it is compiled to C:
 *
 *   tilewright compile examples/mlp.mlir --emit c -o mlp_compiled.c
 *   cc -I. examples/mlp.c mlp_compiled.c $(pkg-config --cflags --libs tilewright) -lm
 *
 * With -fopenmp it uses every thread.
 */

#include <stdio.h>
#include <stdlib.h>
#ifdef _OPENMP
#include <omp.h>
#else
#define omp_get_max_threads() 1
#endif

#include "mlp_compiled.h"

static void check(tw_status_t status) {
  if (status == TW_STATUS_OK) return;
  fprintf(stderr, "%s\n", tw_status_message(status));
  exit(1);
}

int main(void) {
  const float input[2][3] = {{1, 2, 3}, {-1, 0, 1}};
  float output[2][2];
  const int threads = omp_get_max_threads();

  tw_matmul_cpu_t cpu;
  mlp_plan_t plan;
  check(tw_matmul_cpu_detect(&cpu));
  check(mlp_plan(&cpu, /* rows */ 2, threads, &plan));

  const mlp_buffers_t buffers = {
      .arg0 = {input, sizeof input},
      .result0 = {output, sizeof output},
      .constants = {malloc(plan.constants_bytes), plan.constants_bytes},
      .workspace = {malloc(plan.workspace_bytes), plan.workspace_bytes},
  };
  check(mlp_prepare(&plan, &buffers));
#ifdef _OPENMP
  for (size_t d = 0; mlp_dispatches[d]; ++d) {
    const size_t *count = plan.counts[d];
#pragma omp parallel for collapse(3) schedule(dynamic) num_threads(threads)
    for (size_t z = 0; z < count[2]; ++z)
      for (size_t y = 0; y < count[1]; ++y)
        for (size_t x = 0; x < count[0]; ++x)
          check(mlp_dispatches[d](&plan, &buffers, (size_t[]){x, y, z}, omp_get_thread_num()));
  }
#else
  check(mlp_run(&plan, &buffers));
#endif
  printf("[%g %g][%g %g]\n", output[0][0], output[0][1], output[1][0], output[1][1]);

  free(buffers.constants.data);
  free(buffers.workspace.data);
  return 0;
}
