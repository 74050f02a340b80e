// A pass must not make a type that could not be read back.
// RUN: --tilewright-flatten-contractions

!x = tensor<2x4611686018427387904x5xf32>
!y = tensor<2x4611686018427387904x4xf32>
func.func @f(%x: !x, %w: tensor<4x5xf32>, %y: !y) -> !y {
  %0 = linalg.contract
      indexing_maps = [affine_map<(b, s, n, k) -> (b, s, k)>, affine_map<(b, s, n, k) -> (n, k)>, affine_map<(b, s, n, k) -> (b, s, n)>]
      ins(%x, %w : !x, tensor<4x5xf32>) outs(%y : !y) -> !y
  return %0 : !y
}
