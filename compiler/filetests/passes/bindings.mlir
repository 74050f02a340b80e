// A binding takes the layout of its encoding, and so do the loads and stores that reach it.
// RUN: --iree-codegen-cpu-materialize-encoding --cse

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
!rhs = tensor<?x20xi8, #iree_encoding.encoding<operand_index = 1, element_types = [i8, i8, i32], user_indexing_maps = #maps>>
#dot = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "aarch64-linux", cpu_features = "+dotprod"}>
func.func @unpack_weights() attributes {hal.executable.target = #dot} {
  %k = hal.interface.constant.load[0] : index
  %packed = hal.interface.binding.subspan set(0) binding(0) type(storage_buffer) offset(%k) flags(ReadOnly) : !flow.dispatch.tensor<readonly:!rhs>{%k}
  %flat = hal.interface.binding.subspan set(0) binding(1) type(storage_buffer) : !flow.dispatch.tensor<writeonly:tensor<?x20xi8>>{%k}
  %0 = flow.dispatch.tensor.load %packed, offsets = [0, 0], sizes = [%k, 20], strides = [1, 1] : !flow.dispatch.tensor<readonly:!rhs>{%k} -> !rhs
  %1 = iree_encoding.unset_encoding %0 : !rhs -> tensor<?x20xi8>
  flow.dispatch.tensor.store %1, %flat, offsets = [0, 0], sizes = [%k, 20], strides = [1, 1] : tensor<?x20xi8> -> !flow.dispatch.tensor<writeonly:tensor<?x20xi8>>{%k}
  return
}
