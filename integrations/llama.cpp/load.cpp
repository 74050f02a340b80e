// Checks the ggml that loads the plug-in, and adds our kind of buffer to its CPU back end.

#include <dlfcn.h>

#include <algorithm>
#include <cstdio>
#include <string>

#include "plugin.h"

namespace tilewright {
namespace {

// ggml's structs and numbers change without notice, so only the same source is safe.
bool is_as_built(ggml_backend_reg_t backend) {
  const std::string built_for = GGML_COMMIT_BUILT_FOR, given = ggml_commit();
  const std::string commit = given.substr(0, given.find("-dirty"));
  const bool may_be_same = built_for.empty() || commit == "unknown" || built_for.rfind(commit, 0) == 0;
  return may_be_same && std::string(ggml_version()) == GGML_VERSION_BUILT_FOR &&
         backend->api_version == GGML_BACKEND_API_VERSION &&
         std::string(ggml_op_name(GGML_OP_MUL_MAT_ID)) == "MUL_MAT_ID";
}

// Elsewhere our kernels are portable ones, and ggml's are faster. The bits are numbered as in IREE.
bool has_fast_kernels() {
#if defined(__x86_64__)
  const uint64_t needed = 1 << 11 | 1 << 14 | 1 << 15;  // FMA, F16C and AVX2
#elif defined(__aarch64__)
  const uint64_t needed = 1 << 12;  // dotprod
#else
  const uint64_t needed = 1;  // RISC-V's vectors
#endif
  return tw_matmul_cpu_detect(&cpu) == TW_STATUS_OK && (cpu.cpu_data[0] & needed) == needed;
}

// The CPU back end may have been loaded as a plug-in too, whose symbols no other library sees.
template <typename Function>
bool find(ggml_backend_reg_t backend, const char *name, Function *&function) {
  Dl_info place;
  if (!dladdr(backend, &place)) return false;
  function = reinterpret_cast<Function *>(dlsym(dlopen(place.dli_fname, RTLD_LAZY | RTLD_NOLOAD), name));
  return function;
}

// Says why not, unless it succeeds.
std::string install() {
  ggml_backend_reg_t backend = ggml_backend_reg_by_name("CPU");
  decltype(ggml_backend_cpu_get_extra_buffer_types) *extra_types;
  if (!backend) return "ggml has no CPU back end yet";
  if (!is_as_built(backend))
    return std::string("it was built for ggml " GGML_VERSION_BUILT_FOR " " GGML_COMMIT_BUILT_FOR ", but this is ") +
           ggml_version() + " " + ggml_commit() + ": build it again, from this program's source";
  if (!find(backend, "_Z39ggml_backend_cpu_get_extra_buffer_typesv", extra_types) ||
      !find(backend, "ggml_barrier", barrier))
    return "ggml's CPU back end hides the functions that it needs";
  if (!has_fast_kernels()) return "it would be no faster on this CPU";
  // A tensor goes to the first that takes it.
  auto &types = extra_types();
  if (std::count(types.begin(), types.end(), buffer_type()) == 0) types.insert(types.begin(), buffer_type());
  return "";
}

}  // namespace
}  // namespace tilewright

// A back end with no device of its own, which only keeps this library loaded.
extern "C" __attribute__((visibility("default"))) ggml_backend_reg_t ggml_backend_init() {
  if (const std::string why = tilewright::install(); !why.empty()) {
    std::fprintf(stderr, "tilewright: the plug-in is not used: %s\n", why.c_str());
    return nullptr;
  }
  static ggml_backend_reg backend = {};
  backend.api_version = GGML_BACKEND_API_VERSION;
  backend.iface.get_name = [](ggml_backend_reg_t) { return "tilewright"; };
  backend.iface.get_device_count = [](ggml_backend_reg_t) -> size_t { return 0; };
  return &backend;
}
