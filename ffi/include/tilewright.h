/* tilewright: whole matmuls, and microkernels behind IREE's ukernel ABI. C99 or C++.
 * SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
 *
 * True of every function:
 *  - It allocates nothing, keeps no state and calls no library, so any thread may call it.
 *  - It uses at most 16 KiB of stack if its name starts with iree_uk_, and 4 KiB when it works on
 *    one tile. Any other uses at most 64 KiB.
 *  - A status other than TW_STATUS_OK means that nothing was written, unless the function says so.
 *    Later releases may add statuses, types and flags, but keep every struct's layout.
 *  - Offsets and strides count elements. Two 4-bit elements share a byte, low nibble first.
 *  - An operand starts at its buffer plus its offset, and is aligned for its element. Only that
 *    sum need point into memory. The buffer of an operand with no elements may be null.
 *  - The output must not overlap an input.
 *  - cpu_data lists the CPU features that the call may use: see tw_cpu_detect.
 *
 * To use this header together with IREE's, include IREE's first. What they have declared is then
 * left as they have it, which includes returning void in place of a status.
 */

#ifndef TILEWRIGHT_H_
#define TILEWRIGHT_H_

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Statuses ---- */

typedef int32_t tw_status_t;

#define TW_STATUS_OK 0
/* The flags name no type or operand, or a bit that means nothing is set there or in `reserved`. */
#define TW_STATUS_INVALID_FLAGS 1
/* A pointer that the call needs is null. */
#define TW_STATUS_NULL_POINTER 2
/* A size is negative or too large, or a convolution's stride_h or stride_w is 0. */
#define TW_STATUS_INVALID_SIZE 3
/* A tile size is below 1, or for mmt4d or a convolution above 2^15 - 1. */
#define TW_STATUS_INVALID_TILE 4
/* The tiles of a pack or unpack do not cover its matrix. */
#define TW_STATUS_UNCOVERED_MATRIX 5
/* A stride of a pack or unpack is negative. */
#define TW_STATUS_NEGATIVE_STRIDE 6
/* The K0, offset or stride of a 4-bit operand is odd. */
#define TW_STATUS_ODD_NIBBLE 7
/* A buffer is shorter than the call needs. */
#define TW_STATUS_SHORT_BUFFER 8
/* A buffer is not aligned for its elements. */
#define TW_STATUS_MISALIGNED 9
/* The result's strides make its elements overlap. */
#define TW_STATUS_OVERLAP 10
/* The plan was not made by tw_matmul_plan. */
#define TW_STATUS_INVALID_PLAN 11
/* The plan has no task of that number. */
#define TW_STATUS_INVALID_TASK 12
/* The packed RHS was not made by tw_matmul_pack. */
#define TW_STATUS_NOT_PACKED 13
/* The RHS was packed for another size, type or CPU. */
#define TW_STATUS_WRONG_PACKING 14
/* The bounds of the clamp are out of order, or NaN. */
#define TW_STATUS_INVALID_CLAMP 15
/* The quantization is invalid, or does not suit the type or the source. */
#define TW_STATUS_INVALID_QUANTIZATION 16
/* An array of quantized weights does not have the length for its size. */
#define TW_STATUS_WRONG_LENGTH 17
/* A group of weights has no finite scale or offset. */
#define TW_STATUS_NOT_FINITE 18
/* The LHS was not quantized by tw_matmul_quantize for this product. */
#define TW_STATUS_WRONG_ACTIVATIONS 19
/* The extras or the epilogue do not suit the problem, or each other. */
#define TW_STATUS_INVALID_COMBINATION 20
/* A scale is not finite, or that of the result is zero. */
#define TW_STATUS_INVALID_SCALE 21
/* The zero point of the result is out of its range. */
#define TW_STATUS_INVALID_ZERO_POINT 22
/* There is neither one zero point or scale, nor one for each row or column. */
#define TW_STATUS_WRONG_COUNT 23
/* A row names an expert that there is not. */
#define TW_STATUS_INVALID_EXPERT 24

/* Describes any status in English. The text is static, and never null. */
const char *tw_status_message(tw_status_t status);

/* ---- CPU features ---- */

#define TW_CPU_DATA_WORDS 8

/* Fills in the features that this CPU has and its operating system has enabled, numbered as in
 * IREE. Detection is slow, so do it once. Clear bits to use fewer features; all zeros is valid on
 * any CPU. Passing a feature that the CPU lacks to a kernel is undefined behaviour. */
tw_status_t tw_cpu_detect(uint64_t cpu_data[TW_CPU_DATA_WORDS]);

/* ---- Whole matmuls ---- */

/* What a matmul may assume of the CPU. All zeros is valid on any. */
typedef struct tw_matmul_cpu_t {
  /* As tw_cpu_detect fills it in. */
  uint64_t cpu_data[TW_CPU_DATA_WORDS];
  /* TW_MATMUL_EXTRA_ bits, for the features that IREE does not number. */
  uint64_t extra_features;
  /* One core's data caches, or 0 for common sizes. They change the speed, and never the result. */
  size_t l1_bytes, l2_bytes;
  /* Room for later releases. Leave it as zeros, or as it was detected. */
  uint64_t reserved[5];
} tw_matmul_cpu_t;

#define TW_MATMUL_EXTRA_AVXVNNI 0x1
/* Lets matmuls use AMX, if cpu_data has it. Detection never sets this. Set it once the system has
 * granted the tile registers: on Linux, once arch_prctl(ARCH_REQ_XCOMP_PERM, 18) has returned 0. */
#define TW_MATMUL_EXTRA_AMX_GRANTED 0x2

/* Fills in this CPU's features and caches. Detection is slow, so do it once. */
tw_status_t tw_matmul_cpu_detect(tw_matmul_cpu_t *cpu);

/* The elements of the LHS, the RHS and the result. Sums are f64, f32 or int32, and an f16 or
 * bf16 result is rounded once. Integer sums are exact, and wrap at 32 bits. */
#define TW_MATMUL_TYPE_F32F32F32 1
#define TW_MATMUL_TYPE_S8S8S32 2
#define TW_MATMUL_TYPE_F16F16F32 3
#define TW_MATMUL_TYPE_F16F16F16 4
#define TW_MATMUL_TYPE_BF16BF16F32 5
#define TW_MATMUL_TYPE_BF16BF16BF16 6
#define TW_MATMUL_TYPE_S16S16S32 7
#define TW_MATMUL_TYPE_S16U4S32 8
#define TW_MATMUL_TYPE_S16S8S32 9
#define TW_MATMUL_TYPE_S8S4S32 10
#define TW_MATMUL_TYPE_F32F16F32 11
#define TW_MATMUL_TYPE_F32BF16F32 12
#define TW_MATMUL_TYPE_U8S8S32 13
#define TW_MATMUL_TYPE_U8U8S32 14
#define TW_MATMUL_TYPE_F64F64F64 15

/* Start the sums from the result. Without this the result is never read. */
#define TW_MATMUL_ACCUMULATE 0x1
/* The RHS comes from tw_matmul_pack, and the whole batch shares it. */
#define TW_MATMUL_PACKED_RHS 0x2
/* A float sum may be split along k, or use the CPU's bf16 dot product. Its bits then depend on the
 * CPU's features and on the problem, but not on the caches or the threads. Packing ignores this. */
#define TW_MATMUL_FAST 0x4
/* The LHS comes from tw_matmul_quantize. The RHS must be quantized, and the batch at most 1. */
#define TW_MATMUL_QUANTIZED_LHS 0x8

/* From one matrix, row and column to the next. Swapping row and column transposes a matrix, and a
 * stride of 0 repeats an input. */
typedef struct tw_strides_t {
  size_t batch, row, column;
} tw_strides_t;

/* What a group of quantized weights has besides its scale, and so what a code stands for. */
#define TW_MATMUL_OFFSET_NONE 0       /* scale * (code - 8), or with 8 bits scale * (code - 128) */
#define TW_MATMUL_OFFSET_ZERO_POINT 1 /* scale * (code - zero point) */
#define TW_MATMUL_OFFSET_MINIMUM 2    /* scale * code + minimum */

/* How an RHS is quantized in groups along k, or all zeros if it is not. GGUF's Q4_0 is
 * {4, 16, TW_MATMUL_OFFSET_NONE, 32}. */
typedef struct tw_quantization_t {
  /* A code has 4 or 8 bits, and a scale is a float of 16 or 32. */
  uint32_t bits, scale_bits, offset;
  /* A multiple of 32. With k or more, each column is one group. */
  size_t group;
} tw_quantization_t;

/* Gives the quantization of a GGUF tensor, from the number of its type. For Q4_0, Q4_1 and Q8_0 the
 * fields are as above. For Q5_0, Q5_1, Q4_K, Q5_K, Q6_K, IQ4_NL, IQ4_XS and MXFP4, `bits` is 128 plus
 * that number, and only tw_matmul_pack_gguf makes such weights. Any other type is refused. */
tw_status_t tw_quantization_of_gguf(uint32_t ggml_type, tw_quantization_t *quantization);

/* out (+)= lhs * rhs, for each of a batch of [m][k] and [k][n] matrices. Any size may be 0. */
typedef struct tw_matmul_problem_t {
  uint32_t type, flags;
  size_t batch, m, n, k;
  tw_strides_t lhs, rhs, out;
  /* A quantized RHS is always packed, and needs an f32 LHS, which is rounded to 8 bits on the way.
   * The type's RHS element is then only what tw_matmul_pack reads. */
  tw_quantization_t quantization;
  /* Room for later releases. It must be zeros. */
  uint64_t reserved[4];
} tw_matmul_problem_t;

/* One product of dense row-major matrices, with no flags. Its batch strides are dense too. */
tw_matmul_problem_t tw_matmul_row_major(uint32_t type, size_t m, size_t n, size_t k);

/* How to compute one problem. It holds no data and needs no freeing. It can be copied, and used
 * by many threads at once, but only within the process that made it. */
typedef struct tw_matmul_plan_t {
  /* How many tasks to run: at least one. */
  size_t tasks;
  /* The workspace that a task needs while it runs. It need not be aligned or initialized. */
  size_t workspace_bytes;
  /* The library's own. */
  uint64_t opaque[126];
} tw_matmul_plan_t;

/* Plans a problem as at most `threads` tasks, and as one if `threads` is 0 or the work is small. */
tw_status_t tw_matmul_plan(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                           size_t threads, tw_matmul_plan_t *plan);

/* Memory that a call reads. */
typedef struct tw_input_t {
  const void *data;
  size_t bytes;
} tw_input_t;

/* Memory that a call writes. */
typedef struct tw_output_t {
  void *data;
  size_t bytes;
} tw_output_t;

/* The matrices of one run of a plan. Zero what is not used. */
typedef struct tw_matmul_operands_t {
  /* With TW_MATMUL_PACKED_RHS or a quantization, packed_rhs is read in place of rhs. */
  tw_input_t lhs, rhs, packed_rhs;
  tw_output_t out;
  /* out = clamp(sum * scale + bias), less each step whose data is null. scale and bias hold a
   * number for each column, and clamp the least result and then the greatest. All are double for
   * f64, float for other floats, and else int32_t. Each step rounds or wraps, and a NaN stays one. */
  tw_input_t scale, bias, clamp;
  /* Room for later releases. It must be zeros. */
  tw_input_t reserved[2];
} tw_matmul_operands_t;

/* Runs one task, from 0 to plan->tasks - 1. The result is complete once each has run once, on the
 * same operands. They may run in any order, or at once, each with a workspace of its own. */
tw_status_t tw_matmul_run(const tw_matmul_plan_t *plan, const tw_matmul_operands_t *operands,
                          size_t task, tw_output_t workspace);

/* Gives the size of the buffer that tw_matmul_pack needs. */
tw_status_t tw_matmul_packed_bytes(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                                   size_t *bytes);

/* Packs the first matrix of a problem's RHS, for any problem with the same type, k and n. The
 * buffer records its layout and holds no pointer, so it can be moved or saved. It must be aligned
 * for the RHS's element, or to 4 bytes if quantized, and is fastest if aligned to 64.
 *
 * After TW_STATUS_NOT_FINITE, here and below, the buffer holds no packed RHS. */
tw_status_t tw_matmul_pack(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                           tw_input_t rhs, tw_output_t packed);

/* Packs a GGUF tensor of n rows of k without loss. The problem's quantization says which
 * type it has. */
tw_status_t tw_matmul_pack_gguf(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                                tw_input_t blocks, tw_output_t packed);

/* Packs the inputs of onnxruntime's MatMulNBits without loss. The group is its block_size. The zero
 * points are those of type uint8, and have no bytes unless the quantization has zero points. */
tw_status_t tw_matmul_pack_nbits(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                                 tw_input_t b, tw_input_t scales, tw_input_t zero_points,
                                 tw_output_t packed);

/* Packs the RHS without loss from a buffer in which it was packed for any CPU. */
tw_status_t tw_matmul_repack(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                             tw_input_t from, tw_output_t packed);

/* Gives the size of the buffer that tw_matmul_quantize needs. */
tw_status_t tw_matmul_quantized_bytes(const tw_matmul_cpu_t *cpu,
                                      const tw_matmul_problem_t *problem, size_t *bytes);

/* Rounds the first matrix of a problem's LHS to 8 bits, as each task of a product with quantized
 * weights otherwise does for itself. The buffer serves any problem with the same cpu, m, k and
 * quantization, and gives the same bits. It must be aligned to 4 bytes, and is not for saving. */
tw_status_t tw_matmul_quantize(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                               tw_input_t lhs, tw_output_t quantized);

/* ---- Whole layers ---- */

/* What a result can be made of in place of its type's own element. Integer sums can have any of
 * these, and float sums the first three. */
#define TW_MATMUL_RESULT_F32 1
#define TW_MATMUL_RESULT_F16 2
#define TW_MATMUL_RESULT_BF16 3
#define TW_MATMUL_RESULT_S8 4
#define TW_MATMUL_RESULT_U8 5

/* The epilogue may have a beta. */
#define TW_MATMUL_WITH_BETA 0x1
/* It may have zero points. A type whose LHS is u8 always may. */
#define TW_MATMUL_WITH_ZERO_POINTS 0x2
/* The batch is repeated `outer` times. */
#define TW_MATMUL_WITH_OUTER 0x4

/* The rest of a problem. Zero what is not used. */
typedef struct tw_matmul_extras_t {
  /* sizeof(tw_matmul_extras_t). */
  size_t size;
  /* TW_MATMUL_WITH_ bits, and a TW_MATMUL_RESULT_ number. */
  uint32_t flags, result;
  /* A second batch axis, with its strides in the LHS, the RHS and the result. */
  size_t outer, outer_strides[3];
  /* So many products in a row share each matrix of the RHS. It must divide the batch. */
  size_t group;
  /* Quantized weights are so many matrices, each of n columns. They were packed as one of experts * n.
   * With no choices they are a batch. Otherwise each row of the LHS is multiplied by `choices` of
   * them, each for a row of the result. The LHS then has m / choices rows. */
  uint32_t experts, choices;
} tw_matmul_extras_t;

/* tw_matmul_plan with extras, which may be null. */
tw_status_t tw_matmul_plan_with(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                                const tw_matmul_extras_t *extras, size_t threads,
                                tw_matmul_plan_t *plan);

/* Functions of one float. Each has the same bits on every CPU. */
#define TW_FUNCTION_EXP 1
#define TW_FUNCTION_ERF 2
#define TW_FUNCTION_TANH 3
#define TW_FUNCTION_SIGMOID 4
#define TW_FUNCTION_SILU 5
#define TW_FUNCTION_GELU 6
#define TW_FUNCTION_GELU_TANH 7

/* A number for each of the result's. A stride of 0 repeats them. */
typedef struct tw_matmul_matrix_t {
  tw_input_t numbers;
  size_t outer_stride;
  tw_strides_t strides;
} tw_matmul_matrix_t;

/* The rest of an epilogue. Zero what is not used. With the operands' own scale, bias and clamp,
 *
 *   out = clamp(function(sum * alpha * scale + bias + beta * out) * times + plus)
 *
 * Those numbers are all float for a result of floats, and else int32_t. */
typedef struct tw_matmul_epilogue_t {
  /* sizeof(tw_matmul_epilogue_t). */
  size_t size;
  /* Bytes like the operand's own, which are taken off those. The LHS has one, one for each row, or
   * one for each row of each product. The RHS has one, or one for each column. The length of the
   * input says which. */
  tw_input_t lhs_zero_points, rhs_zero_points;
  /* Floats, counted in the same way. For a result of floats, an integer sum is first multiplied by
   * lhs_scale * rhs_scale. For one of bytes, what the epilogue leaves is multiplied by
   * lhs_scale * rhs_scale / result_scale and rounded, and gets result_zero_point added. */
  tw_input_t lhs_scales, rhs_scales;
  /* One number each. With a beta of 0 the result is not read. */
  tw_input_t alpha, beta;
  tw_matmul_matrix_t times, plus;
  /* With choices, a uint32_t for each row of the result: the expert that makes it. */
  tw_input_t experts;
  /* A TW_FUNCTION_ number. */
  uint32_t function;
  float result_scale;
  int32_t result_zero_point;
} tw_matmul_epilogue_t;

/* tw_matmul_run with the rest of an epilogue, which may be null. */
tw_status_t tw_matmul_run_with(const tw_matmul_plan_t *plan, const tw_matmul_operands_t *operands,
                               const tw_matmul_epilogue_t *epilogue, size_t task,
                               tw_output_t workspace);

/* Replaces each value with a TW_FUNCTION_ of it. */
tw_status_t tw_apply(const tw_matmul_cpu_t *cpu, uint32_t function, float *values, size_t count);

/* Writes a byte for each value, as ONNX's DynamicQuantizeLinear does. A byte stands for
 * (byte - zero_point) * scale. */
tw_status_t tw_quantize_dynamic(const tw_matmul_cpu_t *cpu, const float *values, size_t count,
                                uint8_t *bytes, float *scale, uint8_t *zero_point);

/* ---- IREE's index type and flags ---- */

#ifndef IREE_BUILTINS_UKERNEL_COMMON_H_
typedef intptr_t iree_uk_index_t;
#endif

#ifndef IREE_BUILTINS_UKERNEL_EXPORTED_BITS_H_

/* mmt4d takes one type, which names the elements of the LHS, the RHS and the result. */
#define IREE_UK_FLAG_MMT4D_TYPE_MASK 0xFF
#define IREE_UK_FLAG_MMT4D_TYPE_NONE 0x00
#define IREE_UK_FLAG_MMT4D_TYPE_F32F32F32 0x01
#define IREE_UK_FLAG_MMT4D_TYPE_S8S8S32 0x02
#define IREE_UK_FLAG_MMT4D_TYPE_F16F16F32 0x03
#define IREE_UK_FLAG_MMT4D_TYPE_F16F16F16 0x04
#define IREE_UK_FLAG_MMT4D_TYPE_BF16BF16F32 0x05
#define IREE_UK_FLAG_MMT4D_TYPE_BF16BF16BF16 0x06
#define IREE_UK_FLAG_MMT4D_TYPE_S16S16S32 0x07
#define IREE_UK_FLAG_MMT4D_TYPE_S16U4S32 0x08
#define IREE_UK_FLAG_MMT4D_TYPE_S16S8S32 0x09
#define IREE_UK_FLAG_MMT4D_TYPE_S8S4S32 0x0A
#define IREE_UK_FLAG_MMT4D_TYPE_END 0x0B

/* Add to the result. Without this the result is never read. */
#define IREE_UK_FLAG_MMT4D_ACCUMULATE 0x100
/* IREE needs this for a tile that has no kernel of its own. Here any tile works without it. */
#define IREE_UK_FLAG_MMT4D_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION 0x200
/* Sum an f16 or bf16 result in f32 and round it once. Without this every multiply-add is rounded
 * to the result's type, which most CPUs do far more slowly. */
#define IREE_UK_FLAG_MMT4D_SKIP_INTERMEDIATE_ROUNDINGS 0x400

/* In the answer of iree_uk_mmt4d_info: the call would run a kernel generated for this CPU. */
#define IREE_UK_FLAG_MMT4D_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION 0x1

/* pack and unpack take one type, of which only the width matters. */
#define IREE_UK_FLAG_PACK_TYPE_MASK 0xFF
#define IREE_UK_FLAG_PACK_TYPE_NONE 0x00
#define IREE_UK_FLAG_PACK_TYPE_F32F32 0x01
#define IREE_UK_FLAG_PACK_TYPE_I8I8 0x02
#define IREE_UK_FLAG_PACK_TYPE_I32I32 0x03
#define IREE_UK_FLAG_PACK_TYPE_F16F16 0x04
#define IREE_UK_FLAG_PACK_TYPE_BF16BF16 0x05

#define IREE_UK_FLAG_UNPACK_TYPE_MASK 0xFF
#define IREE_UK_FLAG_UNPACK_TYPE_NONE 0x00
#define IREE_UK_FLAG_UNPACK_TYPE_F32F32 0x01
#define IREE_UK_FLAG_UNPACK_TYPE_I32I32 0x03
#define IREE_UK_FLAG_UNPACK_TYPE_F16F16 0x04
#define IREE_UK_FLAG_UNPACK_TYPE_BF16BF16 0x05

/* INNER swaps the last two dimensions of the packed side, and OUTER the first two. */
#define IREE_UK_FLAG_PACK_TRANSPOSE_INNER 0x100
#define IREE_UK_FLAG_PACK_TRANSPOSE_OUTER 0x200
#define IREE_UK_FLAG_UNPACK_TRANSPOSE_INNER 0x100
#define IREE_UK_FLAG_UNPACK_TRANSPOSE_OUTER 0x200

/* A query takes one role and one operation. */
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_MASK 0xFF
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_NONE 0x00
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_LHS 0x01
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_RHS 0x02
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERAND_ROLE_RESULT 0x03

#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MASK 0xFF00
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_NONE 0x0000
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_F32F32F32 0x0100
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_I8I8I32 0x0200
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_F16F16F32 0x0300
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_F16F16F16 0x0400
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_BF16BF16F32 0x0500
#define IREE_UK_FLAG_QUERY_TILE_SIZES_OPERATION_MATMUL_BF16BF16BF16 0x0600

#endif /* IREE_BUILTINS_UKERNEL_EXPORTED_BITS_H_ */

/* IREE's older releases lack these. */
#ifndef IREE_UK_FLAG_CONV_NCHWC_TYPE_MASK
#define IREE_UK_FLAG_CONV_NCHWC_TYPE_MASK 0xFF
#define IREE_UK_FLAG_CONV_NCHWC_TYPE_NONE 0x00
#define IREE_UK_FLAG_CONV_NCHWC_TYPE_F32F32F32 0x01
#define IREE_UK_FLAG_CONV_NCHWC_TYPE_END 0x02
/* These mean what they do for mmt4d. */
#define IREE_UK_FLAG_CONV_NCHWC_ACCUMULATE 0x100
#define IREE_UK_FLAG_CONV_NCHWC_ALLOW_GENERIC_FALLBACK_TILE_FUNCTION 0x200
#define IREE_UK_FLAG_CONV_NCHWC_INFO_HAVE_ARCHITECTURE_SPECIFIC_TILE_FUNCTION 0x1
#endif

/* IREE reserves this value without defining it. */
#ifndef IREE_UK_FLAG_UNPACK_TYPE_I8I8
#define IREE_UK_FLAG_UNPACK_TYPE_I8I8 0x02
#endif

/* ---- mmt4d ---- */

#ifndef IREE_BUILTINS_UKERNEL_MMT4D_H_

/* Multiplies packed matrices:
 *
 *   out[m][n][i][j] (+)= the sum over k and p of lhs[m][k][i][p] * rhs[n][k][j][p]
 *
 * where lhs is [M][K][M0][K0], rhs is [N][K][N0][K0] and out is [M][N][M0][N0]. Each stride0 steps
 * the first dimension, and is ignored when that has size 1; the other dimensions are dense.
 *
 * M, N and K are from 0 to 2^31 - 1, and M0, N0 and K0 from 1 to 2^15 - 1. With K = 0 the sum is
 * zero. Integer sums are exact, and wrap at 32 bits. */
tw_status_t iree_uk_mmt4d(const void *lhs_buffer, iree_uk_index_t lhs_offset,
                          iree_uk_index_t lhs_stride0, const void *rhs_buffer,
                          iree_uk_index_t rhs_offset, iree_uk_index_t rhs_stride0, void *out_buffer,
                          iree_uk_index_t out_offset, iree_uk_index_t out_stride0,
                          iree_uk_index_t M, iree_uk_index_t N, iree_uk_index_t K, int32_t M0,
                          int32_t N0, int32_t K0, uint32_t flags, const uint64_t *cpu_data);

/* Returns the IREE_UK_FLAG_MMT4D_INFO_ bits of an mmt4d with these arguments, or 0 if they are
 * invalid. */
uint32_t iree_uk_mmt4d_info(int32_t M0, int32_t N0, int32_t K0, uint32_t flags,
                            const uint64_t *cpu_data);

#endif /* IREE_BUILTINS_UKERNEL_MMT4D_H_ */

#ifndef IREE_BUILTINS_UKERNEL_MMT4D_INTERNAL_H_

typedef struct iree_uk_mmt4d_params_t {
  const void *lhs_buffer;
  iree_uk_index_t lhs_offset, lhs_stride0;
  const void *rhs_buffer;
  iree_uk_index_t rhs_offset, rhs_stride0;
  void *out_buffer;
  iree_uk_index_t out_offset, out_stride0;
  iree_uk_index_t M, N, K;
  int32_t M0, N0, K0;
  uint32_t flags;
  const uint64_t *cpu_data;
} iree_uk_mmt4d_params_t;

/* iree_uk_mmt4d, with its arguments in a struct. */
tw_status_t iree_uk_mmt4d_p(const iree_uk_mmt4d_params_t *params);

/* iree_uk_mmt4d_info, with its arguments in a struct. The other fields are not read. */
uint32_t iree_uk_mmt4d_info_p(const iree_uk_mmt4d_params_t *params);

#endif /* IREE_BUILTINS_UKERNEL_MMT4D_INTERNAL_H_ */

/* ---- pack ---- */

#ifndef IREE_BUILTINS_UKERNEL_PACK_H_

/* Cuts the matrix [in_size0][in_size1] into tiles. With neither transpose,
 *
 *   out[a][b][i][j] = in[a * out_size2 + i][b * out_size3 + j]
 *
 * where out is [out_size0][out_size1][out_size2][out_size3]. With a transpose, pass the sizes as
 * they are after the swap. The tiles must cover the matrix; whatever lies outside it is filled
 * with the low bits of padding_value.
 *
 * The input takes any strides that are not negative. out_stride0 and out_stride1 step the first
 * two dimensions of the output, so out_stride1 is out_size2 * out_size3. */
tw_status_t iree_uk_pack(const void *in_buffer, iree_uk_index_t in_offset,
                         iree_uk_index_t in_stride0, iree_uk_index_t in_stride1, void *out_buffer,
                         iree_uk_index_t out_offset, iree_uk_index_t out_stride0,
                         iree_uk_index_t out_stride1, iree_uk_index_t in_size0,
                         iree_uk_index_t in_size1, iree_uk_index_t out_size0,
                         iree_uk_index_t out_size1, iree_uk_index_t out_size2,
                         iree_uk_index_t out_size3, uint64_t padding_value, uint32_t flags,
                         const uint64_t *cpu_data);

#endif /* IREE_BUILTINS_UKERNEL_PACK_H_ */

#ifndef IREE_BUILTINS_UKERNEL_PACK_INTERNAL_H_

typedef struct iree_uk_pack_params_t {
  const void *in_buffer;
  iree_uk_index_t in_offset, in_stride0, in_stride1;
  void *out_buffer;
  iree_uk_index_t out_offset, out_stride0, out_stride1;
  iree_uk_index_t in_size0, in_size1;
  iree_uk_index_t out_size0, out_size1, out_size2, out_size3;
  uint64_t padding_value;
  uint32_t flags;
  const uint64_t *cpu_data;
} iree_uk_pack_params_t;

/* iree_uk_pack, with its arguments in a struct. */
tw_status_t iree_uk_pack_p(const iree_uk_pack_params_t *params);

#endif /* IREE_BUILTINS_UKERNEL_PACK_INTERNAL_H_ */

/* ---- unpack ---- */

#ifndef IREE_BUILTINS_UKERNEL_UNPACK_H_

/* The inverse of iree_uk_pack: copies the tiles [in_size0][in_size1][in_size2][in_size3] to the
 * matrix [out_size0][out_size1], and drops the padding. */
tw_status_t iree_uk_unpack(const void *in_buffer, iree_uk_index_t in_offset,
                           iree_uk_index_t in_stride0, iree_uk_index_t in_stride1, void *out_buffer,
                           iree_uk_index_t out_offset, iree_uk_index_t out_stride0,
                           iree_uk_index_t out_stride1, iree_uk_index_t in_size0,
                           iree_uk_index_t in_size1, iree_uk_index_t in_size2,
                           iree_uk_index_t in_size3, iree_uk_index_t out_size0,
                           iree_uk_index_t out_size1, uint32_t flags, const uint64_t *cpu_data);

#endif /* IREE_BUILTINS_UKERNEL_UNPACK_H_ */

#ifndef IREE_BUILTINS_UKERNEL_UNPACK_INTERNAL_H_

typedef struct iree_uk_unpack_params_t {
  const void *in_buffer;
  iree_uk_index_t in_offset, in_stride0, in_stride1;
  void *out_buffer;
  iree_uk_index_t out_offset, out_stride0, out_stride1;
  iree_uk_index_t in_size0, in_size1, in_size2, in_size3;
  iree_uk_index_t out_size0, out_size1;
  uint32_t flags;
  const uint64_t *cpu_data;
} iree_uk_unpack_params_t;

/* iree_uk_unpack, with its arguments in a struct. */
tw_status_t iree_uk_unpack_p(const iree_uk_unpack_params_t *params);

#endif /* IREE_BUILTINS_UKERNEL_UNPACK_INTERNAL_H_ */

/* ---- conv_nchwc ---- */

#ifndef IREE_BUILTINS_UKERNEL_CONV_NCHWC_H_

/* Convolves images whose channels lie in blocks, with no padding or dilation:
 *
 *   output[n][oc][y][x][k] (+)= the sum over ic, fy, fx and c, in that order, of
 *       input[n][ic][y * stride_h + fy][x * stride_w + fx][c] * filter[oc][ic][fy][fx][c][k]
 *
 * where the output is [N][OC_outer][OH][OW][k0] and the filter [OC_outer][IC_outer][FH][FW][c0][k0].
 * The dimensions that have no stride are dense.
 *
 * Sizes are from 0 to 2^31 - 1, stride_h and stride_w from 1, and k0 and c0 from 1 to 2^15 - 1. An
 * empty sum is zero. */
tw_status_t iree_uk_conv_nchwc(
    const void *input_buffer, iree_uk_index_t input_offset, iree_uk_index_t input_stride_n,
    iree_uk_index_t input_stride_ic_outer, iree_uk_index_t input_stride_h,
    const void *filter_buffer, iree_uk_index_t filter_offset,
    iree_uk_index_t filter_stride_oc_outer, iree_uk_index_t filter_stride_ic_outer,
    iree_uk_index_t filter_stride_fh, void *output_buffer, iree_uk_index_t output_offset,
    iree_uk_index_t output_stride_n, iree_uk_index_t output_stride_oc_outer,
    iree_uk_index_t output_stride_oh, iree_uk_index_t N, iree_uk_index_t OC_outer,
    iree_uk_index_t OH, iree_uk_index_t OW, iree_uk_index_t IC_outer, iree_uk_index_t FH,
    iree_uk_index_t FW, int32_t k0, int32_t c0, int32_t stride_h, int32_t stride_w, uint32_t flags,
    const uint64_t *cpu_data);

/* Returns the IREE_UK_FLAG_CONV_NCHWC_INFO_ bits of a convolution with these arguments, or 0 if they
 * are invalid. */
uint32_t iree_uk_conv_nchwc_info(int32_t k0, int32_t c0, uint32_t flags, const uint64_t *cpu_data);

#endif /* IREE_BUILTINS_UKERNEL_CONV_NCHWC_H_ */

#ifndef IREE_BUILTINS_UKERNEL_CONV_NCHWC_INTERNAL_H_

typedef struct iree_uk_conv_nchwc_params_t {
  const void *input_buffer;
  iree_uk_index_t input_offset, input_stride_n, input_stride_ic_outer, input_stride_h;
  const void *filter_buffer;
  iree_uk_index_t filter_offset, filter_stride_oc_outer, filter_stride_ic_outer, filter_stride_fh;
  void *output_buffer;
  iree_uk_index_t output_offset, output_stride_n, output_stride_oc_outer, output_stride_oh;
  iree_uk_index_t N, OC_outer, OH, OW, IC_outer, FH, FW;
  int32_t k0, c0, stride_h, stride_w;
  uint32_t flags;
  /* It is not read. */
  iree_uk_index_t ow_count;
  const uint64_t *cpu_data;
} iree_uk_conv_nchwc_params_t;

/* iree_uk_conv_nchwc, with its arguments in a struct. */
tw_status_t iree_uk_conv_nchwc_p(const iree_uk_conv_nchwc_params_t *params);

/* iree_uk_conv_nchwc_info, with its arguments in a struct. The other fields are not read. */
uint32_t iree_uk_conv_nchwc_info_p(const iree_uk_conv_nchwc_params_t *params);

#endif /* IREE_BUILTINS_UKERNEL_CONV_NCHWC_INTERNAL_H_ */

/* ---- query_tile_sizes ---- */

#ifndef IREE_BUILTINS_UKERNEL_QUERY_TILE_SIZES_H_

typedef struct iree_uk_query_tile_sizes_2d_params_t {
  uint32_t flags;
  /* The operand's sizes. They are not read: each operand is asked about alone, and the three
   * answers have to agree. */
  iree_uk_index_t size0, size1;
  const uint64_t *cpu_data;
} iree_uk_query_tile_sizes_2d_params_t;

typedef struct iree_uk_query_tile_sizes_2d_out_params_t {
  iree_uk_index_t tile_size0, tile_size1;
} iree_uk_query_tile_sizes_2d_out_params_t;

/* Gives the tile to pack a matmul's operand in: (M0, K0) for the LHS, (N0, K0) for the RHS and
 * (M0, N0) for the result. */
tw_status_t iree_uk_query_tile_sizes_2d(const iree_uk_query_tile_sizes_2d_params_t *params,
                                        iree_uk_query_tile_sizes_2d_out_params_t *out_params);

#endif /* IREE_BUILTINS_UKERNEL_QUERY_TILE_SIZES_H_ */

/* ---- Not for programs ---- */

/* What a module of `tilewright iree-compile` calls. Only the program of the same release knows its
 * words, and it traps on bad ones. */
void tw_iree_dispatch(const size_t *words);

#ifdef __cplusplus
}
#endif

#endif /* TILEWRIGHT_H_ */
