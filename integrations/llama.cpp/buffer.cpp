// A kind of buffer that packs each tensor as it is written.

#include <atomic>
#include <cstdio>
#include <mutex>
#include <string>

#include "plugin.h"

namespace tilewright {
namespace {

// How many tensors of each type have been packed.
std::atomic<int> taken[GGML_TYPE_COUNT];

void pack(ggml_backend_buffer_t, ggml_tensor *weights, const void *blocks, size_t offset, size_t size) {
  tw_matmul_problem_t problem;
  if (!describe(weights, problem) || weights->view_src || offset != 0 || size != ggml_nbytes(weights))
    GGML_ABORT("tilewright: %s must be quantized weights, and be written whole", weights->name);
  check(tw_matmul_pack_gguf(&cpu, &problem, {blocks, size}, {weights->data, packed_bytes(weights)}), weights);
  taken[weights->type]++;
}

// The memory is ggml's own, but only our products can read it.
ggml_backend_buffer_t allocate(ggml_backend_buffer_type_t type, size_t size) {
  ggml_backend_buffer_t buffer = ggml_backend_buft_alloc_buffer(ggml_backend_cpu_buffer_type(), size);
  if (!buffer) return nullptr;
  ggml_backend_buffer_i packing = {};
  packing.free_buffer = buffer->iface.free_buffer;
  packing.get_base = buffer->iface.get_base;
  packing.clear = buffer->iface.clear;
  packing.set_tensor = pack;
  packing.get_tensor = [](ggml_backend_buffer_t, const ggml_tensor *weights, void *, size_t, size_t) {
    GGML_ABORT("tilewright: %s is packed, and cannot be read back", weights->name);
  };
  buffer->buft = type;
  buffer->iface = packing;
  return buffer;
}

}  // namespace

bool describe(const ggml_tensor *weights, tw_matmul_problem_t &problem) {
  problem = tw_matmul_row_major(TW_MATMUL_TYPE_F32F32F32, 0, ggml_nrows(weights), weights->ne[0]);
  return tw_quantization_of_gguf(weights->type, &problem.quantization) == TW_STATUS_OK;
}

size_t packed_bytes(const ggml_tensor *weights) {
  tw_matmul_problem_t problem;
  size_t bytes = 0;
  if (describe(weights, problem)) check(tw_matmul_packed_bytes(&cpu, &problem, &bytes), weights);
  return std::max(bytes, ggml_nbytes(weights));
}

ggml_backend_buffer_type_t buffer_type() {
  static ggml_backend_buffer_type type = [] {
    ggml_backend_buffer_type type = {};
    type.iface.get_name = [](ggml_backend_buffer_type_t) { return "tilewright"; };
    type.iface.alloc_buffer = allocate;
    type.iface.get_alignment = [](ggml_backend_buffer_type_t) -> size_t { return 64; };
    type.iface.get_alloc_size = [](ggml_backend_buffer_type_t, const ggml_tensor *it) { return packed_bytes(it); };
    type.device = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
    type.context = &products();
    return type;
  }();
  return &type;
}

void announce() {
  static std::once_flag once;
  std::call_once(once, [] {
    std::string list;
    for (int type = 0; type < GGML_TYPE_COUNT; type++) {
      if (taken[type] == 0) continue;
      list += (list.empty() ? "" : ", ") + std::to_string(taken[type]) + " " + ggml_type_name(ggml_type(type));
    }
    std::fprintf(stderr, "tilewright: took these tensors: %s\n", list.c_str());
  });
}

}  // namespace tilewright
