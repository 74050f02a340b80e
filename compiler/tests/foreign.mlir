// In MLIR's generic form, with ops, types and attributes that we do not know, and ops that we cannot take.
!a = tensor<32x32xi8>
!c = tensor<32x32xi32>
"builtin.module"() ({
  "func.func"() <{function_type = (memref<?xcomplex<f32>>) -> (), sym_name = "outside", sym_visibility = "private"}> ({}) : () -> ()
  "func.func"() <{function_type = (!a, !c, index, tensor<4xf32>) -> (!c, index, tensor<4xf32>), sym_name = "f"}> ({
  ^bb0(%a: !a, %c: !c, %n: index, %x: tensor<4xf32>):
    %first = "linalg.matmul"(%a, %a, %c) : (!a, !a, !c) -> !c
    %last = "scf.for"(%n, %n, %n, %first) ({
    ^bb0(%i: index, %sum: !c):
      %next = "linalg.matmul"(%a, %a, %sum) : (!a, !a, !c) -> !c
      "scf.yield"(%next) : (!c) -> ()
    }) : (index, index, index, !c) -> !c
    %size = "tensor.dim"(%last, %n) : (!c, index) -> index
    %odd = "arith.constant"() <{value = dense<1.5> : vector<4xf8E5M2>}> : () -> vector<4xf8E5M2>
    %soft = "linalg.softmax"(%x, %x) <{dimension = 0 : i64}> : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
    "func.return"(%last, %size, %soft) : (!c, index, tensor<4xf32>) -> ()
  }) : () -> ()
}) : () -> ()
