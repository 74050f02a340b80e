// Without a pad-factor, padding is explicit until a target resolves it.
// RUN: --iree-global-opt-set-encoding --cse
// RUN: --iree-codegen-cpu-materialize-upper-bound-tile-size --canonicalize --cse
// RUN: --iree-codegen-cpu-materialize-encoding --canonicalize --cse

module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>} {
func.func @dynamic(%a: tensor<?x?xi8>, %b: tensor<?x?xi8>, %c: tensor<?x?xi32>) -> tensor<?x?xi32> {
  %0 = linalg.matmul ins(%a, %b : tensor<?x?xi8>, tensor<?x?xi8>) outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
  return %0 : tensor<?x?xi32>
}

func.func @filled(%a: tensor<?x5xf32>, %b: tensor<5x17xf32>) -> tensor<?x17xf32> {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?x5xf32>
  %start = arith.constant 0.0 : f32
  %empty = tensor.empty(%m) : tensor<?x17xf32>
  %c = linalg.fill ins(%start : f32) outs(%empty : tensor<?x17xf32>) -> tensor<?x17xf32>
  %0 = linalg.matmul ins(%a, %b : tensor<?x5xf32>, tensor<5x17xf32>) outs(%c : tensor<?x17xf32>) -> tensor<?x17xf32>
  return %0 : tensor<?x17xf32>
}
}
