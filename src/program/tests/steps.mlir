// Contractions of unsigned bytes and of types that are converted, and the later steps of an epilogue.
#all = affine_map<(m, n) -> (m, n)>
#row = affine_map<(m, n) -> (m)>
!x = tensor<?x?xf32>
!sums = tensor<?x?xi32>
!codes = tensor<?x3xui8>
!words = tensor<?x?xi16>

func.func @f(%x: !x, %gate: !x, %bytes: tensor<?x?xi8>, %unsigned: tensor<?x?xui8>, %start: !sums,
             %codes: !codes, %pairs: tensor<?x2xi32>, %words: !words, %halves: tensor<?x?xf16>,
             %brains: tensor<?x?xbf16>, %totals: tensor<?xf32>, %long: tensor<2x300xf32>)
    -> (!x, !x, !x, !sums, !sums, tensor<?x2xi32>, !sums, !words, tensor<?x?xf16>, tensor<?xf32>,
        tensor<2x300xf32>) {
  %one = arith.constant 1.0 : f32
  %product = linalg.matmul ins(%x, %gate : !x, !x) outs(%x : !x) -> !x
  %gated = linalg.generic {indexing_maps = [#all, #all, #all, #all], iterator_types = ["parallel", "parallel"]}
      ins(%product, %gate, %x : !x, !x, !x) outs(%x : !x) {
  ^bb0(%sum: f32, %factor: f32, %term: f32, %old: f32):
    %0 = arith.negf %sum : f32
    %1 = math.exp %0 : f32
    %2 = arith.addf %1, %one : f32
    %3 = arith.divf %one, %2 : f32
    %4 = arith.mulf %factor, %3 : f32
    %5 = arith.addf %4, %term : f32
    linalg.yield %5 : f32
  } -> !x
  %mixed = linalg.matmul ins(%x, %bytes : !x, tensor<?x?xi8>) outs(%gate : !x) -> !x
  %bent = math.tanh %mixed : !x
  %both = linalg.matmul ins(%halves, %brains : tensor<?x?xf16>, tensor<?x?xbf16>) outs(%x : !x) -> !x
  %doubled = arith.addf %both, %both : !x

  %signed = linalg.matmul ins(%unsigned, %bytes : tensor<?x?xui8>, tensor<?x?xi8>) outs(%start : !sums) -> !sums
  %signless = linalg.matmul {cast = #linalg.type_fn<cast_unsigned>}
      ins(%bytes, %bytes : tensor<?x?xi8>, tensor<?x?xi8>) outs(%start : !sums) -> !sums
  %weights = arith.constant dense<[[64, -64], [64, -64], [3, 5]]> : tensor<3x2xi8>
  %packed = linalg.matmul ins(%codes, %weights : !codes, tensor<3x2xi8>)
      outs(%pairs : tensor<?x2xi32>) -> tensor<?x2xi32>
  %swapped = linalg.matmul ins(%bytes, %unsigned : tensor<?x?xi8>, tensor<?x?xui8>) outs(%start : !sums) -> !sums
  %wrapped = linalg.matmul ins(%bytes, %words : tensor<?x?xi8>, !words) outs(%words : !words) -> !words
  %rounded = linalg.matmul ins(%brains, %words : tensor<?x?xbf16>, !words)
      outs(%halves : tensor<?x?xf16>) -> tensor<?x?xf16>

  // One function takes blocks of a reduction, and the other waits for it.
  %summed = linalg.generic {indexing_maps = [#all, #row], iterator_types = ["parallel", "reduction"]}
      ins(%x : !x) outs(%totals : tensor<?xf32>) {
  ^bb0(%term: f32, %sum: f32):
    %0 = math.exp %term : f32
    %1 = math.erf %sum : f32
    %2 = arith.addf %0, %1 : f32
    linalg.yield %2 : f32
  } -> tensor<?xf32>
  %inner = math.erf %long : tensor<2x300xf32>
  %outer = math.exp %inner : tensor<2x300xf32>
  return %gated, %bent, %doubled, %signed, %signless, %packed, %swapped, %wrapped, %rounded, %summed, %outer
      : !x, !x, !x, !sums, !sums, tensor<?x2xi32>, !sums, !words, tensor<?x?xf16>, tensor<?xf32>,
        tensor<2x300xf32>
}
