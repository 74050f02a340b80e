// Contractions with constants and epilogues, in every kind of dispatch that they can become.
#all = affine_map<(m, n) -> (m, n)>
#column = affine_map<(m, n) -> (n)>
!x = tensor<?x3xf32>
!y = tensor<?x2xf32>
!sums = tensor<?x?xi32>
!batch = tensor<3x?x5xf32>

func.func @f(%x: !x, %v: tensor<2xf32>, %bytes: tensor<?x?xi8>, %nibbles: tensor<?x?xi4>,
             %start: !sums, %terms: tensor<?xi32>, %halves: tensor<3x?x7xf16>,
             %more: tensor<3x7x5xf16>, %batch: !batch, %doubles: tensor<?x?xf64>,
             %row: tensor<?xf32>)
    -> (!y, !y, tensor<3xf32>, !sums, !sums, !batch, tensor<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %six = arith.constant 6.0 : f32
  %rows = tensor.dim %x, %c0 : !x
  %empty = tensor.empty(%rows) : !y
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !y) -> !y

  // Weights that are worked out from constants, and so in the setup.
  %stored = arith.constant dense<[[1, -2, 3], [-4, 5, 7]]> : tensor<2x3xi8>
  %tenth = arith.constant dense<0.1> : tensor<2x3xf32>
  %widened = arith.sitofp %stored : tensor<2x3xi8> to tensor<2x3xf32>
  %weights = arith.mulf %widened, %tenth : tensor<2x3xf32>
  %factors = arith.constant dense<[30.0, -0.7]> : tensor<2xf32>
  %product = linalg.matmul_transpose_b ins(%x, %weights : !x, tensor<2x3xf32>)
      outs(%zeros : !y) -> !y
  %clamped = linalg.generic
      {indexing_maps = [#all, #column, #column, #all], iterator_types = ["parallel", "parallel"]}
      ins(%product, %factors, %v : !y, tensor<2xf32>, tensor<2xf32>) outs(%empty : !y) {
  ^bb0(%sum: f32, %factor: f32, %term: f32, %old: f32):
    %0 = arith.mulf %sum, %factor : f32
    %1 = arith.addf %term, %0 : f32
    %2 = arith.maximumf %1, %zero : f32
    %3 = arith.minimumf %2, %six : f32
    linalg.yield %3 : f32
  } -> !y

  // A slice as the LHS, and a result that the next matmul adds to.
  %square = arith.constant dense<[[0.3, -1.1], [2.7, 0.9]]> : tensor<2x2xf32>
  %part = tensor.extract_slice %x[0, 1] [%rows, 2] [1, 1] : !x to !y
  %first = linalg.matmul ins(%part, %square : !y, tensor<2x2xf32>) outs(%clamped : !y) -> !y
  %second = linalg.matmul ins(%clamped, %square : !y, tensor<2x2xf32>) outs(%first : !y) -> !y

  %ones = arith.constant dense<1.0> : tensor<3xf32>
  %vector = linalg.vecmat ins(%row, %x : tensor<?xf32>, !x)
      outs(%ones : tensor<3xf32>) -> tensor<3xf32>

  %exact = linalg.matmul_transpose_a ins(%bytes, %bytes : tensor<?x?xi8>, tensor<?x?xi8>)
      outs(%start : !sums) -> !sums
  %repeated = linalg.broadcast ins(%terms : tensor<?xi32>) outs(%start : !sums) dimensions = [1]
  %biased = arith.addi %exact, %repeated : !sums
  %small = linalg.matmul ins(%bytes, %nibbles : tensor<?x?xi8>, tensor<?x?xi4>)
      outs(%start : !sums) -> !sums

  %batched = linalg.batch_matmul ins(%halves, %more : tensor<3x?x7xf16>, tensor<3x7x5xf16>)
      outs(%batch : !batch) -> !batch
  %slow = linalg.matmul ins(%doubles, %doubles : tensor<?x?xf64>, tensor<?x?xf64>)
      outs(%doubles : tensor<?x?xf64>) -> tensor<?x?xf64>
  return %clamped, %second, %vector, %biased, %small, %batched, %slow
      : !y, !y, tensor<3xf32>, !sums, !sums, !batch, tensor<?x?xf64>
}
