func.func @captures_by_name(%n: index) {
  flow.dispatch.workgroups[%n]() : () -> () = () {
    %0 = flow.dispatch.workload.ordinal %n, 0 : index
    flow.return
  }
  return
}
// -----
func.func @four_axes(%n: index) {
  flow.dispatch.workgroups[%n, %n, %n, %n]() : () -> () = () { flow.return }
  return
}
// -----
func.func @no_binding_for_the_result(%n: index) {
  %0 = flow.dispatch.workgroups[%n]() : () -> tensor<4xf32> = () { flow.return }
  return
}
// -----
func.func @another_type(%a: tensor<4xf32>) {
  flow.dispatch.workgroups(%a) : (tensor<4xf32>) -> () = (%in: !flow.dispatch.input<5xf32>) { flow.return }
  return
}
// -----
func.func @tied_to_an_input(%a: tensor<4xf32>) {
  %0 = flow.dispatch.workgroups(%a) : (tensor<4xf32>) -> %a = (%in: !flow.dispatch.input<4xf32>) { flow.return }
  return
}
// -----
func.func @stores_into_an_input(%a: tensor<4xf32>, %in: !flow.dispatch.input<4xf32>) {
  flow.dispatch.tensor.store %a, %in : tensor<4xf32> -> !flow.dispatch.input<4xf32>
  return
}
// -----
func.func @loads_another_size(%in: !flow.dispatch.input<4xf32>) {
  %0 = flow.dispatch.tensor.load %in, offsets = [0], sizes = [2], strides = [1] : !flow.dispatch.input<4xf32> -> tensor<3xf32>
  return
}
// -----
func.func @no_such_axis() {
  %0 = flow.dispatch.workgroup.id[3] : index
  return
}
// -----
func.func @no_such_dimension(%a: tensor<?x4xf32>) {
  %shape = shapex.get_ranked_shape %a : tensor<?x4xf32> -> !shapex.ranked_shape<[?,4]>
  %0 = shapex.ranked_dim %shape[2] : !shapex.ranked_shape<[?,4]> -> index
  return
}
