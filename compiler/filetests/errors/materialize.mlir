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
