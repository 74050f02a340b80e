// Contractions that an encoding cannot describe become matmuls.
// RUN: --tilewright-flatten-contractions

// Two loops of M that lie together need no copy.
func.func @sequence(%x: tensor<2x?x5xf32>, %w: tensor<4x5xf32>, %y: tensor<2x?x4xf32>) -> tensor<2x?x4xf32> {
  %0 = linalg.contract
      indexing_maps = [affine_map<(b, s, n, k) -> (b, s, k)>, affine_map<(b, s, n, k) -> (n, k)>, affine_map<(b, s, n, k) -> (b, s, n)>]
      ins(%x, %w : tensor<2x?x5xf32>, tensor<4x5xf32>) outs(%y : tensor<2x?x4xf32>) -> tensor<2x?x4xf32>
  return %0 : tensor<2x?x4xf32>
}

// The batch has to come first.
func.func @heads(%q: tensor<3x2x5xi8>, %k: tensor<2x5xi8>, %s: tensor<3x2xi32>) -> tensor<3x2xi32> {
  %0 = linalg.contract
      indexing_maps = [affine_map<(h, m, k) -> (m, h, k)>, affine_map<(h, m, k) -> (h, k)>, affine_map<(h, m, k) -> (m, h)>]
      {cast = #linalg.type_fn<cast_unsigned>}
      ins(%q, %k : tensor<3x2x5xi8>, tensor<2x5xi8>) outs(%s : tensor<3x2xi32>) -> tensor<3x2xi32>
  return %0 : tensor<3x2xi32>
}

func.func @dot(%a: tensor<?xf32>, %b: tensor<?xf32>) -> tensor<f32> {
  %0 = stablehlo.dot %a, %b : (tensor<?xf32>, tensor<?xf32>) -> tensor<f32>
  return %0 : tensor<f32>
}
