// Sizes that are chosen by comparing others, as front ends write the bounds of a slice.
!v = tensor<?xf32>

func.func @f(%x: !v, %flags: tensor<1xi1>) -> (!v, !v, tensor<1xi1>) {
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c18 = arith.constant 18 : index
  %true = arith.constant true
  %size = tensor.dim %x, %c0 : !v
  %is_short = arith.cmpi slt, %size, %c2 : index
  %head = arith.select %is_short, %size, %c2 : index
  %0 = tensor.extract_slice %x[0] [%head] [1] : !v to !v

  // Without a sign, a negative difference is large.
  %rest = arith.subi %size, %c2 : index
  %is_few = arith.cmpi ule, %rest, %c18 : index
  %is_18 = arith.cmpi eq, %size, %c18 : index
  %is_other = arith.xori %is_18, %true : i1
  %both = arith.andi %is_few, %is_other : i1
  %tail = arith.select %both, %rest, %c0 : index
  %1 = tensor.extract_slice %x[%head] [%tail] [1] : !v to !v

  %either = arith.ori %is_short, %is_18 : i1
  %2 = linalg.fill ins(%either : i1) outs(%flags : tensor<1xi1>) -> tensor<1xi1>
  return %0, %1, %2 : !v, !v, tensor<1xi1>
}
