/* tw_matmul multiplies every type, with any strides, flags and epilogue, in one task or several. */

#include "check.h"
#include "elements.h"

#define TYPE(lhs, rhs, out) {TW_MATMUL_TYPE_##lhs##rhs##out, lhs, rhs, out}
typedef struct {
  uint32_t number;
  element_t lhs, rhs, out;
} type_t;

static const type_t TYPES[] = {
    TYPE(F32, F32, F32),   TYPE(S8, S8, S32),      TYPE(F16, F16, F32), TYPE(F16, F16, F16),
    TYPE(BF16, BF16, F32), TYPE(BF16, BF16, BF16), TYPE(S16, S16, S32), TYPE(S16, U4, S32),
    TYPE(S16, S8, S32),    TYPE(S8, S4, S32),      TYPE(F32, F16, F32), TYPE(F32, BF16, F32)};

/* The same numbers, as integers and as elements. */
typedef struct {
  element_t element;
  size_t count, bytes;
  int *values;
  void *data;
} array_t;

static void encode_all(const array_t *array, void *data) {
  for (size_t i = 0; i < array->count; i++) put(array->element, data, i, array->values[i]);
}

static array_t random_array(element_t element, size_t count) {
  size_t bytes = (count * (size_t)BITS[element] + 7) / 8;
  array_t array = {element, count, bytes, calloc(count, sizeof(int)), calloc(bytes, 1)};
  for (size_t i = 0; i < count; i++) array.values[i] = rand() % 5 - (element == U4 ? 0 : 2);
  encode_all(&array, array.data);
  return array;
}

static size_t at(tw_strides_t strides, size_t batch, size_t row, size_t column) {
  return batch * strides.batch + row * strides.row + column * strides.column;
}

static tw_input_t input(array_t array) { return (tw_input_t){array.data, array.bytes}; }

/* What was packed for a CPU with no features becomes `expected` when it is repacked for `cpu`. */
static void repack(const tw_matmul_cpu_t *cpu, const tw_matmul_problem_t *p, tw_input_t rhs,
                   tw_output_t expected) {
  const tw_matmul_cpu_t plain = {.l1_bytes = 0};
  size_t bytes;
  CHECK_OK(tw_matmul_packed_bytes(&plain, p, &bytes));
  tw_output_t old = {malloc(bytes), bytes}, found = {malloc(expected.bytes), expected.bytes};
  CHECK_OK(tw_matmul_pack(&plain, p, rhs, old));
  tw_status_t cut = tw_matmul_repack(cpu, p, (tw_input_t){old.data, bytes - 1}, found);
  CHECK(cut == TW_STATUS_SHORT_BUFFER, "%s", tw_status_message(cut));
  CHECK_OK(tw_matmul_repack(cpu, p, (tw_input_t){old.data, bytes}, found));
  CHECK(!memcmp(found.data, expected.data, found.bytes), "type %u is repacked wrongly", p->type);
  free(old.data), free(found.data);
}

/* Returns how many tasks there were. Every buffer is exactly as long as it must be. */
static size_t multiply(const tw_matmul_cpu_t *cpu, type_t type, tw_matmul_problem_t p,
                       int epilogue) {
  element_t sums = type.out == S32 ? S32 : F32;
  array_t lhs = random_array(type.lhs, at(p.lhs, p.batch - 1, p.m - 1, p.k - 1) + 1),
          rhs = random_array(type.rhs, at(p.rhs, p.batch - 1, p.k - 1, p.n - 1) + 1),
          out = random_array(type.out, at(p.out, p.batch - 1, p.m - 1, p.n - 1) + 1),
          scale = random_array(sums, p.n), bias = random_array(sums, p.n);
  const int least = -7, most = 12;
  const uint32_t clamp[2] = {encode(sums, least), encode(sums, most)};
  tw_matmul_operands_t operands = {.lhs = input(lhs), .out = {out.data, out.bytes}};
  if (epilogue) {
    operands.scale = input(scale), operands.bias = input(bias);
    operands.clamp = (tw_input_t){clamp, sizeof clamp};
  }

  tw_output_t packed = {NULL, 0};
  if (p.flags & TW_MATMUL_PACKED_RHS) {
    CHECK_OK(tw_matmul_packed_bytes(cpu, &p, &packed.bytes));
    packed.data = malloc(packed.bytes);
    CHECK_OK(tw_matmul_pack(cpu, &p, input(rhs), packed));
    repack(cpu, &p, input(rhs), packed);
    operands.packed_rhs = (tw_input_t){packed.data, packed.bytes};
    p.rhs.batch = 0;
  } else {
    operands.rhs = input(rhs);
  }

  tw_matmul_plan_t first, plan;
  CHECK_OK(tw_matmul_plan(cpu, &p, 3, &first));
  plan = first;
  memset(&first, 0xFF, sizeof first);
  char *room = malloc(plan.workspace_bytes + 1);
  for (size_t task = plan.tasks; task-- > 0;)
    CHECK_OK(tw_matmul_run(&plan, &operands, task, (tw_output_t){room + 1, plan.workspace_bytes}));

  for (size_t b = 0; b < p.batch; b++)
    for (size_t i = 0; i < p.m; i++)
      for (size_t j = 0; j < p.n; j++) {
        int *result = &out.values[at(p.out, b, i, j)];
        int sum = p.flags & TW_MATMUL_ACCUMULATE ? *result : 0;
        for (size_t k = 0; k < p.k; k++)
          sum += lhs.values[at(p.lhs, b, i, k)] * rhs.values[at(p.rhs, b, k, j)];
        int finished = sum * scale.values[j] + bias.values[j];
        *result = !epilogue ? sum : finished < least ? least : finished > most ? most : finished;
      }
  void *expected = calloc(out.bytes, 1);
  encode_all(&out, expected);
  CHECK(!memcmp(out.data, expected, out.bytes), "type %u, %zux%zux%zu, flags %#x, epilogue %d",
        p.type, p.m, p.n, p.k, p.flags, epilogue);

  const array_t arrays[] = {lhs, rhs, out, scale, bias};
  for (size_t i = 0; i < COUNT(arrays); i++) free(arrays[i].values), free(arrays[i].data);
  free(packed.data), free(room), free(expected);
  return plan.tasks;
}

static void multiply_each_way(const tw_matmul_cpu_t *cpu, type_t type) {
  /* With elements of at most 2, every sum is exact even in bf16. */
  enum { M = 7, N = 37, K = 25 };
  const uint32_t all = TW_MATMUL_ACCUMULATE | TW_MATMUL_PACKED_RHS | TW_MATMUL_FAST;
  for (uint32_t flags = 0; flags <= all; flags++) {
    tw_matmul_problem_t p = tw_matmul_row_major(type.number, M, N, K);
    p.flags = flags, p.batch = 2;
    multiply(cpu, type, p, 0);
    p.lhs = (tw_strides_t){0, 1, M + 1};
    p.rhs = (tw_strides_t){N * K + 3, 1, K};
    p.out = (tw_strides_t){1, 2, 2 * M + 1};
    multiply(cpu, type, p, 1);
  }
}

int main(void) {
  tw_matmul_cpu_t cpus[2] = {{.l1_bytes = 1, .l2_bytes = 1}};
  CHECK_OK(tw_matmul_cpu_detect(&cpus[1]));
  uint64_t cpu_data[TW_CPU_DATA_WORDS];
  CHECK_OK(tw_cpu_detect(cpu_data));
  CHECK(!memcmp(cpu_data, cpus[1].cpu_data, sizeof cpu_data), "the two detections differ");

  for (size_t cpu = 0; cpu < COUNT(cpus); cpu++)
    for (size_t i = 0; i < COUNT(TYPES); i++) multiply_each_way(&cpus[cpu], TYPES[i]);

  tw_matmul_problem_t large = tw_matmul_row_major(TYPES[1].number, 200, 210, 220);
  large.flags = TW_MATMUL_ACCUMULATE;
  size_t tasks = multiply(&cpus[1], TYPES[1], large, 0);
  CHECK(tasks == 2 || tasks == 3, "%zu tasks", tasks);
  return 0;
}
