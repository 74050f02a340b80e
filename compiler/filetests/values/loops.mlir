// Scalar code in loops, and sums of products.

!matrix = tensor<2x3xf32>
#matrix = dense<[[1.0, -2.0, 3.0], [-4.0, 5.0, 6.0]]> : !matrix
#both = affine_map<(i, j) -> (i, j)>
#row = affine_map<(i, j) -> (i)>

// max(matrix + bias, 0), with the bias in a row of its own.
func.func @bias_and_relu() -> !matrix {
  %a = arith.constant #matrix
  %bias = arith.constant dense<[[10.0, 1.0, -4.0]]> : tensor<1x3xf32>
  %zero = arith.constant 0.0 : f32
  %0 = linalg.generic {indexing_maps = [#both, affine_map<(i, j) -> (0, j)>, #both], iterator_types = ["parallel", "parallel"]}
      ins(%a, %bias : !matrix, tensor<1x3xf32>) outs(%a : !matrix) {
  ^bb0(%x: f32, %y: f32, %unused: f32):
    %sum = arith.addf %x, %y fastmath<nnan, ninf> : f32
    %is_positive = arith.cmpf ugt, %sum, %zero : f32
    %relu = arith.select %is_positive, %sum, %zero : f32
    linalg.yield %relu : f32
  } -> !matrix
  return %0 : !matrix
}

// The least element of each row, and its column.
func.func @two_reductions() -> (tensor<2xf32>, tensor<2xi32>) {
  %a = arith.constant #matrix
  %infinity = arith.constant dense<0x7F800000> : tensor<2xf32>
  %none = arith.constant dense<-1> : tensor<2xi32>
  %0:2 = linalg.generic {indexing_maps = [#both, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%a : !matrix) outs(%infinity, %none : tensor<2xf32>, tensor<2xi32>) {
  ^bb0(%x: f32, %least: f32, %place: i32):
    %j = linalg.index 1 : index
    %column = arith.index_cast %j : index to i32
    %is_less = arith.cmpf olt, %x, %least : f32
    %new_least = arith.minimumf %x, %least : f32
    %new_place = arith.select %is_less, %column, %place : i32
    linalg.yield %new_least, %new_place : f32, i32
  } -> (tensor<2xf32>, tensor<2xi32>)
  return %0#0, %0#1 : tensor<2xf32>, tensor<2xi32>
}

// Columns 2 and 0 of the second row, times its first element.
func.func @look_up() -> tensor<2xf32> {
  %a = arith.constant #matrix
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %scale = tensor.extract %a[%c1, %c0] : !matrix
  %columns = arith.constant dense<[2, 0]> : tensor<2xindex>
  %0 = tensor.empty() : tensor<2xf32>
  %1 = linalg.map ins(%columns : tensor<2xindex>) outs(%0 : tensor<2xf32>) (%j: index) {
    %x = tensor.extract %a[%c1, %j] : !matrix
    %scaled = arith.mulf %x, %scale : f32
    linalg.yield %scaled : f32
  }
  return %1 : tensor<2xf32>
}

func.func @on_whole_tensors() -> (!matrix, tensor<2x3xi1>, tensor<2x3xi8>) {
  %a = arith.constant #matrix
  %0 = linalg.map { math.absf } ins(%a : !matrix) outs(%a : !matrix)
  %1 = arith.cmpf oeq, %a, %0 : !matrix
  %2 = arith.fptosi %a : !matrix to tensor<2x3xi8>
  return %0, %1, %2 : !matrix, tensor<2x3xi1>, tensor<2x3xi8>
}

func.func @functions() -> (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) {
  %x = arith.constant dense<0.25> : tensor<f32>
  %0 = math.exp %x : tensor<f32>
  %1 = math.log %x : tensor<f32>
  %2 = math.erf %x : tensor<f32>
  %3 = math.tanh %x : tensor<f32>
  %4 = math.rsqrt %x : tensor<f32>
  return %0, %1, %2, %3, %4 : tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>
}

func.func @products() -> (tensor<2xf32>, tensor<3xf32>, tensor<2x2xf32>, tensor<2xf32>) {
  %a = arith.constant #matrix
  %two = arith.constant dense<[1.0, 10.0]> : tensor<2xf32>
  %three = arith.constant dense<[1.0, 10.0, 100.0]> : tensor<3xf32>
  %zeros = arith.constant dense<0.0> : tensor<2x2xf32>
  %0 = linalg.matvec ins(%a, %three : !matrix, tensor<3xf32>) outs(%two : tensor<2xf32>) -> tensor<2xf32>
  %1 = linalg.vecmat ins(%two, %a : tensor<2xf32>, !matrix) outs(%three : tensor<3xf32>) -> tensor<3xf32>
  %2 = linalg.matmul
      indexing_maps = [affine_map<(m, n, k) -> (k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>]
      ins(%three, %a : tensor<3xf32>, !matrix) outs(%zeros : tensor<2x2xf32>) -> tensor<2x2xf32>
  %3 = stablehlo.dot %a, %three : (!matrix, tensor<3xf32>) -> tensor<2xf32>
  return %0, %1, %2, %3 : tensor<2xf32>, tensor<3xf32>, tensor<2x2xf32>, tensor<2xf32>
}
