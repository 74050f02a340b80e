/* Kernels and tiles follow the features that cpu_data grants, and detection finds this CPU's. */

#include "check.h"

static index_t result_columns(const uint64_t *cpu_data) {
  iree_uk_query_tile_sizes_2d_params_t params = {
      IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_F32F32F32 |
          IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_RESULT,
      INTPTR_MIN, INTPTR_MIN, cpu_data};
  iree_uk_query_tile_sizes_2d_out_params_t tile;
  CHECK_OK(iree_uk_query_tile_sizes_2d(&params, &tile));
  return tile.tile_size1;
}

int main(void) {
  uint64_t cpu_data[TW_CPU_DATA_WORDS];
  for (int i = 0; i < TW_CPU_DATA_WORDS; i++) cpu_data[i] = UINT64_MAX;
  CHECK_OK(tw_cpu_detect(cpu_data));
  for (int i = 1; i < TW_CPU_DATA_WORDS; i++) CHECK(cpu_data[i] == 0, "word %d", i);
  CHECK(result_columns(cpu_data) > 0, "no tile");

#if defined(__x86_64__)
  enum { AVX = 1 << 10, FMA = 1 << 11, F16C = 1 << 14, AVX2 = 1 << 15 };
  const uint32_t f32 = IREE_UK_FLAG_MMT4D_TYPE_F32F32F32;
  const uint32_t generated = IREE_UK_FLAG_MMT4D_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION;
  CHECK(!(cpu_data[0] & AVX2) == !__builtin_cpu_supports("avx2"), "detection");
  CHECK(!(cpu_data[0] & FMA) == !__builtin_cpu_supports("fma"), "detection");

  cpu_data[0] = AVX | FMA | F16C | AVX2;
  CHECK(result_columns(cpu_data) == 8, "AVX2");
  CHECK(iree_uk_mmt4d_info(8, 8, 1, f32, cpu_data) == generated, "AVX2");
  cpu_data[0] &= ~(uint64_t)FMA;
  CHECK(result_columns(cpu_data) == 4, "SSE2");
  CHECK(iree_uk_mmt4d_info(8, 8, 1, f32, cpu_data) == 0, "SSE2");
  CHECK(iree_uk_mmt4d_info(8, 4, 1, f32, cpu_data) == generated, "SSE2");
#endif
  return 0;
}
