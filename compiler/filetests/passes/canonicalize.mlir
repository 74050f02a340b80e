// Sizes fold through the ops that hand them on, and what is unused or repeated goes.
// RUN: --canonicalize --cse

func.func @sizes(%a: tensor<?x4xf32>) -> (tensor<?x?xf32>, tensor<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %two = arith.constant 2.0 : f32
  %filled = linalg.fill ins(%two : f32) outs(%a : tensor<?x4xf32>) -> tensor<?x4xf32>
  %rows = tensor.dim %filled, %c0 : tensor<?x4xf32>
  %columns = tensor.dim %filled, %c1 : tensor<?x4xf32>
  %area = affine.apply affine_map<(i)[j] -> (i * j + 2)>(%rows)[%columns]
  %half = affine.apply affine_map<(i) -> (i floordiv 2)>(%area)
  %0 = tensor.empty(%half, %rows) : tensor<?x?xf32>
  %1 = tensor.empty(%half, %rows) : tensor<?x?xf32>
  return %0, %1 : tensor<?x?xf32>, tensor<?x?xf32>
}

func.func @only_a_whole_slice_goes(%a: tensor<4x6xi8>) -> (tensor<4x6xi8>, tensor<2x3xi8>) {
  %0 = tensor.extract_slice %a[0, 0] [4, 6] [1, 1] : tensor<4x6xi8> to tensor<4x6xi8>
  %1 = tensor.extract_slice %0[1, 0] [2, 3] [1, 2] : tensor<4x6xi8> to tensor<2x3xi8>
  return %0, %1 : tensor<4x6xi8>, tensor<2x3xi8>
}
