/* SKIP_INTERMEDIATE_ROUNDINGS decides whether a 16-bit result is rounded once or at every step.
 * Each 1 added to a large power of two is a tie, and is lost unless the sum is kept in f32. */

#include "check.h"

enum { K = 3, MAX_ELEMENTS = K * 128 * 16 };

static void add_ones(tile_t t, uint32_t flags, const uint64_t *cpu_data) {
  static uint16_t lhs[MAX_ELEMENTS], rhs[MAX_ELEMENTS], out[MAX_ELEMENTS];
  int is_f16 = (flags & IREE_UK_FLAG_MMT4D_TYPE_MASK) == IREE_UK_FLAG_MMT4D_TYPE_F16F16F16;
  /* The large number is 2048 in f16 and 256 in bf16. The next one up is 2 more. */
  uint16_t one = is_f16 ? 0x3C00 : 0x3F80, large = is_f16 ? 0x6800 : 0x4380;
  for (int i = 0; i < MAX_ELEMENTS; i++) {
    lhs[i] = i % t.k0 ? 0 : i < t.m0 * t.k0 ? large : one;
    rhs[i] = one;
  }
  for (int skip = 0; skip < 2; skip++) {
    CHECK_OK(iree_uk_mmt4d(lhs, 0, 0, rhs, 0, 0, out, 0, 0, 1, 1, K, t.m0, t.n0, t.k0,
                           skip ? flags : flags & ~IREE_UK_FLAG_MMT4D_SKIP_INTERMEDIATE_ROUNDINGS,
                           cpu_data));
    for (int i = 0; i < t.m0 * t.n0; i++)
      CHECK(out[i] == large + skip, "%#x: tile %dx%dx%d, skip %d", out[i], t.m0, t.n0, t.k0, skip);
  }
}

int main(void) {
  const uint32_t skip = IREE_UK_FLAG_MMT4D_SKIP_INTERMEDIATE_ROUNDINGS;
  uint64_t cpu_data[TW_CPU_DATA_WORDS];
  CHECK_OK(tw_cpu_detect(cpu_data));
  each_tile(IREE_UK_FLAG_MMT4D_TYPE_F16F16F16 | skip, cpu_data, add_ones);
  each_tile(IREE_UK_FLAG_MMT4D_TYPE_BF16BF16BF16 | skip, cpu_data, add_ones);
  return 0;
}
