/* tilewright.h can follow any of IREE's ukernel headers, in C and in C++. Each block stands in for
 * one of those: under IREE's include guard, it declares what would clash with ours.
 * HEADERS is 0 for the common ones alone, 1 with the public ones and 2 with the internal ones. */

#define IREE_BUILTINS_UKERNEL_COMMON_H_
#if __SIZEOF_POINTER__ == 8
typedef long long iree_uk_index_t;
#else
typedef int iree_uk_index_t;
#endif

#define IREE_BUILTINS_UKERNEL_EXPORTED_BITS_H_
#define IREE_UK_FLAG_MMT4D_TYPE_F32F32F32 (1)

#define I iree_uk_index_t
#define CPU const unsigned long long *
#define STRUCT(name) typedef struct name { I fields; } name

#ifdef __cplusplus
extern "C" {
#endif

#if HEADERS >= 1
#define IREE_BUILTINS_UKERNEL_MMT4D_H_
void iree_uk_mmt4d(const void *, I, I, const void *, I, I, void *, I, I, I, I, I, int, int, int,
                   unsigned, CPU);
unsigned iree_uk_mmt4d_info(int, int, int, unsigned, CPU);

#define IREE_BUILTINS_UKERNEL_PACK_H_
void iree_uk_pack(const void *, I, I, I, void *, I, I, I, I, I, I, I, I, I, unsigned long long,
                  unsigned, CPU);

#define IREE_BUILTINS_UKERNEL_UNPACK_H_
void iree_uk_unpack(const void *, I, I, I, void *, I, I, I, I, I, I, I, I, I, unsigned, CPU);

#define IREE_BUILTINS_UKERNEL_CONV_NCHWC_H_
unsigned iree_uk_conv_nchwc_info(int, int, unsigned, CPU);

#define IREE_BUILTINS_UKERNEL_QUERY_TILE_SIZES_H_
STRUCT(iree_uk_query_tile_sizes_2d_params_t);
STRUCT(iree_uk_query_tile_sizes_2d_out_params_t);
void iree_uk_query_tile_sizes_2d(const iree_uk_query_tile_sizes_2d_params_t *,
                                 iree_uk_query_tile_sizes_2d_out_params_t *);
#endif

#if HEADERS >= 2
#define PARAMS(op)                 \
  STRUCT(iree_uk_##op##_params_t); \
  void iree_uk_##op##_p(const iree_uk_##op##_params_t *);

#define IREE_BUILTINS_UKERNEL_MMT4D_INTERNAL_H_
PARAMS(mmt4d)
unsigned iree_uk_mmt4d_info_p(const iree_uk_mmt4d_params_t *);

#define IREE_BUILTINS_UKERNEL_PACK_INTERNAL_H_
PARAMS(pack)

#define IREE_BUILTINS_UKERNEL_UNPACK_INTERNAL_H_
PARAMS(unpack)

#define IREE_BUILTINS_UKERNEL_CONV_NCHWC_INTERNAL_H_
PARAMS(conv_nchwc)
#endif

#ifdef __cplusplus
}
#endif

#include <tilewright.h>

int main(void) {
  const float lhs[] = {1, 2}, rhs[] = {3, 4};
  float out = 0;
  uint64_t cpu_data[TW_CPU_DATA_WORDS];
  if (tw_cpu_detect(cpu_data) != TW_STATUS_OK) return 1;
#if HEADERS >= 1
  const unsigned long long words[TW_CPU_DATA_WORDS] = {cpu_data[0]};
#else
  const uint64_t *words = cpu_data;
#endif
  iree_uk_mmt4d(lhs, 0, 0, rhs, 0, 0, &out, 0, 0, 1, 1, 2, 1, 1, 1,
                IREE_UK_FLAG_MMT4D_TYPE_F32F32F32, words);
  iree_uk_unpack_p(0);
  return out == 11 && IREE_UK_FLAG_UNPACK_TYPE_I8I8 == 2 ? 0 : 2;
}
