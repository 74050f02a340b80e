// Two layers with a ReLU between them, whose weights are constants.
//
//   tilewright run examples/mlp.mlir --input '2x3xf32=1 2 3 -1 0 1'
#all = affine_map<(m, n) -> (m, n)>
#column = affine_map<(m, n) -> (n)>
!hidden = tensor<?x4xf32>
!result = tensor<?x2xf32>

func.func @mlp(%x: tensor<?x3xf32>) -> !result {
  %w1 = arith.constant dense<[[1.0, 0.0, -1.0], [0.5, 0.5, 0.5], [-2.0, 1.0, 0.0], [0.0, 0.0, 2.0]]>
      : tensor<4x3xf32>
  %b1 = arith.constant dense<[1.0, 0.0, -1.0, 0.5]> : tensor<4xf32>
  %w2 = arith.constant dense<[[1.0, 1.0, 1.0, 1.0], [4.0, -2.0, 3.0, 0.0]]> : tensor<2x4xf32>
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x3xf32>

  %0 = tensor.empty(%rows) : !hidden
  %1 = linalg.fill ins(%zero : f32) outs(%0 : !hidden) -> !hidden
  %2 = linalg.matmul_transpose_b ins(%x, %w1 : tensor<?x3xf32>, tensor<4x3xf32>)
      outs(%1 : !hidden) -> !hidden
  %hidden = linalg.generic
      {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%2, %b1 : !hidden, tensor<4xf32>) outs(%0 : !hidden) {
  ^bb0(%sum: f32, %bias: f32, %out: f32):
    %biased = arith.addf %sum, %bias : f32
    %relu = arith.maximumf %biased, %zero : f32
    linalg.yield %relu : f32
  } -> !hidden

  %3 = tensor.empty(%rows) : !result
  %4 = linalg.fill ins(%zero : f32) outs(%3 : !result) -> !result
  %y = linalg.matmul_transpose_b ins(%hidden, %w2 : !hidden, tensor<2x4xf32>)
      outs(%4 : !result) -> !result
  return %y : !result
}
