// Every way of writing a constant tensor.

func.func @listed() -> (tensor<2x2xf32>, tensor<3xi1>, tensor<3xi4>, tensor<2x0xi8>) {
  %0 = arith.constant dense<[[1.5, -2.0], [0x7F800000, 1.0e-03]]> : tensor<2x2xf32>
  %1 = arith.constant dense<[true, false, 1]> : tensor<3xi1>
  %2 = arith.constant dense<[-8, 7, 15]> : tensor<3xi4>
  %3 = arith.constant dense<> : tensor<2x0xi8>
  return %0, %1, %2, %3 : tensor<2x2xf32>, tensor<3xi1>, tensor<3xi4>, tensor<2x0xi8>
}

func.func @splat() -> (tensor<3xbf16>, tensor<i32>, tensor<3xi16>) {
  %0 = arith.constant dense<0.5> : tensor<3xbf16>
  %1 = arith.constant dense<-7> : tensor<i32>
  %2 = arith.constant dense<"0x0201"> : tensor<3xi16>
  return %0, %1, %2 : tensor<3xbf16>, tensor<i32>, tensor<3xi16>
}

// MLIR gives a 4-bit element or a boolean a byte.
func.func @hexadecimal() -> (tensor<2xf16>, tensor<2xi4>, tensor<3xi1>) {
  %0 = arith.constant dense<"0x003C00c0"> : tensor<2xf16>
  %1 = arith.constant dense<"0x010F"> : tensor<2xi4>
  %2 = arith.constant dense<"0x000102"> : tensor<3xi1>
  return %0, %1, %2 : tensor<2xf16>, tensor<2xi4>, tensor<3xi1>
}

// So one byte is a splat.
func.func @narrow_splats() -> (tensor<4xi1>, tensor<9xi1>, tensor<2xi4>) {
  %0 = arith.constant dense<"0x01"> : tensor<4xi1>
  %1 = arith.constant dense<"0xFF"> : tensor<9xi1>
  %2 = arith.constant dense<"0x03"> : tensor<2xi4>
  return %0, %1, %2 : tensor<4xi1>, tensor<9xi1>, tensor<2xi4>
}

func.func @signed_hexadecimal() -> tensor<3xi8> {
  %0 = arith.constant dense<[-0x10, -0x80, 0xFF]> : tensor<3xi8>
  return %0 : tensor<3xi8>
}

func.func @resources() -> (tensor<2xi32>, tensor<2xi32>, tensor<4xi4>) {
  %0 = arith.constant dense_resource<bias> : tensor<2xi32>
  %1 = arith.constant dense_resource<bias> : tensor<2xi32>
  %2 = arith.constant dense_resource<"layer 0"> : tensor<4xi4>
  return %0, %1, %2 : tensor<2xi32>, tensor<2xi32>, tensor<4xi4>
}

{-#
  dialect_resources: {
    builtin: {bias: "0x0400000001000000FEFFFFFF", "layer 0": "0x010000002143", unused: "0x01000000"}
  },
  external_resources: {mlir_reproducer: {pipeline: "builtin.module(cse)", verify_each: true}}
#-}
