// With no pass, the text comes back as MLIR prints it.
// RUN:

!matrix = tensor<2x0x?xf32>
#sum = affine_map<(i, j)[n] -> (i - j * 2 + n mod 4 - 3, -i, (i + j) ceildiv n)>

module @outer attributes {tag.note = "tab\t, quote \" and é", tag.marked, tag.list = [1, 2 : i32, true, #sum], tag.sizes = array<i64: 1, -2>} {
  func.func private @"odd name"(%x: !matrix {tag.unused}) -> (!matrix {tag.kind = f32}) {
    %exact = arith.constant 1.5 : f32
    %third = arith.constant 0.3333333333 : f32
    %tiny = arith.constant 1.2345678e-10 : f32
    %infinity = arith.constant 0x7C00 : f16
    %byte = arith.constant 255 : i8
    %yes = arith.constant true
    func.return %x : !matrix
  }
  util.func @nothing() {
    util.return
  }
}
