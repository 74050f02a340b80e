// RUN: --tilewright-annotate-launch
func.func @not_exported() attributes {iree.executable.workload = dense<4> : tensor<1xi32>} { return }
// -----
func.func @no_workload() attributes {iree.executable.export} { return }
// -----
func.func @no_workgroup_size() attributes {iree.executable.export,
    iree.executable.workload = dense<4> : tensor<1xi32>} { return }
// -----
func.func @no_axis() attributes {iree.executable.export,
    iree.executable.workload = dense<> : tensor<0xi32>} { return }
// -----
func.func @four_axes() attributes {iree.executable.export,
    iree.executable.workload = dense<2> : tensor<4xi32>} { return }
// -----
func.func @empty_workgroups() attributes {iree.executable.export,
    iree.executable.workload = dense<4> : tensor<1xi32>,
    iree.executable.workgroup_size = dense<0> : tensor<1xi32>} { return }
