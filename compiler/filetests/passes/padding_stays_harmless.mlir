// Padding that a pass adds must not reach a result, and padding that a user adds must.
// RUN: --iree-global-opt-set-encoding=padding-ops=false --iree-codegen-cpu-materialize-encoding --canonicalize --cse

module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>} {
func.func @filled_inputs(%c: tensor<17x17xi32>) -> tensor<17x17xi32> {
  %one = arith.constant 1 : i8
  %empty = tensor.empty() : tensor<17x3xi8>
  %ones = linalg.fill ins(%one : i8) outs(%empty : tensor<17x3xi8>) -> tensor<17x3xi8>
  %0 = linalg.matmul_transpose_b ins(%ones, %ones : tensor<17x3xi8>, tensor<17x3xi8>) outs(%c : tensor<17x17xi32>) -> tensor<17x17xi32>
  return %0 : tensor<17x17xi32>
}

func.func @padded_by_the_user(%a: tensor<?x?xf32>, %b: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %zero = arith.constant 0.0 : f32
  %tall = tensor.pad %a low[0, 0] high[20, 0] {
  ^bb0(%i: index, %j: index):
    tensor.yield %zero : f32
  } : tensor<?x?xf32> to tensor<?x?xf32>
  %0 = linalg.matmul ins(%tall, %b : tensor<?x?xf32>, tensor<?x?xf32>) outs(%tall : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %0 : tensor<?x?xf32>
}
}
