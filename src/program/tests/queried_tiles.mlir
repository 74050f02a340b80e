// A matmul whose tiles are asked for when it runs.
#count = affine_map<()[size, tile] -> (size ceildiv tile)>
#lhs = #iree_encoding.encoding<operand_index = 0, element_types = [i8, i8, i32]>
#rhs = #iree_encoding.encoding<operand_index = 1, element_types = [i8, i8, i32]>
!m = tensor<?x?xi8>
!sums = tensor<?x?xi32>
!tiles = tensor<?x?x?x?xi8>
!sum_tiles = tensor<?x?x?x?xi32>

func.func @f(%a: !m, %b: !m, %c: !sums) -> !sums {
  %c0 = arith.constant 0 : index
  %byte = arith.constant 0 : i8
  %word = arith.constant 0 : i32
  %size = tensor.dim %a, %c0 : !m
  %m0, %k0 = iree_codegen.query_tile_sizes tensor<?x?xi8, #lhs> -> index, index
  %n0, %also_k0 = iree_codegen.query_tile_sizes tensor<?x?xi8, #rhs> -> index, index
  %m = affine.apply #count()[%size, %m0]
  %n = affine.apply #count()[%size, %n0]
  %k = affine.apply #count()[%size, %k0]
  %0 = tensor.empty(%m, %k, %m0, %k0) : !tiles
  %1 = tensor.empty(%n, %k, %n0, %also_k0) : !tiles
  %2 = tensor.empty(%m, %n, %m0, %n0) : !sum_tiles
  %left = tensor.pack %a padding_value(%byte : i8) inner_dims_pos = [0, 1] inner_tiles = [%m0, %k0]
      into %0 : !m -> !tiles
  %right = tensor.pack %b padding_value(%byte : i8) outer_dims_perm = [1, 0] inner_dims_pos = [1, 0]
      inner_tiles = [%n0, %also_k0] into %1 : !m -> !tiles
  %start = tensor.pack %c padding_value(%word : i32) inner_dims_pos = [0, 1]
      inner_tiles = [%m0, %n0] into %2 : !sums -> !sum_tiles
  %sums = linalg.mmt4d ins(%left, %right : !tiles, !tiles) outs(%start : !sum_tiles) -> !sum_tiles
  %result = tensor.unpack %sums inner_dims_pos = [0, 1] inner_tiles = [%m0, %n0]
      into %c : !sum_tiles -> !sums
  return %result : !sums
}
