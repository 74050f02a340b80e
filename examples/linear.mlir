// A linear layer, y = x·Wᵀ + b. The weights have a row for each output, as PyTorch stores them.
func.func @linear(%x: tensor<?x?xf32>, %weight: tensor<?x?xf32>, %bias: tensor<?xf32>)
    -> tensor<?x?xf32> {
  %c0 = arith.constant 0 : index
  %tokens = tensor.dim %x, %c0 : tensor<?x?xf32>
  %outputs = tensor.dim %weight, %c0 : tensor<?x?xf32>
  %empty = tensor.empty(%tokens, %outputs) : tensor<?x?xf32>
  %start = linalg.broadcast ins(%bias : tensor<?xf32>) outs(%empty : tensor<?x?xf32>)
      dimensions = [0]
  %y = linalg.matmul_transpose_b ins(%x, %weight : tensor<?x?xf32>, tensor<?x?xf32>)
      outs(%start : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %y : tensor<?x?xf32>
}
