// Our own policy tiles every type that has a kernel. The ABI has no pack for 16-bit and 4-bit integers.
// RUN: --iree-global-opt-set-encoding=padding-ops=false --iree-codegen-cpu-materialize-encoding=tiles=tuned --canonicalize --cse --iree-codegen-cpu-lower-to-ukernels

module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>} {
func.func @unsigned_nibbles(%a: tensor<?x9xi16>, %b: tensor<17x9xui4>, %c: tensor<?x17xi32>) -> tensor<?x17xi32> {
  %0 = linalg.matmul_transpose_b ins(%a, %b : tensor<?x9xi16>, tensor<17x9xui4>) outs(%c : tensor<?x17xi32>) -> tensor<?x17xi32>
  return %0 : tensor<?x17xi32>
}

func.func @nibbles_stay_on_the_right(%a: tensor<17x9xi8>, %b: tensor<9x1xi4>, %c: tensor<17x1xi32>) -> tensor<17x1xi32> {
  %0 = linalg.matmul ins(%a, %b : tensor<17x9xi8>, tensor<9x1xi4>) outs(%c : tensor<17x1xi32>) -> tensor<17x1xi32>
  return %0 : tensor<17x1xi32>
}

func.func @no_kernel(%a: tensor<2x2xi32>, %b: tensor<2x2xi32>, %c: tensor<2x2xi32>) -> tensor<2x2xi32> {
  %0 = linalg.matmul ins(%a, %b : tensor<2x2xi32>, tensor<2x2xi32>) outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
  return %0 : tensor<2x2xi32>
}
}
