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

// All of it is one named sequence. IREE 3.14 would verify several on its thread pool while it holds
// a lock that other tasks of that pool wait for, and so now and then hang. A sequence that
// propagates failures is a matcher: inside one that suppresses them, it gives its op or none.
module attributes {transform.with_named_sequence} {
  transform.named_sequence @call_on_many_tiles(%variant: !op {transform.readonly}) -> !op
      attributes {iree_codegen.tuning_spec_entrypoint} {
    %all = transform.structured.match ops{["linalg.mmt4d", "linalg.batch_mmt4d"]} in %variant : (!op) -> !op

    // An mmt4d that is fused with nothing reads and writes the dispatch's own buffers.
    %unfused = transform.foreach %all : !op -> !op {
    ^bb0(%each: !op):
      %found = transform.sequence %each : !op -> !op failures(suppress) {
      ^bb0(%candidate: !op):
        %matched = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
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
        transform.yield %matched : !op
      }
      transform.yield %found : !op
    }

    // The types that IREE has a call for. It widens u4 with a fused op, so s16u4 is not among them.
    %calls = transform.foreach %unfused : !op -> !op {
    ^bb0(%each: !op):
      %found = transform.sequence %each : !op -> !op failures(suppress) {
      ^bb0(%candidate: !op):
        %f32f32f32 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = f32, rhs_type = f32, output_type = f32 : !op -> !sizes
          transform.yield %op : !op
        }
        %f16f16f32 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16, output_type = f32 : !op -> !sizes
          transform.yield %op : !op
        }
        %f16f16f16 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = f16, rhs_type = f16, output_type = f16 : !op -> !sizes
          transform.yield %op : !op
        }
        %bf16bf16f32 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = bf16, rhs_type = bf16, output_type = f32 : !op -> !sizes
          transform.yield %op : !op
        }
        %bf16bf16bf16 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = bf16, rhs_type = bf16, output_type = bf16 : !op -> !sizes
          transform.yield %op : !op
        }
        %i8i8i32 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = i8, rhs_type = i8, output_type = i32 : !op -> !sizes
          transform.yield %op : !op
        }
        %i16i16i32 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = i16, rhs_type = i16, output_type = i32 : !op -> !sizes
          transform.yield %op : !op
        }
        %i16i8i32 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = i16, rhs_type = i8, output_type = i32 : !op -> !sizes
          transform.yield %op : !op
        }
        %i8i4i32 = transform.sequence %candidate : !op -> !op failures(propagate) {
        ^bb0(%op: !op):
          %sizes:4 = transform.iree.match.contraction %op, lhs_type = i8, rhs_type = i4, output_type = i32 : !op -> !sizes
          transform.yield %op : !op
        }
        %matched = transform.merge_handles %f32f32f32, %f16f16f32, %f16f16f16, %bf16bf16f32, %bf16bf16bf16,
            %i8i8i32, %i16i16i32, %i16i8i32, %i8i4i32 : !op
        transform.yield %matched : !op
      }
      transform.yield %found : !op
    }

    transform.foreach %calls : !op {
    ^bb0(%op: !op):
      %single = transform.structured.match ops{["linalg.mmt4d"]} in %op : (!op) -> !op
      %info = transform.param.constant
          #iree_codegen.compilation_info<lowering_config = #tiles, translation_info = #mmt4d> -> !param
      transform.annotate %single "compilation_info" = %info : !op, !param
      %batch = transform.structured.match ops{["linalg.batch_mmt4d"]} in %op : (!op) -> !op
      %batch_info = transform.param.constant
          #iree_codegen.compilation_info<lowering_config = #batch_tiles, translation_info = #mmt4d> -> !param
      transform.annotate %batch "compilation_info" = %batch_info : !op, !param
    }
    transform.yield %variant : !op
  }
}
