// A narrow M gets a short tile, and a narrow N the transposed product.
// RUN: --iree-global-opt-set-encoding=padding-ops=false --iree-codegen-cpu-materialize-encoding --canonicalize --cse
// RUN: --iree-codegen-cpu-lower-to-ukernels

module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>} {
func.func @narrow_m(%a: tensor<3x5xf32>, %b: tensor<5x20xf32>, %c: tensor<3x20xf32>) -> tensor<3x20xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<3x5xf32>, tensor<5x20xf32>) outs(%c : tensor<3x20xf32>) -> tensor<3x20xf32>
  return %0 : tensor<3x20xf32>
}

func.func @narrow_n(%a: tensor<?x6xi8>, %b: tensor<6x2xi8>) -> tensor<?x2xi32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?x6xi8>
  %start = arith.constant 0 : i32
  %empty = tensor.empty(%m) : tensor<?x2xi32>
  %c = linalg.fill ins(%start : i32) outs(%empty : tensor<?x2xi32>) -> tensor<?x2xi32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x6xi8>, tensor<6x2xi8>) outs(%c : tensor<?x2xi32>) -> tensor<?x2xi32>
  return %0 : tensor<?x2xi32>
}
}
