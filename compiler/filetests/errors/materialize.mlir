// What cannot be given a layout.
// RUN: --iree-codegen-cpu-materialize-encoding

!lhs = tensor<2x2xf32, #iree_encoding.encoding<operand_index = 0, element_types = [f32, f32, f32], user_indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]>>
#avx2 = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>
func.func @f(%a: tensor<2x2xf32>) attributes {hal.executable.target = #avx2} {
  %0 = iree_encoding.set_encoding %a : tensor<2x2xf32> -> !lhs
  %1 = linalg.matmul ins(%0, %0 : !lhs, !lhs) outs(%0 : !lhs) -> !lhs
  return
}
// -----
!lhs = tensor<2x2xf32, #iree_encoding.encoding<operand_index = 0, element_types = [f32, f32, f32], user_indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]>>
#avx2 = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>
func.func @f(%a: !lhs) attributes {hal.executable.target = #avx2} {
  %0 = iree_encoding.unset_encoding %a : !lhs -> tensor<2x2xf32>
  return
}
// -----
#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
!rhs = tensor<?x20xi8, #iree_encoding.encoding<operand_index = 1, element_types = [i8, i8, i32], user_indexing_maps = #maps>>
#dot = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "aarch64-linux", cpu_features = "+dotprod"}>
func.func @f(%k: index, %fewer: index) attributes {hal.executable.target = #dot} {
  %packed = hal.interface.binding.subspan set(0) binding(0) : !flow.dispatch.tensor<readonly:!rhs>{%k}
  %0 = flow.dispatch.tensor.load %packed, offsets = [0, 0], sizes = [%fewer, 20], strides = [1, 1] : !flow.dispatch.tensor<readonly:!rhs>{%k} -> !rhs
  return
}
