// The generic form, locations, other dialects' attributes, and the encodings of other releases.
// Größe: text need not be ASCII.
// RUN:

#mk = affine_map<(m, n, k) -> (m, k)>
#kn = affine_map<(m, n, k) -> (k, n)>
#mn = affine_map<(m, n, k) -> (m, n)>
#all = affine_map<(i, j) -> (i, j)>
!square = tensor<2x2xf32>
#model = loc("modèle.py":3:14)

"builtin.module"() ({
  "func.func"() <{function_type = (!square) -> !square, sym_name = "générique"}> ({
  ^bb0(%a: !square loc(#model)):
    %zero = "arith.constant"() <{value = 0.0 : f32}> : () -> f32 loc(unknown)
    %0 = "linalg.fill"(%zero, %a) <{operandSegmentSizes = array<i32: 1, 1>}> ({
    ^bb0(%x: f32, %y: f32):
      "linalg.yield"(%x) : (f32) -> ()
    }) : (f32, !square) -> !square loc(fused["a -> b"(#model), callsite(#model at #later)])
    %1 = "linalg.matmul"(%a, %a, %0) {linalg.memoized_indexing_maps = [#mk, #kn, #mn]} : (!square, !square, !square) -> !square
    %2 = "linalg.generic"(%1, %a) <{indexing_maps = [#all, #all], iterator_types = [#linalg.iterator_type<parallel>, #linalg.iterator_type<parallel>]}> ({
    ^bb0(%x: f32, %y: f32):
      %3 = "arith.cmpf"(%x, %y) <{fastmath = #arith.fastmath<none>, predicate = 4 : i64}> : (f32, f32) -> i1
      %4 = "arith.select"(%3, %x, %y) : (i1, f32, f32) -> f32
      "linalg.yield"(%4) : (f32) -> ()
    }) {note = #other.thing<maps = [#all], "}">, callee = @a::@b} : (!square, !square) -> !square
    %c0 = arith.constant 0 : index
    %3 = "tensor.extract_slice"(%2, %c0) <{static_offsets = array<i64: -9223372036854775808, 0>, static_sizes = array<i64: 2, 2>, static_strides = array<i64: 1, 1>}> : (!square, index) -> !square
    "func.return"(%3) : (!square) -> ()
  }) : () -> ()

  func.func @encodings(%a: tensor<3x?xf32> {name = "输入"} loc(#model)) {
    %role = iree_encoding.set_encoding %a : tensor<3x?xf32> -> tensor<3x?xf32,
      #iree_encoding.encoding<role = RHS, element_types = [f32, f32, f32], user_indexing_maps = [#mk, #kn, #mn]>>
    %k = arith.constant 5 : index
    %sizes = iree_encoding.set_encoding %a encoding_dims{%k} : tensor<3x?xf32> -> tensor<3x?xf32,
      #iree_encoding.encoding<operand_index = 0 : index, op_type = matmul, element_types = [f32, f32, f32],
                              user_indexing_maps = [#mk, #kn, #mn], iteration_sizes = [3, 250, ?]>>
    return loc(#later)
  } loc(#later)
}) : () -> ()
#later = loc("modèle.py":4:1)
