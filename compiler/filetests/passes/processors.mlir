// RUN: --canonicalize

// 4 × 3 × 1 workgroups.
#workload = dense<[100, 6, 1]> : tensor<3xi32>
#size = dense<[32, 2, 1]> : tensor<3xi32>

// 32, 2, 1, unknown and 0.
func.func @gpu() -> (index, index, index, index, index) attributes {iree.executable.export,
    iree.executable.workload = #workload, iree.executable.workgroup_size = #size} {
  %0 = gpu.block_dim x
  %1 = gpu.block_dim y
  %2 = gpu.block_dim z
  %3 = gpu.thread_id x
  %4 = gpu.thread_id z
  return %0, %1, %2, %3, %4 : index, index, index, index, index
}

// 4, 3, 32, 2, unknown and 0.
func.func @hal() -> (index, index, index, index, index, index) attributes {iree.executable.export,
    iree.executable.workload = #workload, iree.executable.workgroup_size = #size} {
  %0 = hal.interface.workgroup.count[0] : index
  %1 = hal.interface.workgroup.count[1] : index
  %2 = hal.interface.workgroup.size[0] : index
  %3 = hal.interface.workgroup.size[1] : index
  %4 = hal.interface.workgroup.id[1] : index
  %5 = hal.interface.workgroup.id[2] : index
  return %0, %1, %2, %3, %4, %5 : index, index, index, index, index, index
}

// 4, 3, 32, 2, unknown and 0.
func.func @flow() -> (index, index, index, index, index, index) attributes {iree.executable.export,
    iree.executable.workload = #workload, iree.executable.workgroup_size = #size} {
  %0 = flow.dispatch.workgroup.count[0] : index
  %1 = flow.dispatch.workgroup.count[1] : index
  %2 = flow.dispatch.workgroup.size[0] : index
  %3 = flow.dispatch.workgroup.size[1] : index
  %4 = flow.dispatch.workgroup.id[1] : index
  %5 = flow.dispatch.workgroup.id[2] : index
  return %0, %1, %2, %3, %4, %5 : index, index, index, index, index, index
}

// Only a launch size of 1 decides the count.
func.func @no_workgroup_size() -> (index, index, index) attributes {iree.executable.export,
    iree.executable.workload = #workload} {
  %0 = hal.interface.workgroup.count[0] : index
  %1 = hal.interface.workgroup.count[2] : index
  %2 = gpu.block_dim x
  return %0, %1, %2 : index, index, index
}

// Nothing is known.
func.func @not_exported() -> (index) attributes {iree.executable.workload = #workload} {
  %0 = hal.interface.workgroup.count[2] : index
  return %0 : index
}
