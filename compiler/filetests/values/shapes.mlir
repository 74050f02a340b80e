// The ops that move elements, each on the matrix [[1, 2, 3], [4, 5, 6]].

!matrix = tensor<2x3xi8>
#matrix = dense<[[1, 2, 3], [4, 5, 6]]> : !matrix

func.func @transpose() -> tensor<3x1x2xi8> {
  %a = arith.constant #matrix
  %0 = tensor.expand_shape %a [[0, 1], [2]] : !matrix into tensor<1x2x3xi8>
  %1 = tensor.empty() : tensor<3x1x2xi8>
  %2 = linalg.transpose ins(%0 : tensor<1x2x3xi8>) outs(%1 : tensor<3x1x2xi8>) permutation = [2, 0, 1]
  return %2 : tensor<3x1x2xi8>
}

func.func @reshape() -> tensor<?x2xi8> {
  %a = arith.constant #matrix
  %rows = arith.constant 3 : index
  %0 = tensor.cast %a : !matrix to tensor<?x3xi8>
  %1 = tensor.collapse_shape %0 [[0, 1]] : tensor<?x3xi8> into tensor<?xi8>
  %2 = tensor.expand_shape %1 [[0, 1]] output_shape [%rows, 2] : tensor<?xi8> into tensor<?x2xi8>
  return %2 : tensor<?x2xi8>
}

func.func @slices() -> (tensor<2xi8>, !matrix) {
  %a = arith.constant #matrix
  %ends = tensor.extract_slice %a[1, 0] [1, 2] [1, 2] : !matrix to tensor<2xi8>
  %0 = tensor.insert_slice %ends into %a[0, 1] [2, 1] [1, 1] : tensor<2xi8> into !matrix
  return %ends, %0 : tensor<2xi8>, !matrix
}

func.func @tiles_of_a_run_time_size() -> tensor<?x2x?xi8> {
  %a = arith.constant #matrix
  %two = arith.constant 2 : index
  %nine = arith.constant 9 : i8
  %0 = tensor.empty(%two, %two) : tensor<?x2x?xi8>
  %1 = linalg.pack %a padding_value(%nine : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1]
      inner_tiles = [%two] into %0 : !matrix -> tensor<?x2x?xi8>
  return %1 : tensor<?x2x?xi8>
}
