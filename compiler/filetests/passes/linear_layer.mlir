// A linear layer with a bias, through every stage.
// RUN: --iree-global-opt-set-encoding=pad-factor=16 --cse
// RUN: --iree-codegen-cpu-materialize-encoding --canonicalize --cse
// RUN: --iree-codegen-cpu-lower-to-ukernels

module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>} {
func.func @linear(%x: tensor<?x20xf32>, %w: tensor<17x20xf32>, %b: tensor<17xf32>) -> tensor<?x17xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x20xf32>
  %empty = tensor.empty(%rows) : tensor<?x17xf32>
  %bias = linalg.broadcast ins(%b : tensor<17xf32>) outs(%empty : tensor<?x17xf32>) dimensions = [0]
  %y = linalg.matmul_transpose_b ins(%x, %w : tensor<?x20xf32>, tensor<17x20xf32>) outs(%bias : tensor<?x17xf32>) -> tensor<?x17xf32>
  return %y : tensor<?x17xf32>
}
}
