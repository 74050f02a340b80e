// A tile must divide the size that the host rounds buffers to. Merely fitting under it is not enough.
// RUN: --iree-global-opt-set-encoding=pad-factor=16 --iree-codegen-cpu-materialize-encoding --canonicalize --cse

func.func @seven_rows_do_not_divide(%a: tensor<17x2xf32>, %b: tensor<2x33xf32>, %c: tensor<17x33xf32>) -> tensor<17x33xf32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "riscv64-linux", cpu_features = "+v"}>} {
  %0 = linalg.matmul ins(%a, %b : tensor<17x2xf32>, tensor<2x33xf32>) outs(%c : tensor<17x33xf32>) -> tensor<17x33xf32>
  return %0 : tensor<17x33xf32>
}

func.func @no_tile_divides(%a: tensor<17x2xf32>, %b: tensor<2x33xf32>, %c: tensor<17x33xf32>) -> tensor<17x33xf32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "riscv64-linux", cpu_features = "+v,+zvl256b"}>} {
  %0 = linalg.matmul ins(%a, %b : tensor<17x2xf32>, tensor<2x33xf32>) outs(%c : tensor<17x33xf32>) -> tensor<17x33xf32>
  return %0 : tensor<17x33xf32>
}
