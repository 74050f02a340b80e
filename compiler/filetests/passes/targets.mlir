// IREE's tile depends on the target, and some matmuls get none.
// RUN: --iree-global-opt-set-encoding=padding-ops=false --iree-codegen-cpu-materialize-encoding --canonicalize --cse

func.func @avx512_bf16(%a: tensor<17x3xbf16>, %b: tensor<3x17xbf16>, %c: tensor<17x17xf32>) -> tensor<17x17xf32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx512f,+avx512bf16,-amx-tile,+cmov"}>} {
  %0 = linalg.matmul ins(%a, %b : tensor<17x3xbf16>, tensor<3x17xbf16>) outs(%c : tensor<17x17xf32>) -> tensor<17x17xf32>
  return %0 : tensor<17x17xf32>
}

func.func @i8mm_nibbles(%a: tensor<17x3xi8>, %b: tensor<3x17xi4>, %c: tensor<17x17xi32>) -> tensor<17x17xi32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "aarch64-linux", cpu_features = "+dotprod,+i8mm"}>} {
  %0 = linalg.matmul ins(%a, %b : tensor<17x3xi8>, tensor<3x17xi4>) outs(%c : tensor<17x17xi32>) -> tensor<17x17xi32>
  return %0 : tensor<17x17xi32>
}

func.func @rvv(%a: tensor<17x3xf32>, %b: tensor<3x17xf32>, %c: tensor<17x17xf32>) -> tensor<17x17xf32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "riscv64-linux", cpu_features = "+v,+zvl256b"}>} {
  %0 = linalg.matmul ins(%a, %b : tensor<17x3xf32>, tensor<3x17xf32>) outs(%c : tensor<17x17xf32>) -> tensor<17x17xf32>
  return %0 : tensor<17x17xf32>
}

func.func @riscv32(%a: tensor<17x3xf64>, %b: tensor<3x17xf64>, %c: tensor<17x17xf64>) -> tensor<17x17xf64>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "riscv32-none", cpu_features = "", ukernels = "all"}>} {
  %0 = linalg.matmul ins(%a, %b : tensor<17x3xf64>, tensor<3x17xf64>) outs(%c : tensor<17x17xf64>) -> tensor<17x17xf64>
  return %0 : tensor<17x17xf64>
}

func.func @untiled_on_sve(%a: tensor<17x3xf32>, %b: tensor<3x17xf32>, %c: tensor<17x17xf32>) -> tensor<17x17xf32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "aarch64-linux", cpu_features = "+sve"}>} {
  %0 = linalg.matmul ins(%a, %b : tensor<17x3xf32>, tensor<3x17xf32>) outs(%c : tensor<17x17xf32>) -> tensor<17x17xf32>
  return %0 : tensor<17x17xf32>
}

func.func @untiled_when_unsigned(%a: tensor<17x3xi8>, %b: tensor<3x17xi8>, %c: tensor<17x17xi32>) -> tensor<17x17xi32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>} {
  %0 = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : tensor<17x3xi8>, tensor<3x17xi8>) outs(%c : tensor<17x17xi32>) -> tensor<17x17xi32>
  return %0 : tensor<17x17xi32>
}

func.func @no_target(%a: tensor<17x3xf32>, %b: tensor<3x17xf32>, %c: tensor<17x17xf32>) -> tensor<17x17xf32> {
  %0 = linalg.matmul ins(%a, %b : tensor<17x3xf32>, tensor<3x17xf32>) outs(%c : tensor<17x17xf32>) -> tensor<17x17xf32>
  return %0 : tensor<17x17xf32>
}
