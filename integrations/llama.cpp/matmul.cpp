// MUL_MAT and MUL_MAT_ID, as tasks on ggml's threads.

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "plugin.h"

// ggml defines these too, but may keep them to itself.
ggml::cpu::tensor_traits::~tensor_traits() {}
ggml::cpu::extra_buffer_type::~extra_buffer_type() {}

namespace tilewright {
namespace {

// The tensor that was packed, of which `weights` may be a view.
const ggml_tensor *whole(const ggml_tensor *weights) { return weights->view_src ? weights->view_src : weights; }

// The bytes of one of the matrices of `weights`, as ggml counts them.
size_t matrix_bytes(const ggml_tensor *weights) { return weights->nb[1] * weights->ne[1]; }

// Some rows of floats.
struct Rows {
  char *first;
  int64_t count;
  size_t stride;

  // Those along one axis of a tensor, from some indices on.
  Rows(const ggml_tensor *of, int axis, int64_t i1 = 0, int64_t i2 = 0, int64_t i3 = 0)
      : first(static_cast<char *>(of->data) + i1 * of->nb[1] + i2 * of->nb[2] + i3 * of->nb[3]),
        count(of->ne[axis]),
        stride(of->nb[axis]) {}

  // All those of a contiguous tensor.
  explicit Rows(const ggml_tensor *of) : Rows(of, 1) { count = ggml_nrows(of); }

  size_t bytes(int64_t columns) const { return (count - 1) * stride + columns * sizeof(float); }
};

// This thread's share of one product. If the weights are several matrices, `matrix` gives the one for
// each row of the result.
template <typename Choice>
void multiply(const ggml_compute_params *params, const ggml_tensor *weights, Rows x, Rows y, Choice matrix) {
  thread_local std::vector<char> workspace;
  thread_local std::vector<uint32_t> experts;

  tw_matmul_problem_t problem;
  describe(weights, problem);
  problem.m = y.count;
  problem.n = weights->ne[1];
  problem.lhs.row = x.stride / sizeof(float);
  problem.out.row = y.stride / sizeof(float);

  tw_matmul_extras_t extras = {};
  tw_matmul_epilogue_t routing = {};
  extras.size = sizeof extras;
  routing.size = sizeof routing;
  extras.experts = ggml_nrows(whole(weights)) / problem.n;
  if (extras.experts > 1 || y.count > x.count) {
    const uint32_t first = weights->view_offs / matrix_bytes(weights);
    experts.resize(y.count);
    for (int64_t row = 0; row < y.count; row++) experts[row] = first + matrix(row);
    extras.choices = y.count / x.count;
    routing.experts = {experts.data(), experts.size() * sizeof(uint32_t)};
  }

  tw_matmul_plan_t plan;
  check(tw_matmul_plan_with(&cpu, &problem, &extras, params->nth, &plan), weights);
  if (size_t(params->ith) >= plan.tasks) return;
  workspace.resize(std::max(workspace.size(), plan.workspace_bytes));
  tw_matmul_operands_t operands = {};
  operands.lhs = {x.first, x.bytes(problem.k)};
  operands.packed_rhs = {whole(weights)->data, packed_bytes(whole(weights))};
  operands.out = {y.first, y.bytes(problem.n)};
  check(tw_matmul_run_with(&plan, &operands, &routing, params->ith, {workspace.data(), workspace.size()}), weights);
}

// Each matrix of the weights serves as many matrices of x, along each of two axes.
void mul_mat(const ggml_compute_params *params, const ggml_tensor *y) {
  const ggml_tensor *weights = y->src[0], *x = y->src[1];
  if (ggml_nrows(weights) == weights->ne[1] && ggml_is_contiguous(x))
    return multiply(params, weights, Rows(x), Rows(y), [](int64_t) { return 0; });
  for (int64_t i3 = 0; i3 < x->ne[3]; i3++)
    for (int64_t i2 = 0; i2 < x->ne[2]; i2++) {
      const int64_t matrix = i3 * weights->ne[3] / x->ne[3] * weights->ne[2] + i2 * weights->ne[2] / x->ne[2];
      multiply(params, weights, Rows(x, 1, 0, i2, i3), Rows(y, 1, 0, i2, i3), [=](int64_t) { return matrix; });
    }
}

// Each token has some slots, and each slot names an expert. Its slots may share their rows of x.
void mul_mat_id(const ggml_compute_params *params, const ggml_tensor *y) {
  const ggml_tensor *weights = y->src[0], *x = y->src[1], *ids = y->src[2];
  const int64_t slots = ids->ne[0], rows = slots * ids->ne[1];
  const auto id = [=](int64_t row) {
    return *reinterpret_cast<const int32_t *>(Rows(ids, 1, row / slots).first + row % slots * ids->nb[0]);
  };
  // A slot that names -1 gets zeros. Any expert will do until then.
  const auto expert = [=](int64_t row) { return std::max(id(row), 0); };
  if (x->ne[1] == 1) {
    multiply(params, weights, Rows(x, 2), Rows(y), expert);
  } else if (x->ne[1] == slots && ggml_is_contiguous(x)) {
    multiply(params, weights, Rows(x), Rows(y), expert);
  } else {
    for (int64_t slot = 0; slot < slots; slot++)
      multiply(params, weights, Rows(x, 2, slot % x->ne[1]), Rows(y, 2, slot),
               [=](int64_t token) { return expert(token * slots + slot); });
  }
  bool has_waited = false;
  for (int64_t row = 0; row < rows; row++) {
    if (id(row) >= 0) continue;
    if (!std::exchange(has_waited, true)) barrier(params->threadpool);
    if (params->ith == 0) std::memset(Rows(y, 1, row).first, 0, y->nb[1]);
  }
}

struct Products : ggml::cpu::extra_buffer_type, ggml::cpu::tensor_traits {
  // A view of the weights must be some of the matrices that the whole tensor can be cut into.
  bool supports_op(ggml_backend_dev_t, const ggml_tensor *y) override {
    if (!get_tensor_traits(y)) return false;
    const ggml_tensor *weights = y->src[0], *x = y->src[1];
    tw_matmul_problem_t problem;
    return describe(weights, problem) && !ggml_is_empty(weights) && ggml_is_contiguous(weights) &&
           weights->ne[0] == whole(weights)->ne[0] && ggml_nrows(whole(weights)) % weights->ne[1] == 0 &&
           weights->view_offs % matrix_bytes(weights) == 0 && x->type == GGML_TYPE_F32 &&
           x->nb[0] == sizeof(float) && (!x->buffer || ggml_backend_buft_is_host(x->buffer->buft));
  }

  ggml::cpu::tensor_traits *get_tensor_traits(const ggml_tensor *y) override {
    if (y->op != GGML_OP_MUL_MAT && y->op != GGML_OP_MUL_MAT_ID) return nullptr;
    const ggml_backend_buffer *buffer = whole(y->src[0])->buffer;
    return buffer && buffer->buft == buffer_type() ? this : nullptr;
  }

  // Each thread keeps its own workspace.
  bool work_size(int, const ggml_tensor *, size_t &size) override {
    size = 0;
    return true;
  }

  bool compute_forward(ggml_compute_params *params, ggml_tensor *y) override {
    announce();
    if (!ggml_is_empty(y)) (y->op == GGML_OP_MUL_MAT ? mul_mat : mul_mat_id)(params, y);
    return true;
  }
};

}  // namespace

ggml::cpu::extra_buffer_type &products() {
  static Products products;
  return products;
}

}  // namespace tilewright
