// RUN: --tilewright-annotate-launch

!three = tensor<3xi32>

func.func @keeps_inner_ones() attributes {iree.executable.export,
    iree.executable.workload = dense<[1, 1, 7]> : !three, iree.executable.workgroup_size = dense<[32, 1, 2]> : !three} {
  return
}

func.func @drops_trailing_ones() attributes {iree.executable.export,
    iree.executable.workload = dense<[100, 1, 1]> : !three, iree.executable.workgroup_size = dense<[32, 1, 1]> : !three} {
  return
}

func.func @keeps_one_dimension() attributes {iree.executable.export,
    iree.executable.workload = dense<1> : !three, iree.executable.workgroup_size = dense<[8, 8]> : tensor<2xi64>} {
  return
}
