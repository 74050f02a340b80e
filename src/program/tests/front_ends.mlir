// What importers write: sizes as i64, assertions, and the ops that are rewritten on the way in.
func.func @f(%x: tensor<?x6xf32>, %n: tensor<?x6xi32>) -> (tensor<?x2x3xf32>, tensor<?x6xf32>, tensor<?x48xi4>, tensor<?x3xi64>, tensor<2xi64>) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i64
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %dim = tensor.dim %x, %c0 : tensor<?x6xf32>
  %rows = arith.index_cast %dim : index to i64
  %natural = arith.cmpi sge, %rows, %zero : i64
  cf.assert %natural, "a size is \"never\" negative */"
  %twice = arith.muli %rows, %two : i64
  %one = arith.extui %natural : i1 to i64
  %again = arith.shrsi %twice, %one : i64
  %shape = tensor.from_elements %again, %two, %three : tensor<3xi64>
  %squares = linalg.generic {indexing_maps = [affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i, j)>], iterator_types = ["parallel", "parallel"]}
      ins(%x : tensor<?x6xf32>) outs(%x : tensor<?x6xf32>) {
  ^bb0(%in: f32, %out: f32):
    %is_number = arith.cmpf ord, %in, %in : f32
    cf.assert %is_number, "not a number"
    %square = math.fpowi %in, %two : f32, i64
    linalg.yield %square : f32
  } -> tensor<?x6xf32>
  %soft = linalg.softmax dimension(1) ins(%squares : tensor<?x6xf32>) outs(%x : tensor<?x6xf32>) -> tensor<?x6xf32>
  %0 = tensor.reshape %soft(%shape) : (tensor<?x6xf32>, tensor<3xi64>) -> tensor<?x2x3xf32>
  %1 = tensor.concat dim(0) %x, %squares : (tensor<?x6xf32>, tensor<?x6xf32>) -> tensor<?x6xf32>
  %2 = flow.tensor.bitcast %n : tensor<?x6xi32>{%dim} -> tensor<?x48xi4>{%dim}
  %3 = flow.tensor.bitcast %n : tensor<?x6xi32>{%dim} -> tensor<?x3xi64>{%dim}
  %4 = tensor.from_elements %twice, %three : tensor<2xi64>
  return %0, %1, %2, %3, %4 : tensor<?x2x3xf32>, tensor<?x6xf32>, tensor<?x48xi4>, tensor<?x3xi64>, tensor<2xi64>
}
