// IREE's tuning spec for our kernels. By itself IREE calls mmt4d for one tile at a time; this makes
// a call cover many, so that the library can block for registers and caches.
//
// A configuration here holds no vector sizes for mmt4d, so it suits only an op that becomes a call
// and needs no buffer of its own. The matchers leave any other op to IREE.

!op = !transform.any_op
!param = !transform.any_param
!sizes = !transform.param<i64>

#mmt4d = #iree_codegen.translation_info<pipeline = #iree_cpu.pipeline<Mmt4dTilingExpert>>

// A call is one workgroup. Tall calls reuse each slab of the RHS, and narrow ones leave work for
// several threads. Twelve is a whole number of any kernel's blocks.
#tiles = #iree_cpu.lowering_config<distribution = [128, 12, 0, 0, 0, 0]>
#batch_tiles = #iree_cpu.lowering_config<distribution = [1, 128, 12, 0, 0, 0, 0]>

module attributes {transform.with_named_sequence, iree_codegen.tuning_spec_with_default_entrypoint} {
  transform.named_sequence @__kernel_config(%variant: !op {transform.consumed}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %tuned = transform.foreach_match in %variant
        @f32f32f32 -> @call_on_many_tiles,
        @f16f16f32 -> @call_on_many_tiles,
        @f16f16f16 -> @call_on_many_tiles,
        @bf16bf16f32 -> @call_on_many_tiles,
        @bf16bf16bf16 -> @call_on_many_tiles,
        @i8i8i32 -> @call_on_many_tiles,
        @i16i16i32 -> @call_on_many_tiles,
        @i16i8i32 -> @call_on_many_tiles,
        @i8i4i32 -> @call_on_many_tiles : (!op) -> !op
    transform.yield %tuned : !op
  }

  transform.named_sequence @call_on_many_tiles(%op: !op {transform.readonly}) {
    %single = transform.structured.match ops{["linalg.mmt4d"]} in %op : (!op) -> !op
    %info = transform.param.constant
        #iree_codegen.compilation_info<lowering_config = #tiles, translation_info = #mmt4d> -> !param
    transform.annotate %single "compilation_info" = %info : !op, !param
    %batch = transform.structured.match ops{["linalg.batch_mmt4d"]} in %op : (!op) -> !op
    %batch_info = transform.param.constant
        #iree_codegen.compilation_info<lowering_config = #batch_tiles, translation_info = #mmt4d> -> !param
    transform.annotate %batch "compilation_info" = %batch_info : !op, !param
    transform.yield
  }

  // Matches an mmt4d that is fused with nothing: it reads and writes the dispatch's own buffers.
  transform.named_sequence @unfused(%op: !op {transform.readonly}) -> !op {
    transform.match.operation_name %op ["linalg.mmt4d", "linalg.batch_mmt4d"] : !op
    %lhs = transform.get_producer_of_operand %op[0] : (!op) -> !op
    transform.match.operation_name %lhs ["iree_tensor_ext.dispatch.tensor.load"] : !op
    %rhs = transform.get_producer_of_operand %op[1] : (!op) -> !op
    transform.match.operation_name %rhs ["iree_tensor_ext.dispatch.tensor.load"] : !op
    %user = transform.match.structured failures(propagate) %op : (!op) -> !op {
    ^bb0(%structured: !op):
      %only = transform.match.structured.result %structured[0] single : (!op) -> !op
      transform.match.structured.yield %only : !op
    }
    transform.match.operation_name %user ["iree_tensor_ext.dispatch.tensor.store"] : !op
    transform.yield %op : !op
  }

  // The types that IREE has a call for. It widens u4 with a fused op, so s16u4 is not among them.
  transform.named_sequence @f32f32f32(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = f32, rhs_type = f32, output_type = f32 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @f16f16f32(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = f16, rhs_type = f16, output_type = f32 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @f16f16f16(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = f16, rhs_type = f16, output_type = f16 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @bf16bf16f32(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = bf16, rhs_type = bf16, output_type = f32 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @bf16bf16bf16(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = bf16, rhs_type = bf16, output_type = bf16 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @i8i8i32(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = i8, rhs_type = i8, output_type = i32 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @i16i16i32(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = i16, rhs_type = i16, output_type = i32 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @i16i8i32(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = i16, rhs_type = i8, output_type = i32 : !op -> !sizes
    transform.yield %found : !op
  }
  transform.named_sequence @i8i4i32(%op: !op {transform.readonly}) -> !op {
    %found = transform.include @unfused failures(propagate) (%op) : (!op) -> !op
    %sizes:4 = transform.iree.match.contraction %found, lhs_type = i8, rhs_type = i4, output_type = i32 : !op -> !sizes
    transform.yield %found : !op
  }
}
