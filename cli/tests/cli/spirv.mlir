#ij = affine_map<(i, j) -> (i, j)>

// relu(x · wᵀ + b), with more elements than three workgroups have threads.
func.func @layer(%x: tensor<13x21xf32>, %w: tensor<37x21xf32>, %b: tensor<37xf32>) -> tensor<13x37xf32> {
  %empty = tensor.empty() : tensor<13x37xf32>
  %bias = linalg.broadcast ins(%b : tensor<37xf32>) outs(%empty : tensor<13x37xf32>) dimensions = [0]
  %sum = linalg.matmul_transpose_b ins(%x, %w : tensor<13x21xf32>, tensor<37x21xf32>)
                                   outs(%bias : tensor<13x37xf32>) -> tensor<13x37xf32>
  %zero = arith.constant dense<0.0> : tensor<13x37xf32>
  %y = arith.maximumf %sum, %zero : tensor<13x37xf32>
  return %y : tensor<13x37xf32>
}

// Integers wrap. The operands are reshaped and transposed, and the result is used twice.
func.func @batch(%a: tensor<6x5xi32>, %b: tensor<4x2x5xi32>) -> (tensor<2x3x4xi32>, tensor<24xi32>) {
  %lhs = tensor.expand_shape %a [[0, 1], [2]] output_shape [2, 3, 5] : tensor<6x5xi32> into tensor<2x3x5xi32>
  %room = tensor.empty() : tensor<2x5x4xi32>
  %rhs = linalg.transpose ins(%b : tensor<4x2x5xi32>) outs(%room : tensor<2x5x4xi32>) permutation = [1, 2, 0]
  %seven = arith.constant 7 : i32
  %empty = tensor.empty() : tensor<2x3x4xi32>
  %start = linalg.fill ins(%seven : i32) outs(%empty : tensor<2x3x4xi32>) -> tensor<2x3x4xi32>
  %sum = linalg.batch_matmul ins(%lhs, %rhs : tensor<2x3x5xi32>, tensor<2x5x4xi32>)
                             outs(%start : tensor<2x3x4xi32>) -> tensor<2x3x4xi32>
  %flat = tensor.collapse_shape %sum [[0, 1, 2]] : tensor<2x3x4xi32> into tensor<24xi32>
  return %sum, %flat : tensor<2x3x4xi32>, tensor<24xi32>
}

// Rows of a table, chosen by the arguments, times constant weights.
func.func @look_up(%tokens: tensor<9xi32>) -> tensor<9xf32> {
  %table = arith.constant dense<[[1.0, 2.0], [-3.0, 0.5], [8.0, -6.0]]> : tensor<3x2xf32>
  %weights = arith.constant dense<[4.0, -0.25]> : tensor<2xf32>
  %three = arith.constant 3 : i32
  %room = tensor.empty() : tensor<9x2xf32>
  %rows = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i)>, #ij], iterator_types = ["parallel", "parallel"]}
      ins(%tokens : tensor<9xi32>) outs(%room : tensor<9x2xf32>) {
  ^bb0(%token: i32, %unused: f32):
    %wrapped = arith.remui %token, %three : i32
    %row = arith.index_cast %wrapped : i32 to index
    %column = linalg.index 1 : index
    %entry = tensor.extract %table[%row, %column] : tensor<3x2xf32>
    linalg.yield %entry : f32
  } -> tensor<9x2xf32>
  %c1 = arith.constant 1 : index
  %offset = tensor.extract %table[%c1, %c1] : tensor<3x2xf32>
  %empty = tensor.empty() : tensor<9xf32>
  %start = linalg.fill ins(%offset : f32) outs(%empty : tensor<9xf32>) -> tensor<9xf32>
  %sum = linalg.matvec ins(%rows, %weights : tensor<9x2xf32>, tensor<2xf32>) outs(%start : tensor<9xf32>) -> tensor<9xf32>
  return %sum : tensor<9xf32>
}

// Two loops are summed over, in an order that shows in the result.
func.func @reduce(%a: tensor<3x4xi32>, %start: tensor<i32>) -> tensor<i32> {
  %hash = linalg.generic {indexing_maps = [#ij, affine_map<(i, j) -> ()>], iterator_types = ["reduction", "reduction"]}
      ins(%a : tensor<3x4xi32>) outs(%start : tensor<i32>) {
  ^bb0(%element: i32, %sum: i32):
    %factor = arith.constant 31 : i32
    %scaled = arith.muli %sum, %factor : i32
    %next = arith.addi %scaled, %element : i32
    linalg.yield %next : i32
  } -> tensor<i32>
  return %hash : tensor<i32>
}

// A sum of no terms, and a result of no elements.
func.func @nothing(%a: tensor<2x0xf32>, %b: tensor<0x3xf32>, %c: tensor<2x3xf32>) -> (tensor<2x3xf32>, tensor<2x0xf32>) {
  %sum = linalg.matmul ins(%a, %b : tensor<2x0xf32>, tensor<0x3xf32>) outs(%c : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %sum, %a : tensor<2x3xf32>, tensor<2x0xf32>
}

// 3 × 2 workgroups of 4 × 3 threads.
func.func @exported(%a: tensor<11x7xf32>, %b: tensor<7x10xf32>, %c: tensor<11x10xf32>) -> tensor<11x10xf32>
    attributes {iree.executable.export,
                iree.executable.workload = dense<[10, 5, 1]> : tensor<3xi32>,
                iree.executable.workgroup_size = dense<[4, 3, 1]> : tensor<3xi32>} {
  %sum = linalg.matmul ins(%a, %b : tensor<11x7xf32>, tensor<7x10xf32>) outs(%c : tensor<11x10xf32>) -> tensor<11x10xf32>
  return %sum : tensor<11x10xf32>
}
