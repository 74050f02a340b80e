// The feed-forward block of MiniLM, with ReLU between its layers. Whoever uses this file appends
// the four resources.
#all = affine_map<(m, n) -> (m, n)>
#column = affine_map<(m, n) -> (n)>
!narrow = tensor<?x384xf32>
!wide = tensor<?x1536xf32>

func.func @mlp(%x: !narrow) -> !narrow {
  %w1 = arith.constant dense_resource<w1> : tensor<1536x384xf32>
  %b1 = arith.constant dense_resource<b1> : tensor<1536xf32>
  %w2 = arith.constant dense_resource<w2> : tensor<384x1536xf32>
  %b2 = arith.constant dense_resource<b2> : tensor<384xf32>
  %zero = arith.constant 0.0 : f32
  %c0 = arith.constant 0 : index
  %tokens = tensor.dim %x, %c0 : !narrow

  %wide = tensor.empty(%tokens) : !wide
  %zeros1 = linalg.fill ins(%zero : f32) outs(%wide : !wide) -> !wide
  %sums1 = linalg.matmul_transpose_b ins(%x, %w1 : !narrow, tensor<1536x384xf32>)
      outs(%zeros1 : !wide) -> !wide
  %hidden = linalg.generic
      {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sums1, %b1 : !wide, tensor<1536xf32>) outs(%wide : !wide) {
  ^bb0(%sum: f32, %bias: f32, %out: f32):
    %biased = arith.addf %sum, %bias : f32
    %relu = arith.maximumf %biased, %zero : f32
    linalg.yield %relu : f32
  } -> !wide

  %narrow = tensor.empty(%tokens) : !narrow
  %zeros2 = linalg.fill ins(%zero : f32) outs(%narrow : !narrow) -> !narrow
  %sums2 = linalg.matmul_transpose_b ins(%hidden, %w2 : !wide, tensor<384x1536xf32>)
      outs(%zeros2 : !narrow) -> !narrow
  %y = linalg.generic
      {indexing_maps = [#all, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%sums2, %b2 : !narrow, tensor<384xf32>) outs(%narrow : !narrow) {
  ^bb0(%sum: f32, %bias: f32, %out: f32):
    %biased = arith.addf %sum, %bias : f32
    linalg.yield %biased : f32
  } -> !narrow
  return %y : !narrow
}
