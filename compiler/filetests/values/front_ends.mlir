// The ops that are rewritten on the way in.

func.func @powers() -> (tensor<3xf32>, tensor<3xf32>, tensor<3xf16>) {
  %x = arith.constant dense<[-2.0, 0.5, -1.0]> : tensor<3xf32>
  %three = arith.constant dense<3> : tensor<3xi64>
  %cubes = math.fpowi %x, %three fastmath<fast> : tensor<3xf32>, tensor<3xi64>
  %n = arith.constant dense<[0, -2, 16777217]> : tensor<3xi32>
  %any = math.fpowi %x, %n : tensor<3xf32>, tensor<3xi32>
  %half = arith.truncf %x : tensor<3xf32> to tensor<3xf16>
  %halves = math.fpowi %half, %n : tensor<3xf16>, tensor<3xi32>
  return %cubes, %any, %halves : tensor<3xf32>, tensor<3xf32>, tensor<3xf16>
}

func.func @softmax() -> tensor<2x2xf32> {
  %x = arith.constant dense<[[1000.0, 0.0], [1000.0, -1000.0]]> : tensor<2x2xf32>
  %0 = linalg.softmax dimension(0) ins(%x : tensor<2x2xf32>) outs(%x : tensor<2x2xf32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

func.func @shapes() -> (tensor<?x?xi8>, tensor<3x?xi8>, tensor<1x2xi64>, tensor<i8>) {
  %x = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : tensor<2x3xi8>
  %two = arith.constant 2 : i64
  %three = arith.constant 3 : i64
  %shape = tensor.from_elements %three, %two : tensor<2xi64>
  %0 = tensor.reshape %x(%shape) : (tensor<2x3xi8>, tensor<2xi64>) -> tensor<?x?xi8>
  %column = arith.constant dense<[[7], [8], [9]]> : tensor<3x1xi8>
  %1 = tensor.concat dim(1) %column, %0, %column : (tensor<3x1xi8>, tensor<?x?xi8>, tensor<3x1xi8>) -> tensor<3x?xi8>
  %2 = tensor.from_elements %two, %three : tensor<1x2xi64>
  %one = arith.constant 1 : i8
  %3 = tensor.from_elements %one : tensor<i8>
  return %0, %1, %2, %3 : tensor<?x?xi8>, tensor<3x?xi8>, tensor<1x2xi64>, tensor<i8>
}

func.func @bitcasts() -> (tensor<2x4xi4>, tensor<?xf16>, tensor<f32>, tensor<2x2xui8>) {
  %x = arith.constant dense<[0x21, 0x00, 0x80, 0x3F]> : tensor<4xi8>
  %two = arith.constant 2 : index
  %0 = flow.tensor.bitcast %x : tensor<4xi8> -> tensor<2x4xi4>
  %1 = flow.tensor.bitcast %x : tensor<4xi8> -> tensor<?xf16>{%two}
  %2 = flow.tensor.bitcast %1 : tensor<?xf16>{%two} -> tensor<f32>
  %3 = flow.tensor.bitcast %x : tensor<4xi8> -> tensor<2x2xui8>
  return %0, %1, %2, %3 : tensor<2x4xi4>, tensor<?xf16>, tensor<f32>, tensor<2x2xui8>
}
