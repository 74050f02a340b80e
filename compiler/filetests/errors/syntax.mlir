// What the parser refuses.

func.func @f(%a: tensor<2x3xf32>) {
  %0 = math.atan %a : tensor<2x3xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  return %b : f32
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  return %a : tensor<3x2xf32>
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %a = arith.constant 0 : i8
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0:2 = arith.constant 0 : i8
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = arith.constant 300 : i8
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = arith.constant dense<[1.0, 2.0]> : tensor<3xf32>
  return
}
// -----
func.func @f(%a: memref<2xf32>) {
  return
}
// -----
func.func @f(%a: tensor<99999999999999999999xf32>) {
  return
}
// -----
func.func @f(%a: tensor<2xf32, #missing>) {
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = linalg.matmul ins(%a : tensor<2x3xf32>) outs(%a : tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = tensor.empty(%a) : tensor<?xf32>
  return
}
// -----
#map = affine_map<(i) -> (i floordiv 0)>
// -----
#map = affine_map<(i) -> (j)>
// -----
#name = "never closed
// -----
#e = #iree_encoding.encoding<operand_index = 3, element_types = [f32, f32, f32]>
// -----
#e = #iree_encoding.encoding<operand_index = 0>
// -----
#e = #iree_encoding.encoding<operand_index = 0, element_types = [f32, f32, f32], round_dims_to = array<i64: 8, 0, 8>>
// -----
func.func @f() {
// -----
func.func @f(%a: f32) {
  %0 = arith.addf %a, %a upward : f32
  return
}
// -----
util.func public @asynchronous(%x: !hal.buffer_view, %ready: !hal.fence) -> tensor<2xf32> {
  %0 = hal.tensor.import wait(%ready) => %x : !hal.buffer_view -> tensor<2xf32>
  util.return %0 : tensor<2xf32>
}
