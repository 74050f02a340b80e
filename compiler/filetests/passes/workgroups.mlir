// RUN: --canonicalize --iree-flow-annotate-dispatches

!in = !flow.dispatch.tensor<readonly:tensor<?x4xf32>>
!weights = !flow.dispatch.tensor<readonly:tensor<4x6xf32>>
!sums = !flow.dispatch.tensor<readwrite:tensor<?x6xf32>>

// One workgroup for each row and each half of the columns, which interleave. The count along y and
// the size fold, and those along x do not.
func.func @by_rows(%a: tensor<?x4xf32>, %w: tensor<4x6xf32>, %c: tensor<?x6xf32>) -> tensor<?x6xf32> {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %m = tensor.dim %a, %c0 : tensor<?x4xf32>
  %0 = flow.dispatch.workgroups[%m, %c2](%a, %w, %c) : (tensor<?x4xf32>{%m}, tensor<4x6xf32>, tensor<?x6xf32>{%m}) -> %c{%m} =
      (%a: !in, %w: !weights, %c: !sums) {
    %x = flow.dispatch.workgroup.id[0] : index
    %y = flow.dispatch.workgroup.id[1] : index
    %rows = flow.dispatch.workgroup.count[0] : index
    %halves = flow.dispatch.workgroup.count[1] : index
    %one = flow.dispatch.workgroup.size[0] : index
    %row = flow.dispatch.tensor.load %a, offsets = [%x, 0], sizes = [1, 4], strides = [%one, 1] : !in{%rows} -> tensor<4xf32>
    %half = flow.dispatch.tensor.load %w, offsets = [0, %y], sizes = [4, 3], strides = [1, %halves] : !weights -> tensor<4x3xf32>
    %old = flow.dispatch.tensor.load %c, offsets = [%x, %y], sizes = [1, 3], strides = [1, %halves] : !sums{%rows} -> tensor<3xf32>
    %new = linalg.vecmat ins(%row, %half : tensor<4xf32>, tensor<4x3xf32>) outs(%old : tensor<3xf32>) -> tensor<3xf32>
    flow.dispatch.tensor.store %new, %c, offsets = [%x, %y], sizes = [1, 3], strides = [1, %halves] : tensor<3xf32> -> !sums{%rows}
    flow.return
  }
  return %0 : tensor<?x6xf32>
}

// The spelling of 2020. A static dimension folds.
func @transposed_copy(%a: tensor<?x4xi32>) -> tensor<4x?xi32> {
  %c0 = constant 0 : index
  %c1 = constant 1 : index
  %m = tensor.dim %a, %c0 : tensor<?x4xi32>
  %0 = flow.dispatch.workgroups[%m](%a) : (tensor<?x4xi32>) -> (tensor<4x?xi32>{%m}) =
      (%in: !flow.dispatch.input<?x4xi32>, %out: !flow.dispatch.output<4x?xi32>) {
    %x = flow.dispatch.workgroup.id[0] : index
    %shape = flow.dispatch.shape %out : !flow.dispatch.output<4x?xi32> -> !shapex.ranked_shape<[4,?]>
    %four = shapex.ranked_dim %shape[0] : !shapex.ranked_shape<[4,?]> -> index
    %row = flow.dispatch.input.load %in, offsets = [%x, 0], sizes = [1, %four], strides = [1, 1] : !flow.dispatch.input<?x4xi32> -> tensor<?xi32>
    %own = shapex.get_ranked_shape %row : tensor<?xi32> -> !shapex.ranked_shape<[?]>
    %length = shapex.ranked_dim %own[0] : !shapex.ranked_shape<[?]> -> index
    flow.dispatch.output.store %row, %out, offsets = [0, %x], sizes = [%length, 1], strides = [1, 1] : tensor<?xi32> -> !flow.dispatch.output<4x?xi32>
    flow.return
  }
  return %0 : tensor<4x?xi32>
}

// A body that is not tiled, as IREE makes them.
func.func @whole(%a: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?xi32>
  %0 = flow.dispatch.workgroups[%n](%a, %n) : (tensor<?xi32>{%n}, index) -> %a{%n} =
      (%io: !flow.dispatch.tensor<readwrite:tensor<?xi32>>, %size: index) {
    %n = flow.dispatch.workload.ordinal %size, 0 : index
    %tied = flow.dispatch.tie_shape %io : !flow.dispatch.tensor<readwrite:tensor<?xi32>>{%n}
    %all = flow.dispatch.tensor.load %tied : !flow.dispatch.tensor<readwrite:tensor<?xi32>>{%n} -> tensor<?xi32>
    %twice = arith.addi %all, %all : tensor<?xi32>
    flow.dispatch.tensor.store %twice, %tied : tensor<?xi32> -> !flow.dispatch.tensor<readwrite:tensor<?xi32>>{%n}
    flow.return
  } count(%n: index) -> (index, index, index) {
    %x, %y, %z = flow.dispatch.workgroup_count_from_slice %n
    flow.return %x, %y, %z : index, index, index
  }
  return %0 : tensor<?xi32>
}

// Tiles of four, the last of which may be short.
func.func @tiled(%a: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %a, %c0 : tensor<?xi32>
  %tiles = affine.apply affine_map<()[n] -> (n ceildiv 4)>()[%n]
  %0 = flow.dispatch.workgroups[%tiles](%a, %n) : (tensor<?xi32>{%n}, index) -> tensor<?xi32>{%n} =
      (%in: !flow.dispatch.tensor<readonly:tensor<?xi32>>, %n: index, %out: !flow.dispatch.tensor<writeonly:tensor<?xi32>>) {
    %x = flow.dispatch.workgroup.id[0] : index
    %first = affine.apply affine_map<(x) -> (x * 4)>(%x)
    %size = affine.min affine_map<(first)[n] -> (4, n - first)>(%first)[%n]
    %tile = flow.dispatch.tensor.load %in, offsets = [%first], sizes = [%size], strides = [1] : !flow.dispatch.tensor<readonly:tensor<?xi32>>{%n} -> tensor<?xi32>
    %squares = arith.muli %tile, %tile : tensor<?xi32>
    flow.dispatch.tensor.store %squares, %out, offsets = [%first], sizes = [%size], strides = [1] : tensor<?xi32> -> !flow.dispatch.tensor<writeonly:tensor<?xi32>>{%n}
    flow.return
  }
  return %0 : tensor<?xi32>
}
