/* A program keeps its C library's fmaf, and the portable f32 kernel matches a chain of them. */

#include <math.h>

#include "check.h"

enum { K = 100 };

int main(void) {
  /* A call through a pointer cannot become an instruction. */
  float (*volatile fused)(float, float, float) = fmaf;
  /* With no feature granted, an x86 kernel has to fuse in software. */
  const uint64_t cpu_data[TW_CPU_DATA_WORDS] = {0};
  float lhs[K], rhs[K], expected = 0, unfused = 0, actual;
  int telling = 0;
  for (int k = 0; k < K; k++) {
    lhs[k] = (float)rand() / (float)RAND_MAX - 0.5f;
    rhs[k] = (float)rand() / (float)RAND_MAX - 0.5f;
    expected = fused(lhs[k], rhs[k], expected);
    unfused += fused(lhs[k], rhs[k], 0);
    telling += expected != unfused;
    CHECK_OK(iree_uk_mmt4d(lhs, 0, 0, rhs, 0, 0, &actual, 0, 0, 1, 1, k + 1, 1, 1, 1,
                           IREE_UK_FLAG_MMT4D_TYPE_F32F32F32, cpu_data));
    CHECK(actual == expected, "%a and %a at step %d", actual, expected, k);
  }
  CHECK(telling > 0, "the data cannot tell one rounding from two");
  return 0;
}
