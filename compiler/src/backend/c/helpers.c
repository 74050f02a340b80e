/* What emitted code may call. Each paragraph is one function, which is copied only if it is used,
 * and which may call those above it. */

/* Arithmetic on sizes clears `ok` where it has no result. */
static int64_t size_add(int64_t a, int64_t b, int *ok) {
  *ok &= !__builtin_add_overflow(a, b, &a);
  return a;
}

static int64_t size_sub(int64_t a, int64_t b, int *ok) {
  *ok &= !__builtin_sub_overflow(a, b, &a);
  return a;
}

static int64_t size_mul(int64_t a, int64_t b, int *ok) {
  *ok &= !__builtin_mul_overflow(a, b, &a);
  return a;
}

static int64_t size_floordiv(int64_t a, int64_t b, int *ok) {
  *ok &= b > 0;
  return b > 0 ? a / b - (a % b < 0) : 0;
}

static int64_t size_ceildiv(int64_t a, int64_t b, int *ok) {
  *ok &= b > 0;
  return b > 0 ? a / b + (a % b > 0) : 0;
}

static int64_t size_mod(int64_t a, int64_t b, int *ok) {
  *ok &= b > 0;
  return b > 0 ? a % b + (a % b < 0 ? b : 0) : 0;
}

static int64_t size_min(int64_t a, int64_t b) { return a < b ? a : b; }

static int64_t size_max(int64_t a, int64_t b) { return a > b ? a : b; }

/* A size that is neither negative nor more than a pointer can span. */
static size_t size_checked(uint64_t size, int *ok) {
  *ok &= size <= SIZE_MAX / 2;
  return (size_t)size;
}

static int64_t size_of_tile(const tw_matmul_cpu_t *cpu, uint32_t flags, int side, int *ok) {
  const iree_uk_query_tile_sizes_2d_params_t question = {flags, 0, 0, cpu->cpu_data};
  iree_uk_query_tile_sizes_2d_out_params_t tile = {0, 0};
  *ok &= iree_uk_query_tile_sizes_2d(&question, &tile) == TW_STATUS_OK;
  return side ? tile.tile_size1 : tile.tile_size0;
}

static int64_t size_of_packed(const tw_matmul_cpu_t *cpu, uint32_t type, size_t k, size_t n,
    int *ok) {
  const tw_matmul_problem_t problem = tw_matmul_row_major(type, 1, n, k);
  size_t bytes = 0;
  *ok &= tw_matmul_packed_bytes(cpu, &problem, &bytes) == TW_STATUS_OK;
  return (int64_t)bytes;
}

static void set_count(size_t count[3], size_t x, size_t y, size_t z) {
  count[0] = x, count[1] = y, count[2] = z;
}

/* Raises what each thread has of the workspace to `bytes`, in whole cache lines. */
static void reserve(size_t *thread_bytes, size_t bytes) {
  if (*thread_bytes < bytes) *thread_bytes = (bytes + 63) / 64 * 64;
}

static tw_status_t check_buffer(const void *data, size_t bytes, size_t needed, size_t alignment) {
  if (needed == 0) return TW_STATUS_OK;
  if (!data) return TW_STATUS_NULL_POINTER;
  if ((uintptr_t)data % alignment != 0) return TW_STATUS_MISALIGNED;
  return bytes < needed ? TW_STATUS_SHORT_BUFFER : TW_STATUS_OK;
}

static tw_status_t check_workgroup(const size_t id[3], const size_t count[3], size_t thread,
    size_t threads) {
  if (!id) return TW_STATUS_NULL_POINTER;
  const int exists = id[0] < count[0] && id[1] < count[1] && id[2] < count[2];
  return exists && thread < threads ? TW_STATUS_OK : TW_STATUS_INVALID_TASK;
}

/* `offset` bytes after the first cache line that starts in `memory`. */
static void *part_of(tw_output_t memory, size_t offset) {
  return (void *)(((uintptr_t)memory.data + 63) / 64 * 64 + offset);
}

/* The part of a dimension that one workgroup has. */
typedef struct range_t {
  int64_t start, end;
} range_t;
static range_t share(size_t id, int64_t tile, int64_t size) {
  const int64_t start = (int64_t)id * tile;
  return (range_t){start, start + size_min(tile, size - start)};
}

static unsigned load_nibble(const uint8_t *data, int64_t index) {
  return data[index / 2] >> index % 2 * 4 & 0xF;
}

static void store_nibble(uint8_t *data, int64_t index, uint64_t value) {
  const int shift = (int)(index % 2 * 4);
  data[index / 2] = (uint8_t)((data[index / 2] & 0xF0 >> shift) | (value & 0xF) << shift);
}

/* The value of the low `width` bits as a signed integer. */
static int64_t as_signed(uint64_t bits, int width) {
  return (int64_t)(bits << (64 - width)) >> (64 - width);
}

/* Where MLIR leaves a result undefined, a division by zero gives 0 and a shift by the whole width
 * shifts every bit out. */
static uint64_t divsi(int64_t a, int64_t b) {
  return b == 0 ? 0 : b == -1 ? -(uint64_t)a : (uint64_t)(a / b);
}

static uint64_t remsi(int64_t a, int64_t b) { return b == 0 || b == -1 ? 0 : (uint64_t)(a % b); }

static uint64_t divui(uint64_t a, uint64_t b) { return b == 0 ? 0 : a / b; }

static uint64_t ceildivui(uint64_t a, uint64_t b) { return b == 0 ? 0 : a / b + (a % b != 0); }

static uint64_t remui(uint64_t a, uint64_t b) { return b == 0 ? 0 : a % b; }

static uint64_t shli(uint64_t a, uint64_t b) { return b < 64 ? a << b : 0; }

static uint64_t shrui(uint64_t a, uint64_t b) { return b < 64 ? a >> b : 0; }

static int64_t shrsi(int64_t a, uint64_t b) { return a >> (b < 64 ? b : 63); }

static float f32_of_bits(uint32_t bits) {
  return (union { uint32_t bits; float value; }){bits}.value;
}

static uint32_t bits_of_f32(float value) {
  return (union { float value; uint32_t bits; }){value}.bits;
}

static double f64_of_bits(uint64_t bits) {
  return (union { uint64_t bits; double value; }){bits}.value;
}

static uint64_t bits_of_f64(double value) {
  return (union { double value; uint64_t bits; }){value}.bits;
}

static float bf16_of_bits(uint16_t bits) { return f32_of_bits((uint32_t)bits << 16); }

/* No f32 on the way is subnormal, so it is right on a thread that takes those for zero. */
static float f16_of_bits(uint16_t bits) {
  const uint32_t sign = (uint32_t)(bits & 0x8000) << 16, rest = (uint32_t)(bits & 0x7FFF) << 13;
  if ((bits & 0x7C00) == 0x7C00) return f32_of_bits(sign | 0x7F800000 | rest);
  if (bits & 0x7C00) return f32_of_bits(sign | (rest + ((127 - 15) << 23)));
  return f32_of_bits(sign | bits_of_f32((float)(bits & 0x3FF) * 0x1p-24f));
}

/* The nearest 16-bit float that has `digits` bits after the point. */
static uint16_t round_to_16_bits(double value, int digits) {
  const int bias = (1 << (14 - digits)) - 1, infinity = 0x7FFF >> digits << digits;
  const int sign = signbit(value) ? 0x8000 : 0;
  if (isnan(value)) return 0x7FFF;
  int exponent = (int)(bits_of_f64(value) >> 52 & 0x7FF) - 1023;
  if (exponent > bias) return (uint16_t)(sign | infinity);
  if (exponent < 1 - bias) exponent = 1 - bias;
  /* The leading one adds to the exponent's bits, as does any carry out of the rounding. */
  const int units = (int)rint(ldexp(fabs(value), digits - exponent));
  return (uint16_t)(sign | (((exponent + bias - 1) << digits) + units));
}

static uint16_t bits_of_f16(double value) { return round_to_16_bits(value, 10); }

static uint16_t bits_of_bf16(double value) { return round_to_16_bits(value, 7); }

/* What to add to the bits of the nearest float, to round `value` away from zero or towards it. */
static int last_step(double nearest, double value, int is_outward) {
  return is_outward ? fabs(nearest) < fabs(value) : -(fabs(nearest) > fabs(value));
}

/* Moves a tie between two narrower floats away from zero, and no other value across one. */
static double past_a_tie(double value) {
  return f64_of_bits(bits_of_f64(value) | (isfinite(value) != 0));
}

/* Rounds to 16 bits as a * b + c would: an addend that is too small for the sum breaks a tie. */
static double fma_of_halves(double a, double b, double c) {
  const double product = a * b, sum = product + c;
  return sum == product && c != 0 ? product * (1 + copysign(0x1p-52, product * c)) : sum;
}

/* The low 64 bits of the nearest 128-bit integer towards zero. */
static uint64_t truncated(double value) {
  if (fabs(value) < 0x1p63) return (uint64_t)(int64_t)value;
  if (!(fabs(value) < 0x1p127)) return value > 0 ? UINT64_MAX : 0;
  const uint64_t low = (uint64_t)fmod(fabs(value), 0x1p64);
  return value < 0 ? -low : low;
}

/* -0.0 counts as less than +0.0, and a NaN is passed on. */
static float maximum_f32(float a, float b) {
  if (a == b) return f32_of_bits(bits_of_f32(a) & bits_of_f32(b));
  return a > b || a != a ? a : b;
}

static float minimum_f32(float a, float b) { return -maximum_f32(-a, -b); }

static float maxnum_f32(float a, float b) { return a != a ? b : b != b ? a : maximum_f32(a, b); }

static float minnum_f32(float a, float b) { return -maxnum_f32(-a, -b); }

static double maximum_f64(double a, double b) {
  if (a == b) return f64_of_bits(bits_of_f64(a) & bits_of_f64(b));
  return a > b || a != a ? a : b;
}

static double minimum_f64(double a, double b) { return -maximum_f64(-a, -b); }

static double maxnum_f64(double a, double b) { return a != a ? b : b != b ? a : maximum_f64(a, b); }

static double minnum_f64(double a, double b) { return -maxnum_f64(-a, -b); }

/* Repacks a stored RHS into `room` if this CPU has another tile, and else marks the room as unused. */
static tw_status_t adopt_packed(const tw_matmul_cpu_t *cpu, uint32_t type, size_t k, size_t n,
    tw_input_t stored, tw_output_t room) {
  /* The header of an empty matrix has the tile, in its words 4 and 5. */
  uint64_t header[8];
  const tw_matmul_problem_t empty = tw_matmul_row_major(type, 1, 0, 0);
  TRY(tw_matmul_pack(cpu, &empty, (tw_input_t){0}, (tw_output_t){header, sizeof header}));
  const tw_matmul_problem_t problem = tw_matmul_row_major(type, 1, n, k);
  if (__builtin_memcmp(header + 4, (const char *)stored.data + 32, 16))
    return tw_matmul_repack(cpu, &problem, stored, room);
  *(char *)room.data = 0;
  return TW_STATUS_OK;
}

static tw_input_t adopted(tw_input_t stored, tw_input_t room) {
  return *(const char *)room.data ? room : stored;
}
