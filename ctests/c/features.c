/* Kernels and tiles follow the features that cpu_data grants, and detection finds this CPU's. */

#include "check.h"

#if !defined(__x86_64__)
#include <sys/auxv.h>
#endif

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

  const uint32_t f32 = IREE_UK_FLAG_MMT4D_TYPE_F32F32F32;
  const uint32_t generated = IREE_UK_FLAG_MMT4D_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION;
#if defined(__x86_64__)
  enum { AVX = 1 << 10, FMA = 1 << 11, F16C = 1 << 14, AVX2 = 1 << 15 };
  CHECK(!(cpu_data[0] & AVX2) == !__builtin_cpu_supports("avx2"), "detection");
  CHECK(!(cpu_data[0] & FMA) == !__builtin_cpu_supports("fma"), "detection");

  cpu_data[0] = AVX | FMA | F16C | AVX2;
  CHECK(result_columns(cpu_data) == 8, "AVX2");
  CHECK(iree_uk_mmt4d_info(8, 8, 1, f32, cpu_data) == generated, "AVX2");
  cpu_data[0] &= ~(uint64_t)FMA;
  CHECK(result_columns(cpu_data) == 4, "SSE2");
  CHECK(iree_uk_mmt4d_info(8, 8, 1, f32, cpu_data) == 0, "SSE2");
  CHECK(iree_uk_mmt4d_info(8, 4, 1, f32, cpu_data) == generated, "SSE2");
#elif defined(__aarch64__)
  enum { DOTPROD = 1 << 12, I8MM = 1 << 13, SVE = 1 << 20 };
  const uint32_t s8 = IREE_UK_FLAG_MMT4D_TYPE_S8S8S32;
  CHECK(!(cpu_data[0] & DOTPROD) == !(getauxval(AT_HWCAP) & HWCAP_ASIMDDP), "detection");
  CHECK(!(cpu_data[0] & I8MM) == !(getauxval(AT_HWCAP2) & HWCAP2_I8MM), "detection");
  CHECK(!(cpu_data[0] & SVE) == !(getauxval(AT_HWCAP) & HWCAP_SVE), "detection");

  cpu_data[0] = DOTPROD;
  CHECK(iree_uk_mmt4d_info(8, 8, 4, s8, cpu_data) == generated, "dotprod");
  cpu_data[0] = 0;
  CHECK(iree_uk_mmt4d_info(8, 8, 4, s8, cpu_data) == 0, "NEON");
  CHECK(iree_uk_mmt4d_info(8, 8, 1, f32, cpu_data) == generated, "NEON");
#else
  const int has_v = getauxval(AT_HWCAP) >> ('V' - 'A') & 1;
  CHECK((int)(cpu_data[0] & 1) == has_v, "detection");
  const int32_t n0 = (int32_t)result_columns(cpu_data);
  CHECK(iree_uk_mmt4d_info(1, n0, 1, f32, cpu_data) == (has_v ? generated : 0), "RVV");
  cpu_data[0] = 0;
  CHECK(iree_uk_mmt4d_info(1, n0, 1, f32, cpu_data) == 0, "no vectors");
#endif
  return 0;
}
