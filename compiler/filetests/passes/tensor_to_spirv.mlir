// RUN: --convert-tensor-to-spirv

// Two look-ups share one variable. The constant that is returned stays a tensor.
func.func @looks_up(%seed: tensor<index>) -> (tensor<f32>, tensor<2xi32>) {
  %table = arith.constant dense<[[1.0, 2.0, 4.0], [8.0, 16.0, 32.0]]> : tensor<2x3xf32>
  %single = arith.constant dense<[0.5]> : tensor<1xf32>
  %kept = arith.constant dense<[5, 6]> : tensor<2xi32>
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %any = tensor.extract %seed[] : tensor<index>
  %column = arith.remui %any, %c3 : index
  %a = tensor.extract %table[%c1, %column] : tensor<2x3xf32>
  %b = tensor.extract %table[%c0, %c1] : tensor<2x3xf32>
  %c = tensor.extract %single[%c0] : tensor<1xf32>
  %sum = math.fma %a, %b, %c : f32
  %empty = tensor.empty() : tensor<f32>
  %result = linalg.fill ins(%sum : f32) outs(%empty : tensor<f32>) -> tensor<f32>
  return %result, %kept : tensor<f32>, tensor<2xi32>
}

// A function of scalars is converted too, with `index` as `i32`. An empty tensor is left alone.
func.func @scalars(%i: index, %j: index) -> i32 {
  %none = arith.constant dense<> : tensor<0x3xi32>
  %table = arith.constant dense<[[3, 1], [4, 1], [5, 9]]> : tensor<3x2xi32>
  %both = arith.andi %i, %j : index
  %0 = tensor.extract %table[%i, %both] : tensor<3x2xi32>
  return %0 : i32
}
