// Without a target, encodings go, and their padding leaves only casts.
// RUN: --iree-global-opt-set-encoding --iree-codegen-materialize-encoding-into-nop

func.func @f(%a: tensor<2x3x5xf16>, %b: tensor<2x5xf16>, %c: tensor<2x3xf32>) -> tensor<2x3xf32> {
  %0 = linalg.batch_matvec ins(%a, %b : tensor<2x3x5xf16>, tensor<2x5xf16>) outs(%c : tensor<2x3xf32>) -> tensor<2x3xf32>
  return %0 : tensor<2x3xf32>
}
