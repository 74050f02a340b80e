/* Small integers as elements of any type. */

#ifndef ELEMENTS_H_
#define ELEMENTS_H_

#include <stdint.h>
#include <string.h>

typedef enum { F32, F16, BF16, S32, S16, S8, S4, U4 } element_t;

static const int BITS[] = {32, 16, 16, 32, 16, 8, 4, 4};

/* The bits of a small integer as an element. */
static inline uint32_t encode(element_t element, int value) {
  float real = (float)value;
  uint32_t bits;
  memcpy(&bits, &real, sizeof bits);
  switch (element) {
  case F32: return bits;
  case BF16: return bits >> 16;
  case F16: return value ? (bits >> 16 & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10)) : 0;
  default: return (uint32_t)value;
  }
}

/* Stores one in an array that starts as zeros. */
static inline void put(element_t element, void *array, size_t index, int value) {
  uint32_t bits = encode(element, value);
  switch (BITS[element]) {
  case 32: ((uint32_t *)array)[index] = bits; break;
  case 16: memcpy((char *)array + 2 * index, &(uint16_t){(uint16_t)bits}, 2); break;
  case 8: ((uint8_t *)array)[index] = (uint8_t)bits; break;
  default: ((uint8_t *)array)[index / 2] |= (uint8_t)((bits & 15) << index % 2 * 4);
  }
}

#endif
