/* Each bad argument gets its status and writes nothing; the edges of what is valid succeed. */

#include <string.h>

#include "check.h"

enum { WORDS = 1024, STALE = 0x5A };

static const uint32_t in[WORDS];
static uint32_t out[WORDS];
static uint64_t cpu_data[TW_CPU_DATA_WORDS];

static int written(void) {
  for (size_t i = 0; i < sizeof out; i++)
    if (((unsigned char *)out)[i] != STALE) return 1;
  return 0;
}

/* Calls `function` with the caller's `valid` arguments in `p`, after `change` has altered them. */
#define EXPECT(expected, writes, function, change)                             \
  do {                                                                         \
    p = valid;                                                                 \
    change;                                                                    \
    memset(out, STALE, sizeof out);                                            \
    tw_status_t status = function(&p);                                         \
    CHECK(status == (expected), "%s: %s", #change, tw_status_message(status)); \
    CHECK(written() == (writes), "%s", #change);                               \
  } while (0)

#define WRITES(function, change) EXPECT(TW_STATUS_OK, 1, function, change)
#define DOES_NOTHING(function, change) EXPECT(TW_STATUS_OK, 0, function, change)
#define REFUSES(name, function, change) EXPECT(TW_STATUS_##name, 0, function, change)

static void mmt4d(const form_t *form) {
  const iree_uk_mmt4d_params_t valid = {in, 0, 128, in, 0, 128, out, 0, 128, 2, 2, 2, 8, 8, 8,
                                        IREE_UK_FLAG_MMT4D_TYPE_S8S4S32, cpu_data};
  iree_uk_mmt4d_params_t p;
  WRITES(form->mmt4d, (void)0);
  WRITES(form->mmt4d, (p.M = 1, p.lhs_stride0 = p.out_stride0 = INTPTR_MIN));
  WRITES(form->mmt4d, (p.N = 1, p.rhs_stride0 = -1));
  WRITES(form->mmt4d, (p.lhs_buffer = (void *)((uintptr_t)in + 9000), p.lhs_offset = -9000));
  WRITES(form->mmt4d, (p.rhs_buffer = (void *)((uintptr_t)in + 9000), p.rhs_offset = -18000));
  WRITES(form->mmt4d, (p.K = 0, p.lhs_buffer = p.rhs_buffer = NULL));
  DOES_NOTHING(form->mmt4d, (p.K = 0, p.flags |= IREE_UK_FLAG_MMT4D_ACCUMULATE));
  DOES_NOTHING(form->mmt4d, (p.M = 0, p.lhs_buffer = p.out_buffer = NULL));
  DOES_NOTHING(form->mmt4d, (p.N = 0, p.rhs_buffer = p.out_buffer = NULL));

  REFUSES(INVALID_FLAGS, form->mmt4d, p.flags = IREE_UK_FLAG_MMT4D_TYPE_NONE);
  REFUSES(INVALID_FLAGS, form->mmt4d, p.flags = IREE_UK_FLAG_MMT4D_TYPE_END);
  REFUSES(INVALID_FLAGS, form->mmt4d, p.flags |= 0x800);
  REFUSES(NULL_POINTER, form->mmt4d, p.lhs_buffer = NULL);
  REFUSES(NULL_POINTER, form->mmt4d, p.rhs_buffer = NULL);
  REFUSES(NULL_POINTER, form->mmt4d, p.out_buffer = NULL);
  REFUSES(NULL_POINTER, form->mmt4d, (p.K = 0, p.out_buffer = NULL));
  REFUSES(NULL_POINTER, form->mmt4d, p.cpu_data = NULL);
  REFUSES(INVALID_SIZE, form->mmt4d, p.M = -1);
  REFUSES(INVALID_SIZE, form->mmt4d, p.N = INTPTR_MIN);
  REFUSES(INVALID_SIZE, form->mmt4d, p.K = -1);
  REFUSES(INVALID_SIZE, form->mmt4d, p.M = (index_t)((uintptr_t)1 << 31));
  REFUSES(INVALID_SIZE, form->mmt4d, p.K = (index_t)((uintptr_t)1 << 31));
  REFUSES(INVALID_TILE, form->mmt4d, p.M0 = 0);
  REFUSES(INVALID_TILE, form->mmt4d, p.N0 = -8);
  REFUSES(INVALID_TILE, form->mmt4d, p.K0 = 1 << 15);
  REFUSES(ODD_NIBBLE, form->mmt4d, p.K0 = 1);
  REFUSES(ODD_NIBBLE, form->mmt4d, p.rhs_offset = 1);
  REFUSES(ODD_NIBBLE, form->mmt4d, p.rhs_offset = -1);
  REFUSES(ODD_NIBBLE, form->mmt4d, p.rhs_stride0 = 129);
}

static const iree_uk_pack_params_t PACK = {
    in, 0, 13, 1, out, 0, 128, 64, 9, 13, 2, 2, 8, 8, 0, IREE_UK_FLAG_PACK_TYPE_F32F32, cpu_data};

static void pack(const form_t *form) {
  const iree_uk_pack_params_t valid = PACK;
  iree_uk_pack_params_t p;
  WRITES(form->pack, (void)0);
  WRITES(form->pack, p.in_stride0 = p.in_stride1 = 0);
  WRITES(form->pack, (p.in_size0 = 0, p.in_buffer = NULL));
  DOES_NOTHING(form->pack, (p.in_size0 = p.out_size0 = 0, p.in_buffer = p.out_buffer = NULL));

  REFUSES(INVALID_FLAGS, form->pack, p.flags = IREE_UK_FLAG_PACK_TYPE_NONE);
  REFUSES(INVALID_FLAGS, form->pack, p.flags = IREE_UK_FLAG_PACK_TYPE_BF16BF16 + 1);
  REFUSES(INVALID_FLAGS, form->pack, p.flags |= 0x400);
  REFUSES(NULL_POINTER, form->pack, p.in_buffer = NULL);
  REFUSES(NULL_POINTER, form->pack, p.out_buffer = NULL);
  REFUSES(NULL_POINTER, form->pack, p.cpu_data = NULL);
  REFUSES(INVALID_SIZE, form->pack, p.in_size0 = -1);
  REFUSES(UNCOVERED_MATRIX, form->pack, p.in_size1 = 17);
  REFUSES(INVALID_SIZE, form->pack, p.out_size0 = -2);
  REFUSES(INVALID_TILE, form->pack, p.out_size3 = -8);
  REFUSES(INVALID_SIZE, form->pack, p.out_size0 = p.out_size1 = INTPTR_MAX / 64);
  REFUSES(NEGATIVE_STRIDE, form->pack, p.in_stride0 = -13);
  REFUSES(NEGATIVE_STRIDE, form->pack, p.in_stride1 = -1);
  REFUSES(NEGATIVE_STRIDE, form->pack, p.out_stride0 = -128);
}

static void unpack(const form_t *form) {
  iree_uk_unpack_params_t valid = inverse(&PACK), p;
  valid.in_buffer = in, valid.out_buffer = out;
  WRITES(form->unpack, (void)0);
  DOES_NOTHING(form->unpack, (p.out_size1 = 0, p.out_buffer = NULL));

  REFUSES(INVALID_FLAGS, form->unpack, p.flags = IREE_UK_FLAG_UNPACK_TYPE_NONE);
  REFUSES(INVALID_FLAGS, form->unpack, p.flags |= 1u << 31);
  REFUSES(NULL_POINTER, form->unpack, p.in_buffer = NULL);
  REFUSES(NULL_POINTER, form->unpack, p.out_buffer = NULL);
  REFUSES(NULL_POINTER, form->unpack, p.cpu_data = NULL);
  REFUSES(INVALID_SIZE, form->unpack, p.in_size1 = -2);
  REFUSES(UNCOVERED_MATRIX, form->unpack, p.out_size0 = 17);
  REFUSES(INVALID_SIZE, form->unpack, p.out_size1 = -13);
  REFUSES(NEGATIVE_STRIDE, form->unpack, p.out_stride0 = -13);
}

static tw_status_t query_into_out(const iree_uk_query_tile_sizes_2d_params_t *params) {
  iree_uk_query_tile_sizes_2d_out_params_t tile;
  memcpy(&tile, out, sizeof tile);
  tw_status_t status = iree_uk_query_tile_sizes_2d(params, &tile);
  memcpy(out, &tile, sizeof tile);
  return status;
}

static void query(void) {
  const iree_uk_query_tile_sizes_2d_params_t valid = {0x101, 5, 5, cpu_data};
  iree_uk_query_tile_sizes_2d_params_t p;
  WRITES(query_into_out, (void)0);
  REFUSES(INVALID_FLAGS, query_into_out, p.flags = 0x100);
  REFUSES(INVALID_FLAGS, query_into_out, p.flags = 0x104);
  REFUSES(INVALID_FLAGS, query_into_out, p.flags = 0x001);
  REFUSES(INVALID_FLAGS, query_into_out, p.flags = 0x701);
  REFUSES(INVALID_FLAGS, query_into_out, p.flags |= 0x10000);
  REFUSES(NULL_POINTER, query_into_out, p.cpu_data = NULL);
  CHECK(query_into_out(NULL) == TW_STATUS_NULL_POINTER, "no params");
  CHECK(iree_uk_query_tile_sizes_2d(&valid, NULL) == TW_STATUS_NULL_POINTER, "no out_params");
}

int main(void) {
  CHECK_OK(tw_cpu_detect(cpu_data));
  CHECK(tw_cpu_detect(NULL) == TW_STATUS_NULL_POINTER, "no cpu_data");

  for (size_t i = 0; i < COUNT(FORMS); i++) mmt4d(&FORMS[i]), pack(&FORMS[i]), unpack(&FORMS[i]);
  query();

  CHECK(iree_uk_mmt4d_p(NULL) == TW_STATUS_NULL_POINTER, "no params");
  CHECK(iree_uk_pack_p(NULL) == TW_STATUS_NULL_POINTER, "no params");
  CHECK(iree_uk_unpack_p(NULL) == TW_STATUS_NULL_POINTER, "no params");
  CHECK(iree_uk_mmt4d_info_p(NULL) == 0, "no params");
  CHECK(iree_uk_mmt4d_info(8, 8, 1, IREE_UK_FLAG_MMT4D_TYPE_NONE, cpu_data) == 0, "no type");
  CHECK(iree_uk_mmt4d_info(8, 8, 1, IREE_UK_FLAG_MMT4D_TYPE_F32F32F32, NULL) == 0, "no cpu_data");

  CHECK(strstr(tw_status_message(TW_STATUS_ODD_NIBBLE), "4-bit"), "the cause is not named");
  CHECK(strstr(tw_status_message(-1), "unknown"), "%s", tw_status_message(-1));
  return 0;
}
