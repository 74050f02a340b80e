// A reciprocal would leave infinity in the padding, so only the square works on the packed tensor.
// The devices agree on a target, so that is used.
// RUN: --iree-global-opt-materialize-homogeneous-encodings

#all = affine_map<(i, j) -> (i, j)>
#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
!lhs = tensor<3x5xf32, #iree_encoding.encoding<operand_index = 0, element_types = [f32, f32, f32], user_indexing_maps = #maps>>
#neon = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "aarch64-linux"}>
module attributes {hal.device.targets = [#hal.device.target<"local", [#neon]> : !hal.device]} {
  func.func @f(%a: tensor<3x5xf32>) -> tensor<3x5xf32> {
    %0 = iree_encoding.set_encoding %a : tensor<3x5xf32> -> !lhs
    %1 = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]} outs(%0 : !lhs) {
    ^bb0(%x: f32):
      %square = arith.mulf %x, %x : f32
      linalg.yield %square : f32
    } -> !lhs
    %2 = linalg.generic {indexing_maps = [#all], iterator_types = ["parallel", "parallel"]} outs(%1 : !lhs) {
    ^bb0(%x: f32):
      %one = arith.constant 1.0 : f32
      %reciprocal = arith.divf %one, %x : f32
      linalg.yield %reciprocal : f32
    } -> !lhs
    %3 = iree_encoding.unset_encoding %2 : !lhs -> tensor<3x5xf32>
    return %3 : tensor<3x5xf32>
  }
}
