// VMVX asks for its tiles. N is narrow, so the LHS asks for those of an RHS.
// RUN: --iree-global-opt-set-encoding=padding-ops=false --iree-codegen-cpu-materialize-encoding --cse
// RUN: --iree-codegen-cpu-lower-to-ukernels --cse

#vmvx = #hal.executable.target<"vmvx", "vmvx-bytecode-fb", {ukernels = "all"}>
func.func @f(%a: tensor<?x5xf32>, %b: tensor<5x3xf32>, %c: tensor<?x3xf32>) -> tensor<?x3xf32> attributes {hal.executable.target = #vmvx} {
  %0 = linalg.matmul ins(%a, %b : tensor<?x5xf32>, tensor<5x3xf32>) outs(%c : tensor<?x3xf32>) -> tensor<?x3xf32>
  return %0 : tensor<?x3xf32>
}
