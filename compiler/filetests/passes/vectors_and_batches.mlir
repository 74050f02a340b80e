// The tiles and permutations here are those that IREE's optimizer of July 2024 picks.
// RUN: --iree-global-opt-set-encoding --iree-codegen-cpu-materialize-encoding --canonicalize --cse

#vnni = #hal.executable.target<"llvm-cpu", "elf", {target_triple = "x86_64-linux", cpu_features = "+avx512f,+avx512vnni"}>
module attributes {hal.executable.target = #vnni} {
  // N is 1, so the vector goes on the left.
  func.func @matvec(%a: tensor<20x5xi8>, %v: tensor<5xi8>, %c: tensor<20xi32>) -> tensor<20xi32> {
    %0 = linalg.matvec ins(%a, %v : tensor<20x5xi8>, tensor<5xi8>) outs(%c : tensor<20xi32>) -> tensor<20xi32>
    return %0 : tensor<20xi32>
  }

  // An N of 3 gets tiles of 4, in a transposed result.
  func.func @narrow_batch(%a: tensor<2x5x20xf32>, %b: tensor<2x5x3xf32>, %c: tensor<2x20x3xf32>) -> tensor<2x20x3xf32> {
    %0 = linalg.batch_matmul_transpose_a ins(%a, %b : tensor<2x5x20xf32>, tensor<2x5x3xf32>) outs(%c : tensor<2x20x3xf32>) -> tensor<2x20x3xf32>
    return %0 : tensor<2x20x3xf32>
  }

  // The unsigned extension moves onto the packed operand.
  func.func @unsigned(%v: tensor<9xi16>, %w: tensor<40x9xi4>, %c: tensor<40xi32>) -> tensor<40xi32> {
    %0 = linalg.generic {indexing_maps = [affine_map<(n, k) -> (k)>, affine_map<(n, k) -> (n, k)>, affine_map<(n, k) -> (n)>], iterator_types = ["parallel", "reduction"]}
        ins(%v, %w : tensor<9xi16>, tensor<40x9xi4>) outs(%c : tensor<40xi32>) {
    ^bb0(%x: i16, %y: i4, %z: i32):
      %wide_x = arith.extsi %x : i16 to i32
      %wide_y = arith.extui %y : i4 to i32
      %product = arith.muli %wide_y, %wide_x : i32
      %sum = arith.addi %product, %z : i32
      linalg.yield %sum : i32
    } -> tensor<40xi32>
    return %0 : tensor<40xi32>
  }
}
