// Loads the plug-in as llama.cpp does, and compares its products with plain sums of ggml's dequantized weights.

#include <ggml-alloc.h>
#include <ggml-backend.h>

#include <cmath>
#include <cstdio>
#include <functional>
#include <random>
#include <string>
#include <vector>

namespace {

const int64_t K = 512, N = 150, MATRICES = 6;

ggml_backend_t backend;
ggml_backend_buffer_type_t ours;
std::mt19937 generator;

std::vector<float> normal(size_t count) {
  std::vector<float> numbers(count);
  for (float &number : numbers) number = std::normal_distribution<float>()(generator);
  return numbers;
}

ggml_context *new_context() { return ggml_init({1 << 20, nullptr, true}); }

// Makes an op of some weights, and of inputs of its own.
using Op = std::function<ggml_tensor *(ggml_context *, ggml_tensor *)>;

// The op's result, with weights of `type` in one kind of buffer. It is empty if that declines them.
std::vector<float> run(const Op &op, ggml_type type, ggml_backend_buffer_type_t kind, const void *data) {
  ggml_context *stored = new_context(), *computed = new_context();
  ggml_tensor *weights = ggml_new_tensor_3d(stored, type, K, N, MATRICES);
  ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors_from_buft(stored, kind);
  ggml_tensor *y = op(computed, weights);
  ggml_backend_buffer_t others = ggml_backend_alloc_ctx_tensors(computed, backend);
  std::vector<float> result;
  if (ggml_backend_supports_op(backend, y)) {
    ggml_backend_tensor_set(weights, data, 0, ggml_nbytes(weights));
    generator.seed(1);
    for (ggml_tensor *it = ggml_get_first_tensor(computed); it; it = ggml_get_next_tensor(computed, it)) {
      if (it->view_src) continue;
      std::vector<float> floats = normal(ggml_nelements(it));
      std::vector<int32_t> ids(floats.size());
      for (int32_t &id : ids) id = generator() % (MATRICES + 1) - 1;
      ggml_backend_tensor_set(it, it->type == GGML_TYPE_I32 ? (void *)ids.data() : floats.data(), 0, ggml_nbytes(it));
    }
    ggml_cgraph *graph = ggml_new_graph(computed);
    ggml_build_forward_expand(graph, y);
    GGML_ASSERT(ggml_backend_graph_compute(backend, graph) == GGML_STATUS_SUCCESS);
    result.resize(ggml_nelements(y));
    ggml_backend_tensor_get(y, result.data(), 0, ggml_nbytes(y));
  }
  for (auto it : {buffer, others}) ggml_backend_buffer_free(it);
  for (auto it : {stored, computed}) ggml_free(it);
  return result;
}

ggml_tensor *floats(ggml_context *c, int64_t ne1, int64_t ne2 = 1, int64_t ne3 = 1) {
  return ggml_new_tensor_4d(c, GGML_TYPE_F32, K, ne1, ne2, ne3);
}

// Four slots for each of nine tokens, which have so many rows each.
Op experts(int64_t rows) {
  return [=](ggml_context *c, ggml_tensor *w) {
    ggml_tensor *sorted = ggml_new_tensor_2d(c, GGML_TYPE_I32, MATRICES, 9);
    return ggml_mul_mat_id(c, w, floats(c, rows, 9), ggml_view_2d(c, sorted, 4, 9, sorted->nb[1], 0));
  };
}

const Op OPS[] = {
    [](auto c, auto w) { return ggml_mul_mat(c, ggml_reshape_2d(c, w, K, N * MATRICES), floats(c, 1)); },
    [](auto c, auto w) { return ggml_mul_mat(c, ggml_reshape_2d(c, w, K, N * MATRICES), floats(c, 7, 3)); },
    [](auto c, auto w) { return ggml_mul_mat(c, w, floats(c, 2, 2 * MATRICES, 2)); },
    [](auto c, auto w) { return ggml_mul_mat(c, w, ggml_permute(c, floats(c, MATRICES, 5), 0, 2, 1, 3)); },
    [](auto c, auto w) { return ggml_mul_mat(c, ggml_view_2d(c, w, K, N, w->nb[1], 2 * w->nb[2]), floats(c, 3)); },
    experts(1),
    experts(2),
    experts(4),
};

}  // namespace

int main() {
  ggml_backend_load_all();
  ggml_backend_dev_t device = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
  const auto function = [=](auto name) { return ggml_backend_reg_get_proc_address(ggml_backend_dev_backend_reg(device), name); };
  ours = *ggml_backend_dev_get_extra_bufts_t(function("ggml_backend_dev_get_extra_bufts"))(device);
  if (!ours || std::string(ggml_backend_buft_name(ours)) != "tilewright") return std::puts("not loaded") < 0;
  backend = ggml_backend_dev_init(device, nullptr);

  for (ggml_type type : {GGML_TYPE_Q4_0, GGML_TYPE_Q4_1, GGML_TYPE_Q5_0, GGML_TYPE_Q5_1, GGML_TYPE_Q8_0, GGML_TYPE_Q4_K,
                         GGML_TYPE_Q5_K, GGML_TYPE_Q6_K, GGML_TYPE_IQ4_NL, GGML_TYPE_IQ4_XS, GGML_TYPE_MXFP4, GGML_TYPE_Q3_K}) {
    std::vector<float> weights = normal(K * N * MATRICES);
    std::vector<char> blocks(ggml_row_size(type, weights.size()));
    ggml_quantize_chunk(type, weights.data(), blocks.data(), 0, N * MATRICES, K, nullptr);
    ggml_get_type_traits(type)->to_float(blocks.data(), weights.data(), weights.size());
    int taken = 0;
    for (const Op &op : OPS) {
      const auto expected = run(op, GGML_TYPE_F32, ggml_backend_dev_buffer_type(device), weights.data());
      ggml_backend_set_n_threads_t(function("ggml_backend_set_n_threads"))(backend, 1);
      const auto found = run(op, type, ours, blocks.data());
      if (found.empty()) continue;
      double error = 0, norm = 0;
      for (size_t i = 0; i < found.size(); i++) {
        error += std::pow(found[i] - expected[i], 2);
        norm += std::pow(expected[i], 2);
      }
      GGML_ASSERT(std::sqrt(error / norm) < 0.01);
      ggml_backend_set_n_threads_t(function("ggml_backend_set_n_threads"))(backend, 2);
      GGML_ASSERT(run(op, type, ours, blocks.data()) == found);
      taken++;
    }
    std::printf("%s %d\n", ggml_type_name(type), taken);
  }
}
