// Which ops become calls, and with which flags.
// RUN: --iree-codegen-cpu-lower-to-ukernels

module attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx,+avx2,+fma,+f16c", ukernels = "all"}>} {
func.func @zero_fill_becomes_a_flag(%a: tensor<2x3x4x1xf16>, %b: tensor<1x3x8x1xf16>, %c: tensor<2x1x4x8xf16>) -> tensor<2x1x4x8xf16> {
  %start = arith.constant 0.0 : f16
  %filled = linalg.fill ins(%start : f16) outs(%c : tensor<2x1x4x8xf16>) -> tensor<2x1x4x8xf16>
  %0 = linalg.mmt4d ins(%a, %b : tensor<2x3x4x1xf16>, tensor<1x3x8x1xf16>) outs(%filled : tensor<2x1x4x8xf16>) -> tensor<2x1x4x8xf16>
  return %0 : tensor<2x1x4x8xf16>
}

func.func @negative_zero_is_kept(%a: tensor<2x3x4x1xf32>, %b: tensor<1x3x8x1xf32>, %c: tensor<2x1x4x8xf32>) -> tensor<2x1x4x8xf32> {
  %start = arith.constant -0.0 : f32
  %filled = linalg.fill ins(%start : f32) outs(%c : tensor<2x1x4x8xf32>) -> tensor<2x1x4x8xf32>
  %0 = linalg.mmt4d ins(%a, %b : tensor<2x3x4x1xf32>, tensor<1x3x8x1xf32>) outs(%filled : tensor<2x1x4x8xf32>) -> tensor<2x1x4x8xf32>
  return %0 : tensor<2x1x4x8xf32>
}

func.func @half_a_byte_has_no_kernel(%a: tensor<2x3x4x1xi8>, %b: tensor<1x3x8x1xi4>, %c: tensor<2x1x4x8xi32>) -> tensor<2x1x4x8xi32> {
  %0 = linalg.mmt4d ins(%a, %b : tensor<2x3x4x1xi8>, tensor<1x3x8x1xi4>) outs(%c : tensor<2x1x4x8xi32>) -> tensor<2x1x4x8xi32>
  return %0 : tensor<2x1x4x8xi32>
}

func.func @disabled(%a: tensor<2x3x4x1xf32>, %b: tensor<1x3x8x1xf32>, %c: tensor<2x1x4x8xf32>) -> tensor<2x1x4x8xf32>
    attributes {hal.executable.target = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "", ukernels = "none"}>} {
  %0 = linalg.mmt4d ins(%a, %b : tensor<2x3x4x1xf32>, tensor<1x3x8x1xf32>) outs(%c : tensor<2x1x4x8xf32>) -> tensor<2x1x4x8xf32>
  return %0 : tensor<2x1x4x8xf32>
}

func.func @inner_transpose_with_padding(%a: tensor<5x3xbf16>) -> tensor<5x3xbf16> {
  %one = arith.constant 1.0 : bf16
  %empty = tensor.empty() : tensor<2x2x2x4xbf16>
  %0 = tensor.pack %a padding_value(%one : bf16) inner_dims_pos = [1, 0] inner_tiles = [2, 4] into %empty : tensor<5x3xbf16> -> tensor<2x2x2x4xbf16>
  %1 = tensor.unpack %0 inner_dims_pos = [1, 0] inner_tiles = [2, 4] into %a : tensor<2x2x2x4xbf16> -> tensor<5x3xbf16>
  return %1 : tensor<5x3xbf16>
}
}
