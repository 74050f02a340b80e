// RUN: --iree-flow-form-dispatch-regions --iree-flow-annotate-dispatches

!lhs = tensor<?x4xf32, #iree_encoding.encoding<operand_index = 0, element_types = [f32, f32, f32]>>
!result = tensor<?x4xf32, #iree_encoding.encoding<operand_index = 2, element_types = [f32, f32, f32]>>

// All that lies between two layers is one dispatch, whose size is computed before it.
func.func @between_layers(%sums: !result) -> !lhs {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %0 = iree_encoding.unset_encoding %sums : !result -> tensor<?x4xf32>
  %rows = tensor.dim %0, %c0 : tensor<?x4xf32>
  %1 = tensor.extract_slice %0[0, 0] [%rows, 3] [1, 1] : tensor<?x4xf32> to tensor<?x3xf32>
  %2 = math.absf %1 : tensor<?x3xf32>
  %3 = tensor.pad %2 low[0, 0] high[2, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x3xf32> to tensor<?x4xf32>
  %4 = iree_encoding.set_encoding %3 : tensor<?x4xf32> -> !lhs
  return %4 : !lhs
}

// Where nothing is computed, the encoding gives the name.
func.func @only_decodes(%sums: !result) -> tensor<?x4xf32> {
  %0 = iree_encoding.unset_encoding %sums : !result -> tensor<?x4xf32>
  return %0 : tensor<?x4xf32>
}

!square = tensor<?x?xi32>

// A dispatch has one sum at most, and is named for it.
func.func @two_sums(%a: tensor<3x5xi8>, %b: tensor<5x2xi8>, %c: tensor<3x2xi32>) -> tensor<3x2xi32> {
  %0 = linalg.matmul ins(%a, %b : tensor<3x5xi8>, tensor<5x2xi8>) outs(%c : tensor<3x2xi32>) -> tensor<3x2xi32>
  %1 = linalg.matmul ins(%a, %b : tensor<3x5xi8>, tensor<5x2xi8>) outs(%c : tensor<3x2xi32>) -> tensor<3x2xi32>
  %2 = arith.muli %0, %1 : tensor<3x2xi32>
  return %2 : tensor<3x2xi32>
}

// What has two users stays apart from both.
func.func @shared(%a: !square) -> (!square, !square) {
  %0 = arith.addi %a, %a : !square
  %1 = arith.muli %0, %0 : !square
  %2 = linalg.transpose ins(%0 : !square) outs(%a : !square) permutation = [1, 0]
  return %1, %2 : !square, !square
}

// An export and its function are renamed together.
flow.executable private @layouts {
  flow.executable.export public @encode
  flow.executable.export public @copy workgroups() -> (index, index, index) {
    %x, %y, %z = flow.dispatch.workgroup_count_from_slice
    flow.return %x, %y, %z : index, index, index
  }
  builtin.module {
    func.func @encode(%a: !flow.dispatch.input<2x?xf32>, %out: !flow.dispatch.output<2x?xf32>) {
      %0 = flow.dispatch.tensor.load %a : !flow.dispatch.input<2x?xf32> -> tensor<2x?xf32>
      %1 = iree_encoding.set_encoding %0 : tensor<2x?xf32>
          -> tensor<2x?xf32, #iree_encoding.encoding<operand_index = 1, element_types = [f32, f32, f32]>>
      flow.dispatch.tensor.store %1, %out
          : tensor<2x?xf32, #iree_encoding.encoding<operand_index = 1, element_types = [f32, f32, f32]>> -> !flow.dispatch.output<2x?xf32>
      return
    }
    func.func @copy(%a: !flow.dispatch.input<2xf32>, %out: !flow.dispatch.output<2xf32>) {
      %0 = flow.dispatch.tensor.load %a : !flow.dispatch.input<2xf32> -> tensor<2xf32>
      flow.dispatch.tensor.store %0, %out : tensor<2xf32> -> !flow.dispatch.output<2xf32>
      return
    }
  }
}
