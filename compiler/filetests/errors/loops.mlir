// Scalar code, loops and reshapes that are refused.

func.func @f(%a: f32, %b: i32) {
  %0 = arith.addi %b, %a : f32
  return
}
// -----
func.func @f(%a: i32) {
  %0 = arith.extsi %a : i32 to i8
  return
}
// -----
func.func @f() {
  %0 = linalg.index 0 : index
  return
}
// -----
func.func @f(%a: tensor<4xf32>) {
  %0 = linalg.generic {indexing_maps = [affine_map<(i) -> (i * 2)>], iterator_types = ["parallel"]} outs(%a : tensor<4xf32>) {
  ^bb0(%x: f32):
    linalg.yield %x : f32
  } -> tensor<4xf32>
  return
}
// -----
func.func @f(%a: tensor<4xf32>, %b: tensor<3xf32>) {
  %0 = linalg.map { arith.negf } ins(%a : tensor<4xf32>) outs(%b : tensor<3xf32>)
  return
}
// -----
func.func @f(%a: tensor<4xf32>) {
  %0 = linalg.map ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) (%x: f32) {
    %1 = tensor.empty() : tensor<4xf32>
    linalg.yield %x : f32
  }
  return
}
// -----
func.func @f(%a: tensor<2x2xf32>) {
  %0 = linalg.transpose ins(%a : tensor<2x2xf32>) outs(%a : tensor<2x2xf32>) permutation = [1, 1]
  return
}
// -----
func.func @f(%a: tensor<6xf32>) {
  %0 = tensor.expand_shape %a [[0, 1]] : tensor<6xf32> into tensor<2x2xf32>
  return
}
// -----
func.func @f(%a: tensor<2x3xf32>) {
  %0 = tensor.collapse_shape %a [[1, 0]] : tensor<2x3xf32> into tensor<6xf32>
  return
}
// -----
func.func @f(%a: tensor<2x2xf32>) {
  %0 = "linalg.matmul"(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}
// -----
func.func @f(%a: tensor<2x2xf32>) {
  %0 = "tosa.abs"(%a) : (tensor<2x2xf32>) -> tensor<2x2xf32>
  return
}
