// Reductions, look-ups, indices, and elementwise ops that share a dispatch.
#all = affine_map<(m, n) -> (m, n)>
#swapped = affine_map<(m, n) -> (n, m)>
#row = affine_map<(m, n) -> (m)>
#kept = affine_map<(m, n) -> (m, 0)>
#none = affine_map<(m, n) -> ()>
#four = affine_map<(a, b, c, d) -> (a, b, c, d)>
#mixed = affine_map<(a, b, c, d) -> (b, c, a, d)>
!m = tensor<?x?xf32>
!v = tensor<?xf32>

func.func @f(%m: !m, %v: !v, %places: tensor<?xindex>, %codes: tensor<?x?xi8>,
             %deep: tensor<3x?x2x5xi32>, %out: tensor<2x3x?x5xi32>)
    -> (!m, tensor<f32>, !v, tensor<?xindex>, !m, tensor<2x3x?x5xi32>) {
  %c0 = arith.constant 0 : index
  %size = tensor.dim %m, %c0 : !m
  %count = arith.index_cast %size : index to i32
  %divisor = arith.sitofp %count : i32 to f32

  // A softmax over the rows, divided by their length.
  %zero = arith.constant 0.0 : f32
  %column = tensor.empty(%size) : tensor<?x1xf32>
  %zeros = linalg.fill ins(%zero : f32) outs(%column : tensor<?x1xf32>) -> tensor<?x1xf32>
  %powers = math.exp %m : !m
  %sums = linalg.generic {indexing_maps = [#all, #kept], iterator_types = ["parallel", "reduction"]}
      ins(%powers : !m) outs(%zeros : tensor<?x1xf32>) {
  ^bb0(%x: f32, %sum: f32):
    %0 = arith.addf %x, %sum : f32
    linalg.yield %0 : f32
  } -> tensor<?x1xf32>
  %softmax = linalg.generic
      {indexing_maps = [#all, #kept, #all], iterator_types = ["parallel", "parallel"]}
      ins(%powers, %sums : !m, tensor<?x1xf32>) outs(%m : !m) {
  ^bb0(%x: f32, %sum: f32, %old: f32):
    %0 = arith.divf %x, %sum : f32
    %1 = arith.divf %0, %divisor : f32
    linalg.yield %1 : f32
  } -> !m

  %squares = arith.mulf %m, %m : !m
  %start = arith.constant dense<0.25> : tensor<f32>
  %total = linalg.generic
      {indexing_maps = [#swapped, #none], iterator_types = ["reduction", "reduction"]}
      ins(%squares : !m) outs(%start : tensor<f32>) {
  ^bb0(%x: f32, %sum: f32):
    %0 = arith.addf %sum, %x : f32
    linalg.yield %0 : f32
  } -> tensor<f32>

  %most, %where = linalg.generic
      {indexing_maps = [#swapped, #row, #row], iterator_types = ["parallel", "reduction"]}
      ins(%m : !m) outs(%v, %places : !v, tensor<?xindex>) {
  ^bb0(%x: f32, %best: f32, %place: index):
    %here = linalg.index 1 : index
    %better = arith.cmpf ogt, %x, %best : f32
    %0 = arith.select %better, %x, %best : f32
    %1 = arith.select %better, %here, %place : index
    linalg.yield %0, %1 : f32, index
  } -> (!v, tensor<?xindex>)

  %table = arith.constant dense<[1.5, -2.5, 3.5]> : tensor<3xf32>
  %c3 = arith.constant 3 : index
  %looked_up = linalg.generic
      {indexing_maps = [#all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%codes : tensor<?x?xi8>) outs(%m : !m) {
  ^bb0(%code: i8, %old: f32):
    %row = linalg.index 0 : index
    %0 = arith.index_castui %code : i8 to index
    %1 = arith.addi %0, %row : index
    %2 = arith.remui %1, %c3 : index
    %3 = tensor.extract %table[%2] : tensor<3xf32>
    linalg.yield %3 : f32
  } -> !m
  %crossed = linalg.generic
      {indexing_maps = [#swapped, #all], iterator_types = ["parallel", "parallel"]}
      ins(%looked_up : !m) outs(%m : !m) {
  ^bb0(%x: f32, %old: f32):
    %0 = arith.subf %x, %old : f32
    linalg.yield %0 : f32
  } -> !m

  %added = linalg.generic {indexing_maps = [#mixed, #four],
                           iterator_types = ["parallel", "parallel", "parallel", "parallel"]}
      ins(%deep : tensor<3x?x2x5xi32>) outs(%out : tensor<2x3x?x5xi32>) {
  ^bb0(%x: i32, %old: i32):
    %0 = arith.addi %x, %old : i32
    linalg.yield %0 : i32
  } -> tensor<2x3x?x5xi32>
  return %softmax, %total, %most, %where, %crossed, %added
      : !m, tensor<f32>, !v, tensor<?xindex>, !m, tensor<2x3x?x5xi32>
}
