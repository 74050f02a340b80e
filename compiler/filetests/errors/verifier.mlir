// What parses but makes no sense.

func.func @f(%a: tensor<2x3xf32>) {
  %0 = linalg.matmul ins(%a, %a : tensor<2x3xf32>, tensor<2x3xf32>) outs(%a : tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = linalg.mmt4d ins(%a, %a : tensor<2x3xf32>, tensor<2x3xf32>) outs(%a : tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>, %v: tensor<3xf32>) {
  %0 = linalg.broadcast ins(%v : tensor<3xf32>) outs(%a : tensor<2x3xf32>) dimensions = [1]
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = tensor.empty() : tensor<?xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %c2 = arith.constant 2 : index
  %0 = tensor.dim %a, %c2 : tensor<2x3xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>, %p: tensor<2x1x2xf32>) {
  %0 = tensor.pack %a inner_dims_pos = [1] inner_tiles = [2] into %p : tensor<2x3xf32> -> tensor<2x1x2xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = iree_encoding.set_encoding %a : tensor<2x3xf32> -> tensor<2x3xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = iree_encoding.set_encoding %a : tensor<2x3xf32> -> tensor<3x2xf32, #iree_encoding.encoding<operand_index = 0, element_types = [f32, f32, f32]>>
  return
}
// -----
func.func @f(%p: tensor<1x1x1x1xf32>, %a: tensor<1x1xf32>) {
  %c1 = arith.constant 1 : index
  %flags = arith.constant 3 : i32
  %0:2 = iree_codegen.ukernel.generic "iree_uk_unpack" ins(%p : tensor<1x1x1x1xf32>) outs(%a : tensor<1x1xf32>)
      (%c1, %c1, %c1, %c1, %c1, %c1, %flags : index, index, index, index, index, index, i32) strided_outer_dims(2) -> tensor<1x1xf32>, i32
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  return %a : tensor<2x3xf32>
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = arith.constant 0 : i8
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  return
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  return
}
func.func @f(%a: tensor<2x3xf32>) {
  return
}
// -----
%0 = arith.constant 0 : i8
