// With a size of 300, each kind of dispatch here has several workgroups.
#all = affine_map<(b, m, n) -> (b, m, n)>
#swapped = affine_map<(b, m, n) -> (b, n, m)>
#rows = affine_map<(b, m, n) -> (b, m)>
#tiles = affine_map<()[size] -> (size ceildiv 8)>
!cube = tensor<2x?x?xf32>
!tall = tensor<2x?x2xf32>
!wide = tensor<2x2x?xf32>

func.func @f(%tall: !tall, %wide: !wide, %start: tensor<2x?xf32>, %long: tensor<?x500xi8>)
    -> (!cube, tensor<2x?xf32>, tensor<?x63x8x8xi8>, tensor<?x500xi8>) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %long, %c0 : tensor<?x500xi8>
  %zeros = tensor.empty(%size, %size) : !cube
  %product = linalg.batch_matmul ins(%tall, %wide : !tall, !wide) outs(%zeros : !cube) -> !cube
  %symmetric = linalg.generic
      {indexing_maps = [#swapped, #all], iterator_types = ["parallel", "parallel", "parallel"]}
      ins(%product : !cube) outs(%product : !cube) {
  ^bb0(%x: f32, %y: f32):
    %0 = arith.addf %x, %y : f32
    linalg.yield %0 : f32
  } -> !cube
  %sums = linalg.generic
      {indexing_maps = [#all, #rows], iterator_types = ["parallel", "parallel", "reduction"]}
      ins(%symmetric : !cube) outs(%start : tensor<2x?xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %0 = arith.addf %x, %sum : f32
    linalg.yield %0 : f32
  } -> tensor<2x?xf32>

  %seven = arith.constant 7 : i8
  %tiles = affine.apply #tiles()[%size]
  %room = tensor.empty(%tiles) : tensor<?x63x8x8xi8>
  %packed = tensor.pack %long padding_value(%seven : i8) inner_dims_pos = [1, 0]
      inner_tiles = [8, 8] into %room : tensor<?x500xi8> -> tensor<?x63x8x8xi8>
  %mixed = tensor.unpack %packed inner_dims_pos = [0, 1] inner_tiles = [8, 8]
      into %long : tensor<?x63x8x8xi8> -> tensor<?x500xi8>
  return %symmetric, %sums, %packed, %mixed
      : !cube, tensor<2x?xf32>, tensor<?x63x8x8xi8>, tensor<?x500xi8>
}
