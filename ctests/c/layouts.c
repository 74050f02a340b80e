/* pack and unpack honour both transposes, every stride and offset, and the padding value. */

#include <string.h>

#include "check.h"

enum { ROWS = 11, COLS = 21, TILE0 = 8, TILE1 = 2, TILE = TILE0 * TILE1, BYTES = 1 << 13 };
/* The second count leaves a whole tile of padding. */
enum { OUTER0 = 2, OUTER1 = 12 };

static const unsigned char PADDING[8] = {0xF1, 0xF2, 0xF3, 0xF4, 0xF5, 0xF6, 0xF7, 0xF8};

static void round_trip(const form_t *form, uint32_t flags, size_t width, index_t stride0,
                       index_t stride1, const uint64_t *cpu_data) {
  static union {
    unsigned char bytes[BYTES];
    uint32_t alignment;
  } flat, packed, expected_packed, expected_flat;
  int inner = flags & IREE_UK_FLAG_PACK_TRANSPOSE_INNER;
  int outer = flags & IREE_UK_FLAG_PACK_TRANSPOSE_OUTER;
  iree_uk_pack_params_t p = {
      .in_buffer = flat.bytes, .in_offset = 3, .in_stride0 = stride0, .in_stride1 = stride1,
      .out_buffer = packed.bytes, .out_offset = 5,
      .out_stride0 = (outer ? OUTER0 : OUTER1) * TILE + 7, .out_stride1 = TILE,
      .in_size0 = ROWS, .in_size1 = COLS,
      .out_size0 = outer ? OUTER1 : OUTER0, .out_size1 = outer ? OUTER0 : OUTER1,
      .out_size2 = inner ? TILE1 : TILE0, .out_size3 = inner ? TILE0 : TILE1,
      .padding_value = 0xF8F7F6F5F4F3F2F1, .flags = flags, .cpu_data = cpu_data};

  for (size_t i = 0; i < BYTES; i++) {
    flat.bytes[i] = (unsigned char)rand();
    packed.bytes[i] = expected_packed.bytes[i] = expected_flat.bytes[i] = 0x55;
  }
  for (index_t row = 0; row < OUTER0 * TILE0; row++)
    for (index_t col = 0; col < OUTER1 * TILE1; col++) {
      index_t a = row / TILE0, b = col / TILE1, i = row % TILE0, j = col % TILE1;
      index_t from = p.in_offset + row * stride0 + col * stride1;
      index_t to = p.out_offset + (outer ? b : a) * p.out_stride0 + (outer ? a : b) * TILE +
                   (inner ? j * TILE0 + i : i * TILE1 + j);
      const unsigned char *element = PADDING;
      if (row < ROWS && col < COLS)
        element = memcpy(expected_flat.bytes + from * width, flat.bytes + from * width, width);
      memcpy(expected_packed.bytes + to * width, element, width);
    }

  CHECK_OK(form->pack(&p));
  CHECK(!memcmp(&packed, &expected_packed, BYTES), "%s pack, flags %#x", form->name, flags);
  memset(&flat, 0x55, BYTES);
  iree_uk_unpack_params_t unpack = inverse(&p);
  CHECK_OK(form->unpack(&unpack));
  CHECK(!memcmp(&flat, &expected_flat, BYTES), "%s unpack, flags %#x", form->name, flags);
}

int main(void) {
  static const size_t widths[] = {
      [IREE_UK_FLAG_PACK_TYPE_F32F32] = 4, [IREE_UK_FLAG_PACK_TYPE_I8I8] = 1,
      [IREE_UK_FLAG_PACK_TYPE_I32I32] = 4, [IREE_UK_FLAG_PACK_TYPE_F16F16] = 2,
      [IREE_UK_FLAG_PACK_TYPE_BF16BF16] = 2};
  static const index_t strides[][2] = {{COLS + 2, 1}, {1, ROWS + 3}, {3 * COLS, 2}};
  uint64_t cpu_data[TW_CPU_DATA_WORDS];
  CHECK_OK(tw_cpu_detect(cpu_data));
  for (size_t form = 0; form < COUNT(FORMS); form++)
    for (uint32_t type = 1; type < COUNT(widths); type++)
      for (uint32_t transposes = 0; transposes <= 0x300; transposes += 0x100)
        for (size_t s = 0; s < COUNT(strides); s++)
          round_trip(&FORMS[form], type | transposes, widths[type], strides[s][0], strides[s][1],
                     cpu_data);
  return 0;
}
