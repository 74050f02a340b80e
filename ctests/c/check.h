/* What the hosted test programs share. */

#ifndef CHECK_H_
#define CHECK_H_

#include <stdio.h>
#include <stdlib.h>
#include <tilewright.h>

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Ends the program unless the condition holds, printing the remaining arguments as printf does. */
#define CHECK(condition, ...)                                             \
  do {                                                                    \
    if (!(condition)) {                                                   \
      fprintf(stderr, "%s:%d: not %s: ", __FILE__, __LINE__, #condition); \
      fprintf(stderr, __VA_ARGS__);                                       \
      fputc('\n', stderr);                                                \
      exit(1);                                                            \
    }                                                                     \
  } while (0)

#define CHECK_OK(call)                                                \
  do {                                                                \
    tw_status_t status_ = (call);                                     \
    CHECK(status_ == TW_STATUS_OK, "%s", tw_status_message(status_)); \
  } while (0)

typedef iree_uk_index_t index_t;

/* The flat forms, called with the arguments of the _p forms. */

static inline tw_status_t flat_mmt4d(const iree_uk_mmt4d_params_t *p) {
  return iree_uk_mmt4d(p->lhs_buffer, p->lhs_offset, p->lhs_stride0, p->rhs_buffer, p->rhs_offset,
                       p->rhs_stride0, p->out_buffer, p->out_offset, p->out_stride0, p->M, p->N,
                       p->K, p->M0, p->N0, p->K0, p->flags, p->cpu_data);
}

static inline tw_status_t flat_pack(const iree_uk_pack_params_t *p) {
  return iree_uk_pack(p->in_buffer, p->in_offset, p->in_stride0, p->in_stride1, p->out_buffer,
                      p->out_offset, p->out_stride0, p->out_stride1, p->in_size0, p->in_size1,
                      p->out_size0, p->out_size1, p->out_size2, p->out_size3, p->padding_value,
                      p->flags, p->cpu_data);
}

static inline tw_status_t flat_unpack(const iree_uk_unpack_params_t *p) {
  return iree_uk_unpack(p->in_buffer, p->in_offset, p->in_stride0, p->in_stride1, p->out_buffer,
                        p->out_offset, p->out_stride0, p->out_stride1, p->in_size0, p->in_size1,
                        p->in_size2, p->in_size3, p->out_size0, p->out_size1, p->flags,
                        p->cpu_data);
}

/* One of the two ways to call the kernels. */
typedef struct {
  const char *name;
  tw_status_t (*mmt4d)(const iree_uk_mmt4d_params_t *);
  tw_status_t (*pack)(const iree_uk_pack_params_t *);
  tw_status_t (*unpack)(const iree_uk_unpack_params_t *);
} form_t;

static const form_t FORMS[] = {
    {"flat", flat_mmt4d, flat_pack, flat_unpack},
    {"_p", iree_uk_mmt4d_p, iree_uk_pack_p, iree_uk_unpack_p},
};

/* The arguments that undo a pack. */
static inline iree_uk_unpack_params_t inverse(const iree_uk_pack_params_t *p) {
  iree_uk_unpack_params_t params = {
      p->out_buffer, p->out_offset, p->out_stride0, p->out_stride1,
      (void *)p->in_buffer, p->in_offset, p->in_stride0, p->in_stride1,
      p->out_size0, p->out_size1, p->out_size2, p->out_size3,
      p->in_size0, p->in_size1, p->flags, p->cpu_data};
  return params;
}

typedef struct {
  int32_t m0, n0, k0;
} tile_t;

/* Calls visit with a tile that only the portable kernel runs, then with each that has a generated
 * one. Both sizes of the first are odd, but its K0 suits 4-bit types. */
static inline void each_tile(uint32_t flags, const uint64_t *cpu_data,
                             void (*visit)(tile_t, uint32_t flags, const uint64_t *cpu_data)) {
  tile_t tile = {3, 5, 6};
  CHECK(!iree_uk_mmt4d_info(tile.m0, tile.n0, tile.k0, flags, cpu_data), "flags %#x", flags);
  visit(tile, flags | IREE_UK_FLAG_MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION, cpu_data);
  for (tile.m0 = 1; tile.m0 <= 16; tile.m0++)
    for (tile.n0 = 1; tile.n0 <= 128; tile.n0 *= 2)
      for (tile.k0 = 1; tile.k0 <= 16; tile.k0 *= 2)
        if (iree_uk_mmt4d_info(tile.m0, tile.n0, tile.k0, flags, cpu_data))
          visit(tile, flags, cpu_data);
}

#endif
