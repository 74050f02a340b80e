// What the parts of the plug-in share.
#pragma once

#include <tilewright.h>
#include <traits.h>

namespace tilewright {

// These are set as the plug-in is loaded.
inline tw_matmul_cpu_t cpu;
inline void (*barrier)(ggml_threadpool *);

// The kind of buffer that holds packed weights.
ggml_backend_buffer_type_t buffer_type();

// What multiplies by the weights in such a buffer.
ggml::cpu::extra_buffer_type &products();

// A problem with all the rows of a tensor as its weights, unless they are of a type that we lack.
bool describe(const ggml_tensor *weights, tw_matmul_problem_t &problem);

// The size of such a tensor once it is packed.
size_t packed_bytes(const ggml_tensor *weights);

// Prints which tensors have been packed, the first time that it is called.
void announce();

// ggml has no way for an op or a write to fail, so this ends the program unless all went well.
inline void check(tw_status_t status, const ggml_tensor *weights) {
  if (status != TW_STATUS_OK) GGML_ABORT("tilewright: %s: %s", weights->name, tw_status_message(status));
}

}  // namespace tilewright
