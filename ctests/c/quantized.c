/* Quantized weights give the same exact product however they come, and bad ones get a status. */

#include <math.h>

#include "check.h"
#include "elements.h"

enum { M = 3, N = 21, K = 64, GROUPS = K / 32, ROOM = 1 << 14 };

static const tw_quantization_t Q4_0 = {4, 16, TW_MATMUL_OFFSET_NONE, 32};

/* Each 32 activations reach 127, and each 32 weights -8 times their scale, so nothing is rounded. */
static float x[M][K], w[N][K];
static uint8_t gguf[N][GROUPS][18], codes[N][K / 2], zero_points[N];
static uint16_t scales[N][GROUPS], w_bf16[N][K];
static uint32_t packed[ROOM / 4], other[ROOM / 4];

#define IN(array) ((tw_input_t){array, sizeof array})
#define OUT(array) ((tw_output_t){array, sizeof array})
#define CHECK_STATUS(call, status) CHECK((call) == TW_STATUS_##status, "another status")

static void make_operands(void) {
  for (int i = 0; i < M; i++)
    for (int k = 0; k < K; k++) x[i][k] = k % 32 == i ? 127 : (float)(rand() % 255 - 127);
  for (int j = 0; j < N; j++)
    for (int k = 0; k < K; k++) {
      int code = k % 32 ? rand() % 16 : 0, scale = 1 + (j + k / 32) % 2;
      w[j][k] = (float)(scale * (code - 8));
      w_bf16[j][k] = (uint16_t)encode(BF16, scale * (code - 8));
      scales[j][k / 32] = (uint16_t)encode(F16, scale);
      codes[j][k / 2] |= (uint8_t)(code << k % 2 * 4);
      memcpy(gguf[j][k / 32], &scales[j][k / 32], 2);
      gguf[j][k / 32][2 + k % 16] |= (uint8_t)(code << k % 32 / 16 * 4);
    }
  memset(zero_points, 0x88, sizeof zero_points);
}

static tw_matmul_problem_t problem_of(uint32_t type, tw_quantization_t quantization) {
  tw_matmul_problem_t problem = tw_matmul_row_major(type, M, N, K);
  problem.rhs = (tw_strides_t){0, 1, K};
  problem.quantization = quantization;
  return problem;
}

/* Checks the product, unless it is refused. */
static tw_status_t multiply_by(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                               tw_input_t lhs, tw_input_t weights) {
  float y[M][N];
  tw_matmul_plan_t plan;
  CHECK_OK(tw_matmul_plan(cpu, problem, 1, &plan));
  tw_output_t workspace = {malloc(plan.workspace_bytes), plan.workspace_bytes};
  tw_matmul_operands_t operands = {.lhs = lhs, .packed_rhs = weights, .out = OUT(y)};
  tw_status_t status = tw_matmul_run(&plan, &operands, 0, workspace);
  free(workspace.data);
  for (int i = 0; i < M && !status; i++)
    for (int j = 0; j < N; j++) {
      float sum = 0;
      for (int k = 0; k < K; k++) sum += x[i][k] * w[j][k];
      CHECK(y[i][j] == sum, "%g at %d, %d, in place of %g", y[i][j], i, j, sum);
    }
  return status;
}

static tw_status_t multiply(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *problem,
                            tw_input_t weights) {
  return multiply_by(cpu, problem, IN(x), weights);
}

static void quantize_the_lhs_once(const tw_matmul_cpu_t *cpu) {
  tw_matmul_problem_t p = problem_of(TW_MATMUL_TYPE_F32F32F32, Q4_0);
  size_t bytes;
  p.flags = TW_MATMUL_QUANTIZED_LHS;
  CHECK_OK(tw_matmul_pack(cpu, &p, IN(w), OUT(packed)));
  CHECK_OK(tw_matmul_quantized_bytes(cpu, &p, &bytes));
  CHECK_STATUS(tw_matmul_quantize(cpu, &p, IN(x), (tw_output_t){other, bytes - 1}), SHORT_BUFFER);
  CHECK_STATUS(tw_matmul_quantize(cpu, &p, (tw_input_t){x, 8}, OUT(other)), SHORT_BUFFER);
  CHECK_OK(tw_matmul_quantize(cpu, &p, IN(x), (tw_output_t){other, bytes}));
  CHECK_OK(multiply_by(cpu, &p, (tw_input_t){other, bytes}, IN(packed)));
  CHECK_STATUS(multiply_by(cpu, &p, (tw_input_t){other, bytes - 1}, IN(packed)), SHORT_BUFFER);
  CHECK_STATUS(multiply_by(cpu, &p, IN(w), IN(packed)), WRONG_ACTIVATIONS);
  p.m--;
  CHECK_STATUS(multiply_by(cpu, &p, IN(other), IN(packed)), WRONG_ACTIVATIONS);

  tw_matmul_plan_t plan;
  p.batch = 2;
  CHECK_STATUS(tw_matmul_plan(cpu, &p, 1, &plan), WRONG_ACTIVATIONS);
  p = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, M, N, K);
  CHECK_STATUS(tw_matmul_quantized_bytes(cpu, &p, &bytes), INVALID_QUANTIZATION);
  p.flags = TW_MATMUL_QUANTIZED_LHS;
  CHECK_STATUS(tw_matmul_plan(cpu, &p, 1, &plan), WRONG_ACTIVATIONS);
}

static void multiply_from_each_source(const tw_matmul_cpu_t *cpu) {
  tw_matmul_problem_t p = problem_of(TW_MATMUL_TYPE_F32BF16F32, Q4_0);
  size_t bytes;
  CHECK_OK(tw_matmul_packed_bytes(cpu, &p, &bytes));
  CHECK_OK(tw_matmul_pack(cpu, &p, IN(w_bf16), (tw_output_t){packed, bytes}));
  CHECK_OK(multiply(cpu, &p, (tw_input_t){packed, bytes}));
  CHECK_STATUS(multiply(cpu, &p, (tw_input_t){packed, bytes - 1}), SHORT_BUFFER);

  p.type = TW_MATMUL_TYPE_F32F32F32;
  CHECK_OK(tw_matmul_pack(cpu, &p, IN(w), OUT(other)));
  CHECK(!memcmp(packed, other, bytes), "f32 differs from bf16");
  CHECK_OK(tw_matmul_pack_gguf(cpu, &p, IN(gguf), OUT(other)));
  CHECK(!memcmp(packed, other, bytes), "GGUF differs");
  const tw_input_t none = {NULL, 0};
  CHECK_OK(tw_matmul_pack_nbits(cpu, &p, IN(codes), IN(scales), none, OUT(other)));
  CHECK(!memcmp(packed, other, bytes), "MatMulNBits differs");

  p.quantization.offset = TW_MATMUL_OFFSET_ZERO_POINT;
  CHECK_STATUS(multiply(cpu, &p, IN(packed)), WRONG_PACKING);
  CHECK_STATUS(tw_matmul_repack(cpu, &p, IN(packed), OUT(other)), WRONG_PACKING);
  CHECK_STATUS(tw_matmul_pack_nbits(cpu, &p, IN(codes), IN(scales), none, OUT(other)),
               WRONG_LENGTH);
  CHECK_OK(tw_matmul_pack_nbits(cpu, &p, IN(codes), IN(scales), IN(zero_points), OUT(other)));
  CHECK_OK(multiply(cpu, &p, IN(other)));
}

/* In tiles of one column by 16 bytes, packed Q4_0 is GGUF's blocks. No CPU reads those. */
static void repack_from_another_tile(const tw_matmul_cpu_t *cpu) {
  const tw_matmul_problem_t p = problem_of(TW_MATMUL_TYPE_F32F32F32, Q4_0);
  uint64_t header[8] = {0, TW_MATMUL_TYPE_F32F32F32, K, N, 1, 16, 32, 4 | 16 << 8};
  memcpy(header, "twpackd1", 8);
  memcpy(other, header, sizeof header);
  memcpy((char *)other + sizeof header, gguf, sizeof gguf);
  CHECK_STATUS(multiply(cpu, &p, IN(other)), WRONG_PACKING);
  CHECK_STATUS(tw_matmul_repack(cpu, &p, (tw_input_t){other, sizeof gguf}, OUT(packed)),
               SHORT_BUFFER);
  CHECK_STATUS(tw_matmul_repack(cpu, &p, IN(gguf), OUT(packed)), NOT_PACKED);
  memset(packed, 0, sizeof packed);
  CHECK_OK(tw_matmul_repack(cpu, &p, IN(other), OUT(packed)));
  CHECK_OK(multiply(cpu, &p, IN(packed)));
}

static void refuse(const tw_matmul_cpu_t *cpu) {
  const tw_quantization_t invalid[] = {{3, 16, 0, 32}, {4, 8, 0, 32}, {4, 16, 3, 32},
                                       {4, 16, 0, 0},  {4, 16, 0, 48}, {0, 16, 0, 32}};
  tw_matmul_problem_t p;
  tw_matmul_plan_t plan;
  for (size_t i = 0; i < COUNT(invalid); i++) {
    p = problem_of(TW_MATMUL_TYPE_F32F32F32, invalid[i]);
    CHECK_STATUS(tw_matmul_plan(cpu, &p, 1, &plan), INVALID_QUANTIZATION);
  }
  p = problem_of(TW_MATMUL_TYPE_S8S8S32, Q4_0);
  CHECK_STATUS(tw_matmul_plan(cpu, &p, 1, &plan), INVALID_QUANTIZATION);
  p = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, M, N, K);
  CHECK_STATUS(tw_matmul_pack_gguf(cpu, &p, IN(gguf), OUT(packed)), INVALID_QUANTIZATION);

  p = problem_of(TW_MATMUL_TYPE_F32F32F32, Q4_0);
  CHECK_OK(tw_matmul_pack(cpu, &p, IN(w), OUT(packed)));
  CHECK_STATUS(tw_matmul_pack_gguf(cpu, &p, IN(codes), OUT(packed)), WRONG_LENGTH);
  CHECK_STATUS(tw_matmul_pack_gguf(cpu, &p, (tw_input_t){NULL, 1}, OUT(packed)), NULL_POINTER);
  CHECK_STATUS(tw_matmul_pack(cpu, &p, IN(w_bf16), OUT(packed)), SHORT_BUFFER);
  CHECK_OK(multiply(cpu, &p, IN(packed)));
  w[N - 1][K - 1] = NAN;
  CHECK_STATUS(tw_matmul_pack(cpu, &p, IN(w), OUT(packed)), NOT_FINITE);
  CHECK_STATUS(multiply(cpu, &p, IN(packed)), NOT_PACKED);
}

/* Two experts of one column each, in MXFP4: all their weights are 6, and -0.5. */
static void name_experts(const tw_matmul_cpu_t *cpu) {
  uint8_t blocks[2][17];
  float row[32], y[3];
  uint32_t named[3] = {1, 0, 1};
  memset(blocks[0], 0x77, 17), memset(blocks[1], 0x99, 17);
  blocks[0][0] = blocks[1][0] = 127;
  for (int k = 0; k < 32; k++) row[k] = 127;

  tw_matmul_problem_t p = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, 3, 2, 32);
  CHECK_STATUS(tw_quantization_of_gguf(10, &p.quantization), INVALID_QUANTIZATION);
  CHECK_STATUS(tw_quantization_of_gguf(39, NULL), NULL_POINTER);
  CHECK_OK(tw_quantization_of_gguf(39, &p.quantization));
  CHECK_STATUS(tw_matmul_pack(cpu, &p, IN(w), OUT(packed)), INVALID_QUANTIZATION);
  CHECK_OK(tw_matmul_pack_gguf(cpu, &p, IN(blocks), OUT(packed)));

  p.n = p.out.row = 1;
  tw_matmul_plan_t plan;
  tw_matmul_extras_t extras = {.size = sizeof extras, .experts = 2, .choices = 3};
  CHECK_OK(tw_matmul_plan_with(cpu, &p, &extras, 1, &plan));
  tw_output_t workspace = {malloc(plan.workspace_bytes), plan.workspace_bytes};
  tw_matmul_operands_t operands = {.lhs = IN(row), .packed_rhs = IN(packed), .out = OUT(y)};
  tw_matmul_epilogue_t routing = {.size = sizeof routing, .experts = IN(named)};
  CHECK_OK(tw_matmul_run_with(&plan, &operands, &routing, 0, workspace));
  CHECK(y[0] == -16 * 127 && y[1] == 192 * 127 && y[2] == y[0], "%g and %g", y[0], y[1]);
  CHECK_STATUS(tw_matmul_run(&plan, &operands, 0, workspace), INVALID_COMBINATION);
  named[2] = 2;
  CHECK_STATUS(tw_matmul_run_with(&plan, &operands, &routing, 0, workspace), INVALID_EXPERT);
  free(workspace.data);
}

int main(void) {
  tw_matmul_cpu_t cpus[2] = {{.l1_bytes = 0}};
  CHECK_OK(tw_matmul_cpu_detect(&cpus[1]));
  make_operands();
  for (size_t cpu = 0; cpu < COUNT(cpus); cpu++) {
    multiply_from_each_source(&cpus[cpu]);
    repack_from_another_tile(&cpus[cpu]);
    quantize_the_lhs_once(&cpus[cpu]);
    name_experts(&cpus[cpu]);
  }
  refuse(&cpus[1]);
  return 0;
}
