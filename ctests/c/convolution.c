/* Both forms of conv_nchwc convolve, and refuse bad arguments without writing. */

#include "check.h"

enum { OC = 2, IC = 2, H = 7, W = 17, FH = 2, FW = 3, OH = 2, OW = 8, C0 = 3, MOST = 16 };
enum { F32 = IREE_UK_FLAG_CONV_NCHWC_TYPE_F32F32F32 };

static float in[2][IC][H][W][C0], filter[OC][IC][FH][FW * C0 * MOST], out[2][OC][OH][OW * MOST];
typedef iree_uk_conv_nchwc_params_t params_t;

static tw_status_t flat(const params_t *p) {
  return iree_uk_conv_nchwc(
      p->input_buffer, p->input_offset, p->input_stride_n, p->input_stride_ic_outer,
      p->input_stride_h, p->filter_buffer, p->filter_offset, p->filter_stride_oc_outer,
      p->filter_stride_ic_outer, p->filter_stride_fh, p->output_buffer, p->output_offset,
      p->output_stride_n, p->output_stride_oc_outer, p->output_stride_oh, p->N, p->OC_outer, p->OH,
      p->OW, p->IC_outer, p->FH, p->FW, p->k0, p->c0, p->stride_h, p->stride_w, p->flags,
      p->cpu_data);
}

static params_t valid(int32_t k0, const uint64_t *cpu_data) {
  const index_t line = W * C0, run = FW * C0 * MOST, row = OW * MOST;
  return (params_t){in, line, IC * H * line, H * line, line, filter, 0, IC * FH * run, FH * run, run,
                    out, 0, OC * OH * row, OH * row, row, 2, OC, OH, OW, IC, FH, FW,
                    k0, C0, 3, 2, F32, 0, cpu_data};
}

static void expect(int k0, float times) {
  for (int i = 0; i < 2 * OC * OH * OW * k0; i++) {
    int k = i % k0, x = i / k0 % OW, y = i / k0 / OW % OH, oc = i / k0 / OW / OH % OC;
    int n = i / k0 / OW / OH / OC;
    float sum = 0;
    for (int j = 0; j < IC * FH * FW * C0; j++) {
      int c = j % C0, fx = j / C0 % FW, fy = j / C0 / FW % FH, ic = j / C0 / FW / FH;
      sum += in[n][ic][1 + 3 * y + fy][2 * x + fx][c] * filter[oc][ic][fy][(fx * C0 + c) * k0 + k];
    }
    CHECK(out[n][oc][y][x * k0 + k] == times * sum, "element %d, with blocks of %d", i, k0);
  }
}

#define REFUSES(change, status)                                           \
  do {                                                                    \
    params_t p = valid(MOST, cpu_data);                                   \
    change;                                                               \
    CHECK(flat(&p) == status && iree_uk_conv_nchwc_p(&p) == status, "%s", #change); \
  } while (0)

int main(void) {
  uint64_t cpu_data[TW_CPU_DATA_WORDS];
  CHECK_OK(tw_cpu_detect(cpu_data));
  for (size_t i = 0; i < sizeof in / sizeof(float); i++) ((float *)in)[i] = (float)(i * i % 7) - 3;
  for (size_t i = 0; i < sizeof filter / sizeof(float); i++) ((float *)filter)[i] = (float)(i % 5);

  for (int32_t k0 = 5; k0 <= MOST; k0 += MOST - 5) {
    params_t p = valid(k0, cpu_data);
    CHECK_OK(flat(&p));
    expect(k0, 1);
    p.flags |= IREE_UK_FLAG_CONV_NCHWC_ACCUMULATE;
    CHECK_OK(iree_uk_conv_nchwc_p(&p));
    expect(k0, 2);
  }

  params_t whole = valid(MOST, cpu_data);
  CHECK(iree_uk_conv_nchwc_info(MOST, C0, F32, cpu_data) == 1, "no kernel");
  CHECK(iree_uk_conv_nchwc_info_p(&whole) == 1 && !iree_uk_conv_nchwc_info_p(NULL), "_p");
  CHECK(!iree_uk_conv_nchwc_info(MOST, 0, F32, cpu_data), "an empty tile");
  CHECK(!iree_uk_conv_nchwc_info(MOST, C0, 0, cpu_data), "no type");

  REFUSES(p.flags = IREE_UK_FLAG_CONV_NCHWC_TYPE_END, TW_STATUS_INVALID_FLAGS);
  REFUSES(p.flags |= 0x400, TW_STATUS_INVALID_FLAGS);
  REFUSES(p.filter_buffer = NULL, TW_STATUS_NULL_POINTER);
  REFUSES(p.cpu_data = NULL, TW_STATUS_NULL_POINTER);
  REFUSES(p.OW = -1, TW_STATUS_INVALID_SIZE);
  REFUSES(p.OW = p.OH = INT32_MAX, TW_STATUS_INVALID_SIZE);
  REFUSES(p.stride_w = 0, TW_STATUS_INVALID_SIZE);
  REFUSES(p.k0 = 1 << 15, TW_STATUS_INVALID_TILE);
  REFUSES((p.OH = 0, p.output_buffer = NULL), TW_STATUS_OK);
  expect(MOST, 2);

  whole.FW = 0, whole.input_buffer = whole.filter_buffer = NULL;
  CHECK_OK(flat(&whole));
  expect(MOST, 0);
  return 0;
}
