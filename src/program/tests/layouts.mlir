// Ops that only move elements.
#tiles = affine_map<()[s] -> (s ceildiv 4)>
#half = affine_map<()[s] -> (s floordiv 2)>
!m = tensor<?x?xi16>
!nibbles = tensor<?x5xi4>

func.func @f(%m: !m, %n: !nibbles, %cube: tensor<2x?x6xf32>, %p: tensor<f32>)
    -> (!m, !m, !m, !m, tensor<?xi16>, tensor<?x8xi4>, tensor<?x2x3x4xi4>, !nibbles,
        tensor<?x2x3x2xf32>, tensor<?x6xf32>, tensor<2x2x?x4x4xf32>, tensor<2x?x6xf32>,
        tensor<?x2x6x4xf32>, tensor<2x?x6xf32>, tensor<2xi8>) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %m, %c0 : !m
  %half = affine.apply #half()[%size]
  %rest = arith.subi %size, %half : index
  %tiles = affine.apply #tiles()[%size]

  %transposed = linalg.transpose ins(%m : !m) outs(%m : !m) permutation = [1, 0]
  %sparse = tensor.extract_slice %transposed[0, %rest] [%half, %half] [2, 1] : !m to !m
  %once = tensor.insert_slice %sparse into %m[%rest, 0] [%half, %half] [1, 2] : !m into !m
  %twice = tensor.insert_slice %sparse into %once[0, 0] [%half, %half] [1, 1] : !m into !m
  %flat = tensor.collapse_shape %transposed [[0, 1]] : !m into tensor<?xi16>

  %three = arith.constant 3 : i4
  %padded = tensor.pad %n low[1, 1] high[%half, 2] {
  ^bb0(%i: index, %j: index):
    tensor.yield %three : i4
  } : !nibbles to tensor<?x8xi4>
  %room = tensor.empty(%tiles) : tensor<?x2x3x4xi4>
  %packed = tensor.pack %n padding_value(%three : i4) inner_dims_pos = [1, 0] inner_tiles = [3, 4]
      into %room : !nibbles -> tensor<?x2x3x4xi4>
  %unpacked = tensor.unpack %packed inner_dims_pos = [1, 0] inner_tiles = [3, 4]
      into %n : tensor<?x2x3x4xi4> -> !nibbles

  %turned_room = tensor.empty(%size) : tensor<?x6x2xf32>
  %turned = linalg.transpose ins(%cube : tensor<2x?x6xf32>) outs(%turned_room : tensor<?x6x2xf32>)
      permutation = [1, 2, 0]
  %expanded = tensor.expand_shape %turned [[0], [1, 2], [3]] output_shape [%size, 2, 3, 2]
      : tensor<?x6x2xf32> into tensor<?x2x3x2xf32>
  %plane = tensor.extract_slice %cube[1, 0, 0] [1, %size, 6] [1, 1, 1]
      : tensor<2x?x6xf32> to tensor<?x6xf32>

  // A batch on the kernels, and then a layout that they lack, with padding that is data.
  %nine = arith.constant 9.0 : f32
  %batch_room = tensor.empty(%tiles) : tensor<2x2x?x4x4xf32>
  %batch = tensor.pack %cube padding_value(%nine : f32) outer_dims_perm = [0, 2, 1]
      inner_dims_pos = [1, 2] inner_tiles = [4, 4]
      into %batch_room : tensor<2x?x6xf32> -> tensor<2x2x?x4x4xf32>
  %back = tensor.unpack %batch outer_dims_perm = [0, 2, 1] inner_dims_pos = [1, 2]
      inner_tiles = [4, 4] into %cube : tensor<2x2x?x4x4xf32> -> tensor<2x?x6xf32>
  %padding = tensor.extract %p[] : tensor<f32>
  %strip_room = tensor.empty(%tiles) : tensor<?x2x6x4xf32>
  %strips = tensor.pack %cube padding_value(%padding : f32) outer_dims_perm = [1, 0, 2]
      inner_dims_pos = [1] inner_tiles = [4]
      into %strip_room : tensor<2x?x6xf32> -> tensor<?x2x6x4xf32>
  %joined = tensor.unpack %strips outer_dims_perm = [1, 0, 2] inner_dims_pos = [1] inner_tiles = [4]
      into %cube : tensor<?x2x6x4xf32> -> tensor<2x?x6xf32>

  %constant = arith.constant dense<[5, -6]> : tensor<2xi8>
  return %m, %sparse, %twice, %twice, %flat, %padded, %packed, %unpacked, %expanded, %plane, %batch,
         %back, %strips, %joined, %constant
      : !m, !m, !m, !m, tensor<?xi16>, tensor<?x8xi4>, tensor<?x2x3x4xi4>, !nibbles,
        tensor<?x2x3x2xf32>, tensor<?x6xf32>, tensor<2x2x?x4x4xf32>, tensor<2x?x6xf32>,
        tensor<?x2x6x4xf32>, tensor<2x?x6xf32>, tensor<2xi8>
}
