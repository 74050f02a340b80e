/* Zero points, the ways out of the integers, the whole epilogue and two batch axes. */

#include <math.h>
#include <string.h>

#include "check.h"

#define INPUT(array) ((tw_input_t){array, sizeof(array)})
#define OUTPUT(array) ((tw_output_t){array, sizeof(array)})

enum { M = 5, N = 19, K = 37 };

static tw_matmul_cpu_t cpu;

static tw_status_t multiply(const tw_matmul_problem_t *problem, tw_matmul_extras_t extras,
                            const tw_matmul_operands_t *operands, tw_matmul_epilogue_t epilogue) {
  tw_matmul_plan_t plan;
  extras.size += sizeof extras;
  epilogue.size += sizeof epilogue;
  tw_status_t status = tw_matmul_plan_with(&cpu, problem, &extras, 1, &plan);
  if (status != TW_STATUS_OK) return status;
  tw_output_t workspace = {malloc(plan.workspace_bytes), plan.workspace_bytes};
  status = tw_matmul_run_with(&plan, operands, &epilogue, 0, workspace);
  free(workspace.data);
  return status;
}

/* Weights within 64 are the largest that packing may find small. */
static void bytes(uint32_t type, int greatest) {
  static uint8_t a[M][K], b[K][N], a_zeros[M], b_zeros[N], codes[M][N], packed[1 << 16];
  static float scales[N], floats[M][N];
  const float scale = 0.25f;
  const int is_signed = type == TW_MATMUL_TYPE_U8S8S32;
  for (int k = 0; k < K; k++) {
    for (int i = 0; i < M; i++) a[i][k] = i % 2 ? 255 : rand(), a_zeros[i] = rand();
    for (int j = 0; j < N; j++) b[k][j] = j % 2 ? greatest : rand() % 64, b_zeros[j] = rand() % 9;
  }
  for (int j = 0; j < N; j++) scales[j] = j % 2 ? 0.5f : -2.0f;

  tw_matmul_problem_t problem = tw_matmul_row_major(type, M, N, K);
  problem.flags = TW_MATMUL_PACKED_RHS;
  CHECK_OK(tw_matmul_pack(&cpu, &problem, INPUT(b), OUTPUT(packed)));
  tw_matmul_operands_t operands = {.lhs = INPUT(a), .packed_rhs = INPUT(packed), .out = OUTPUT(floats)};
  tw_matmul_epilogue_t epilogue = {
      .lhs_zero_points = INPUT(a_zeros), .rhs_zero_points = INPUT(b_zeros),
      .lhs_scales = {&scale, sizeof scale}, .rhs_scales = INPUT(scales),
      .result_scale = 1024, .result_zero_point = 101};
  tw_matmul_extras_t extras = {.result = TW_MATMUL_RESULT_F32};
  CHECK_OK(multiply(&problem, extras, &operands, epilogue));
  extras.result = TW_MATMUL_RESULT_U8;
  operands.out = OUTPUT(codes);
  CHECK_OK(multiply(&problem, extras, &operands, epilogue));
  for (int i = 0; i < M; i++)
    for (int j = 0; j < N; j++) {
      int sum = 0;
      for (int k = 0; k < K; k++)
        sum += (a[i][k] - a_zeros[i]) * ((is_signed ? (int8_t)b[k][j] : b[k][j]) - b_zeros[j]);
      CHECK(floats[i][j] == sum * scale * scales[j], "%g at %d, %d", floats[i][j], i, j);
      CHECK(codes[i][j] == fmin(fmax(rint(floats[i][j] / 1024) + 101, 0), 255), "%d, %d", i, j);
    }

#define REFUSES(change, status)                                                     \
  do {                                                                              \
    tw_matmul_extras_t x = extras;                                                  \
    tw_matmul_epilogue_t e = epilogue;                                              \
    change;                                                                         \
    CHECK(multiply(&problem, x, &operands, e) == TW_STATUS_##status, "%s", #change); \
  } while (0)
  const float infinite = INFINITY;
  REFUSES(e.result_zero_point = 256, INVALID_ZERO_POINT);
  REFUSES(e.result_zero_point = -1, INVALID_ZERO_POINT);
  REFUSES(e.result_scale = 0, INVALID_SCALE);
  REFUSES(e.lhs_scales.data = &infinite, INVALID_SCALE);
  REFUSES(e.rhs_zero_points.bytes--, WRONG_COUNT);
  REFUSES(e.function = TW_FUNCTION_GELU, INVALID_COMBINATION);
  REFUSES(e.function = 99, INVALID_FLAGS);
  REFUSES(e.beta = e.lhs_scales, INVALID_COMBINATION);
  REFUSES(e.size = 8, INVALID_SIZE);
  REFUSES(x.result = 6, INVALID_FLAGS);
  REFUSES(x.group = 2, INVALID_COMBINATION);
}

/* Two sequences of four heads, where each two heads share their keys. */
static void attention(void) {
  enum { SEQUENCES = 2, HEADS = 4, GROUP = 2, KEYS = 3 };
  float queries[SEQUENCES][HEADS], keys[SEQUENCES][HEADS / GROUP][KEYS], mask[SEQUENCES][KEYS];
  float scores[SEQUENCES][HEADS][KEYS], expected[SEQUENCES][HEADS][KEYS];
  const float alpha = 0.5f, beta = 2;
  for (int s = 0; s < SEQUENCES; s++)
    for (int h = 0; h < HEADS; h++)
      for (int j = 0; j < KEYS; j++) {
        queries[s][h] = s + h, keys[s][h / GROUP][j] = s - h / GROUP * j, mask[s][j] = 8 * s + j;
        scores[s][h][j] = h - 2;
        expected[s][h][j] = alpha * queries[s][h] * keys[s][h / GROUP][j] + beta * (h - 2);
        CHECK_OK(tw_apply(&cpu, TW_FUNCTION_TANH, &expected[s][h][j], 1));
        expected[s][h][j] += mask[s][j];
      }
  tw_matmul_problem_t problem = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, 1, KEYS, 1);
  problem.batch = HEADS;
  tw_matmul_extras_t extras = {
      .flags = TW_MATMUL_WITH_OUTER | TW_MATMUL_WITH_BETA, .outer = SEQUENCES,
      .outer_strides = {HEADS, HEADS / GROUP * KEYS, HEADS * KEYS}, .group = GROUP};
  tw_matmul_operands_t operands = {.lhs = INPUT(queries), .rhs = INPUT(keys), .out = OUTPUT(scores)};
  tw_matmul_epilogue_t epilogue = {
      .alpha = {&alpha, sizeof alpha}, .beta = {&beta, sizeof beta},
      .function = TW_FUNCTION_TANH, .plus = {INPUT(mask), KEYS, {0, 0, 1}}};
  CHECK_OK(multiply(&problem, extras, &operands, epilogue));
  CHECK(!memcmp(scores, expected, sizeof scores), "the scores differ");
  CHECK(fabs(scores[0][0][0] - tanh(-4)) < 1e-7, "%g", scores[0][0][0]);
}

static void quantizing(void) {
  float values[] = {-10, 0, 117.5f}, scale;
  uint8_t codes[3], zero_point;
  CHECK_OK(tw_quantize_dynamic(&cpu, values, 3, codes, &scale, &zero_point));
  CHECK(scale == 0.5f && zero_point == 20 && !memcmp(codes, "\x00\x14\xFF", 3), "%g", scale);
  values[1] = NAN;
  CHECK(tw_quantize_dynamic(&cpu, values, 3, codes, &scale, &zero_point) == TW_STATUS_INVALID_SCALE,
        "a NaN has no code");
  CHECK(tw_apply(&cpu, TW_FUNCTION_EXP, NULL, 1) == TW_STATUS_NULL_POINTER, "no values");
}

int main(void) {
  CHECK_OK(tw_matmul_cpu_detect(&cpu));
  bytes(TW_MATMUL_TYPE_U8S8S32, 64);
  bytes(TW_MATMUL_TYPE_U8S8S32, 65);
  bytes(TW_MATMUL_TYPE_U8S8S32, 128);
  bytes(TW_MATMUL_TYPE_U8U8S32, 255);
  attention();
  quantizing();
  return 0;
}
