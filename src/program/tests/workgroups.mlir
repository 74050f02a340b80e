// Dispatches that the user wrote: a matmul in blocks of 16 by 8, and an update in place.
#count = affine_map<()[size, tile] -> (size ceildiv tile)>
!m = tensor<?x?xf32>
!in = !flow.dispatch.tensor<readonly:tensor<?x?xf32>>
!out = !flow.dispatch.tensor<writeonly:tensor<?x?xf32>>
!both = !flow.dispatch.tensor<readwrite:tensor<?x3xi32>>

func.func @f(%a: !m, %b: !m, %rows: tensor<?x3xi32>) -> (!m, tensor<?x3xi32>) {
  %c0 = arith.constant 0 : index
  %c8 = arith.constant 8 : index
  %c16 = arith.constant 16 : index
  %n = tensor.dim %a, %c0 : !m
  %across = affine.apply #count()[%n, %c8]
  %down = affine.apply #count()[%n, %c16]
  %product = flow.dispatch.workgroups[%across, %down](%a, %b, %n)
      : (!m{%n, %n}, !m{%n, %n}, index) -> !m{%n, %n} =
      (%lhs: !in, %rhs: !in, %size: index, %result: !out) {
    %zero = arith.constant 0.0 : f32
    %width = arith.constant 8 : index
    %height = arith.constant 16 : index
    %x = flow.dispatch.workgroup.id[0] : index
    %y = flow.dispatch.workgroup.id[1] : index
    %left = arith.muli %x, %width : index
    %top = arith.muli %y, %height : index
    %beside = arith.subi %size, %left : index
    %below = arith.subi %size, %top : index
    %w = arith.minsi %beside, %width : index
    %h = arith.minui %below, %height : index
    %0 = flow.dispatch.tensor.load %lhs, offsets = [%top, 0], sizes = [%h, %size], strides = [1, 1]
        : !in{%size, %size} -> !m
    %1 = flow.dispatch.tensor.load %rhs, offsets = [0, %left], sizes = [%size, %w], strides = [1, 1]
        : !in{%size, %size} -> !m
    %2 = tensor.empty(%h, %w) : !m
    %3 = linalg.fill ins(%zero : f32) outs(%2 : !m) -> !m
    %4 = linalg.matmul ins(%0, %1 : !m, !m) outs(%3 : !m) -> !m
    %5 = math.absf %4 : !m
    flow.dispatch.tensor.store %5, %result, offsets = [%top, %left], sizes = [%h, %w],
        strides = [1, 1] : !m -> !out{%size, %size}
    flow.return
  }

  %updated = flow.dispatch.workgroups[%n](%rows, %n) : (tensor<?x3xi32>{%n}, index) -> %rows{%n} =
      (%data: !both, %size: index) {
    %z = flow.dispatch.workgroup.id[2] : index
    %count = flow.dispatch.workgroup.count[2] : index
    %index = arith.addi %z, %count : index
    %number = arith.index_cast %index : index to i32
    %weights = arith.constant dense<[[2, -3], [5, 7], [1, 9]]> : tensor<3x2xi8>
    %0 = tensor.empty() : tensor<2xi32>
    %1 = linalg.fill ins(%number : i32) outs(%0 : tensor<2xi32>) -> tensor<2xi32>
    flow.dispatch.tensor.store %1, %data, offsets = [%z, 0], sizes = [1, 2], strides = [1, 2]
        : tensor<2xi32> -> !both{%size}
    %2 = flow.dispatch.tensor.load %data, offsets = [%z, 0], sizes = [1, 3], strides = [1, 1]
        : !both{%size} -> tensor<3xi32>
    %3 = arith.trunci %2 : tensor<3xi32> to tensor<3xi8>
    %4 = linalg.vecmat ins(%3, %weights : tensor<3xi8>, tensor<3x2xi8>)
        outs(%1 : tensor<2xi32>) -> tensor<2xi32>
    flow.dispatch.tensor.store %4, %data, offsets = [%z, 1], sizes = [1, 2], strides = [1, 1]
        : tensor<2xi32> -> !both{%size}
    flow.return
  } count(%workload: index) -> (index, index, index) {
    %one = arith.constant 1 : index
    flow.return %one, %one, %workload : index, index, index
  }
  return %product, %updated : !m, tensor<?x3xi32>
}
