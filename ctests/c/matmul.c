/* pack, mmt4d and unpack multiply matrices of every type, on this CPU and on the baseline. */

#include <string.h>

#include "check.h"
#include "elements.h"

/* pack moves 16-bit integers as it does f16, and pairs of nibbles as bytes. */
static const uint32_t PACK_TYPES[] = {
    IREE_UK_FLAG_PACK_TYPE_F32F32, IREE_UK_FLAG_PACK_TYPE_F16F16, IREE_UK_FLAG_PACK_TYPE_BF16BF16,
    IREE_UK_FLAG_PACK_TYPE_I32I32, IREE_UK_FLAG_PACK_TYPE_F16F16, IREE_UK_FLAG_PACK_TYPE_I8I8,
    IREE_UK_FLAG_PACK_TYPE_I8I8,   IREE_UK_FLAG_PACK_TYPE_I8I8};

#define TYPE(lhs, rhs, out) [IREE_UK_FLAG_MMT4D_TYPE_##lhs##rhs##out] = {lhs, rhs, out}
static const struct {
  element_t lhs, rhs, out;
} TYPES[IREE_UK_FLAG_MMT4D_TYPE_END] = {
    TYPE(F32, F32, F32),   TYPE(S8, S8, S32),      TYPE(F16, F16, F32), TYPE(F16, F16, F16),
    TYPE(BF16, BF16, F32), TYPE(BF16, BF16, BF16), TYPE(S16, S16, S32), TYPE(S16, U4, S32),
    TYPE(S16, S8, S32),    TYPE(S8, S4, S32)};

/* No tile divides these. With elements of at most 2, every partial sum is exact even in bf16. */
enum { M = 19, N = 37, K = 26, MAX_BYTES = 1 << 16 };

typedef struct {
  element_t element;
  index_t rows, cols;
  int values[N][N];
  uint32_t flat[MAX_BYTES / 4], packed[MAX_BYTES / 4];
} matrix_t;

/* Writes the values out row by row. */
static void store(const matrix_t *matrix, void *flat) {
  memset(flat, 0, MAX_BYTES);
  for (index_t i = 0; i < matrix->rows * matrix->cols; i++)
    put(matrix->element, flat, (size_t)i, matrix->values[i / matrix->cols][i % matrix->cols]);
}

static void randomize(matrix_t *matrix, element_t element, index_t rows, index_t cols) {
  matrix->element = element, matrix->rows = rows, matrix->cols = cols;
  for (index_t i = 0; i < rows; i++)
    for (index_t j = 0; j < cols; j++)
      matrix->values[i][j] = element == U4 ? rand() % 16 : rand() % 5 - 2;
  store(matrix, matrix->flat);
}

static index_t tiles(index_t size, index_t tile) { return (size + tile - 1) / tile; }

/* An offset in elements that differs from one operand to the next. */
static index_t offset(const matrix_t *matrix) { return 2 * (matrix->rows + matrix->cols); }

static iree_uk_pack_params_t packing(matrix_t *matrix, index_t tile0, index_t tile1,
                                     const uint64_t *cpu_data) {
  index_t per_byte = BITS[matrix->element] == 4 ? 2 : 1;
  index_t cols = matrix->cols / per_byte, outer1 = tiles(matrix->cols, tile1);
  tile1 /= per_byte;
  return (iree_uk_pack_params_t){
      .in_buffer = matrix->flat, .in_stride0 = cols, .in_stride1 = 1,
      .out_buffer = matrix->packed, .out_offset = offset(matrix) / per_byte,
      .out_stride0 = outer1 * tile0 * tile1, .out_stride1 = tile0 * tile1,
      .in_size0 = matrix->rows, .in_size1 = cols,
      .out_size0 = tiles(matrix->rows, tile0), .out_size1 = outer1,
      .out_size2 = tile0, .out_size3 = tile1,
      .flags = PACK_TYPES[matrix->element], .cpu_data = cpu_data};
}

static void multiply(const form_t *form, tile_t tile, uint32_t flags, const uint64_t *cpu_data) {
  static matrix_t lhs, rhs, out;
  static uint32_t expected[MAX_BYTES / 4];
  uint32_t type = flags & IREE_UK_FLAG_MMT4D_TYPE_MASK;
  randomize(&lhs, TYPES[type].lhs, M, K);
  randomize(&rhs, TYPES[type].rhs, N, K);
  randomize(&out, TYPES[type].out, M, N);

  iree_uk_pack_params_t packs[] = {packing(&lhs, tile.m0, tile.k0, cpu_data),
                                   packing(&rhs, tile.n0, tile.k0, cpu_data),
                                   packing(&out, tile.m0, tile.n0, cpu_data)};
  for (size_t i = 0; i < COUNT(packs); i++) CHECK_OK(form->pack(&packs[i]));
  index_t m = tiles(M, tile.m0), n = tiles(N, tile.n0), k = tiles(K, tile.k0);
  iree_uk_mmt4d_params_t mmt4d = {lhs.packed, offset(&lhs), k * tile.m0 * tile.k0,
                                  rhs.packed, offset(&rhs), k * tile.n0 * tile.k0,
                                  out.packed, offset(&out), n * tile.m0 * tile.n0,
                                  m, n, k, tile.m0, tile.n0, tile.k0, flags, cpu_data};
  CHECK_OK(form->mmt4d(&mmt4d));
  iree_uk_unpack_params_t unpack = inverse(&packs[2]);
  CHECK_OK(form->unpack(&unpack));

  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      if (!(flags & IREE_UK_FLAG_MMT4D_ACCUMULATE)) out.values[i][j] = 0;
      for (int p = 0; p < K; p++) out.values[i][j] += lhs.values[i][p] * rhs.values[j][p];
    }
  store(&out, expected);
  CHECK(!memcmp(out.flat, expected, MAX_BYTES), "%s, tile %dx%dx%d, flags %#x", form->name,
        tile.m0, tile.n0, tile.k0, flags);
  CHECK(iree_uk_mmt4d_info_p(&mmt4d) ==
            iree_uk_mmt4d_info(tile.m0, tile.n0, tile.k0, flags, cpu_data),
        "flags %#x", flags);
}

static void multiply_each_way(tile_t tile, uint32_t flags, const uint64_t *cpu_data) {
  for (size_t i = 0; i < COUNT(FORMS); i++) {
    multiply(&FORMS[i], tile, flags, cpu_data);
    multiply(&FORMS[i], tile, flags | IREE_UK_FLAG_MMT4D_ACCUMULATE, cpu_data);
  }
}

static tile_t query(uint32_t operation, const uint64_t *cpu_data) {
  iree_uk_query_tile_sizes_2d_params_t params[] = {
      {operation | IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_LHS, 1, K, cpu_data},
      {operation | IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_RHS, K, INTPTR_MIN, cpu_data},
      {operation | IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_RESULT, M, N, cpu_data}};
  iree_uk_query_tile_sizes_2d_out_params_t lhs, rhs, out;
  CHECK_OK(iree_uk_query_tile_sizes_2d(&params[0], &lhs));
  CHECK_OK(iree_uk_query_tile_sizes_2d(&params[1], &rhs));
  CHECK_OK(iree_uk_query_tile_sizes_2d(&params[2], &out));
  CHECK(out.tile_size0 == lhs.tile_size0 && out.tile_size1 == rhs.tile_size0 &&
            lhs.tile_size1 == rhs.tile_size1,
        "operation %#x", operation);
  return (tile_t){(int32_t)lhs.tile_size0, (int32_t)rhs.tile_size0, (int32_t)lhs.tile_size1};
}

int main(void) {
  uint64_t cpus[2][TW_CPU_DATA_WORDS] = {{0}};
  CHECK_OK(tw_cpu_detect(cpus[1]));
  for (size_t cpu = 0; cpu < COUNT(cpus); cpu++)
    for (uint32_t type = 1; type < IREE_UK_FLAG_MMT4D_TYPE_END; type++) {
      uint32_t flags = type | IREE_UK_FLAG_MMT4D_SKIP_INTERMEDIATE_ROUNDINGS;
      each_tile(flags, cpus[cpu], multiply_each_way);
      /* The query has the first types of mmt4d, under the same numbers. */
      if (type << 8 <= IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_BF16BF16BF16) {
        multiply_each_way(query(type << 8, cpus[cpu]), flags, cpus[cpu]);
        multiply_each_way(query(type << 8, cpus[cpu]), type, cpus[cpu]);
      }
    }
  return 0;
}
