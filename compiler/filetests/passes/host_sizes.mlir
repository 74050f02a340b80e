// An RHS of 5 x N nibbles takes 8 x (N rounded up to 16) / 2 bytes, and a plain matrix just its own.
// RUN: --iree-stream-encode-host-tensors

#maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
#rhs = #iree_encoding.encoding<operand_index = 1, element_types = [i8, i4, i32], user_indexing_maps = #maps, round_dims_to = array<i64: 4, 16, 8>>
func.func @f(%w: tensor<5x?xi4>, %out: tensor<index>) -> (tensor<index>, tensor<index>) {
  %c1 = arith.constant 1 : index
  %n = tensor.dim %w, %c1 : tensor<5x?xi4>
  %encoded = stream.tensor.sizeof tensor<5x?xi4, #rhs>{%n} : index
  %plain = stream.tensor.sizeof tensor<5x3xf32> : index
  %0 = linalg.fill ins(%encoded : index) outs(%out : tensor<index>) -> tensor<index>
  %1 = linalg.fill ins(%plain : index) outs(%out : tensor<index>) -> tensor<index>
  return %0, %1 : tensor<index>, tensor<index>
}
