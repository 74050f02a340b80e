//! Why a contraction will run in plain loops.

use crate::data::{Contraction, Role, Subscript, kernel_types, mmt4d_type};
use crate::dialects::{Mmt4d, Structured};
use crate::error::Span;
use crate::ir::{BlockId, Ir, Op};

const NO_MULTIPLY_ADD: &str = "it does not just add the products of its two inputs to its output";

/// The most contractions that get a remark of their own.
const MAX_REMARKS: usize = 20;

/// A remark on each contraction in `body`, as it was written, that no kernel can do. There are
/// more types of kernel if contractions `fuse` into planned matmuls.
pub(crate) fn slow_contractions(ir: &Ir, body: BlockId, fuse: bool) -> Vec<(String, Span)> {
    let mut slow = Vec::new();
    let mut note = |op: &Op| {
        let remark = |why| format!("'{}' op runs in plain loops, which are slow: {why}", op.name());
        slow.extend(why_slow(ir, op, fuse).map(|why| (remark(why), op.span)));
    };
    ir.ops(body).for_each(|op| ir.visit(op, &mut note));
    if let Some(others @ 1..) = slow.len().checked_sub(MAX_REMARKS + 1) {
        slow.truncate(MAX_REMARKS + 1);
        slow[MAX_REMARKS].0 = format!("this op and {others} more run in plain loops too");
    }
    slow
}

fn why_slow(ir: &Ir, op: &Op, fuse: bool) -> Option<String> {
    let Some(sum) = Contraction::of(ir, op) else {
        return looks_like_a_matmul(ir, op).then(|| NO_MULTIPLY_ADD.into());
    };
    let elements = [op.operands[0], op.operands[1], op.results[0]].map(|value| ir.element(value));
    let types @ [lhs, rhs, out] = sum.element_types(elements);
    let is_packed = op.kind.is_mmt4d();
    Some(match sum.roles() {
        _ if Mmt4d::of(ir, op).is_some() => return None,
        None => "one of its loops runs along only one operand".into(),
        Some(roles) if !roles.contains(&Role::K) => "it sums over no loop".into(),
        _ if !is_packed && kernel_types(types, fuse).is_some() => return None,
        _ if mmt4d_type(types).is_none() && mmt4d_type([rhs, lhs, out]).is_some() => {
            format!("the kernels take {lhs} only as the second operand of {rhs}")
        }
        _ if mmt4d_type(types).is_none() => {
            format!("no kernel multiplies {lhs} by {rhs} into {out}")
        }
        _ if is_packed => "a tile of 4-bit elements needs a static and even K".into(),
        _ => return None,
    })
}

/// Whether no operand of `op` runs along all its loops, so that it does more than read them once.
fn looks_like_a_matmul(ir: &Ir, op: &Op) -> bool {
    Structured::of(ir, op).is_some_and(|Structured { nest, .. }| {
        let lacks_a_loop =
            |map: &Vec<_>| (0..nest.loops).any(|i| !map.contains(&Subscript::Loop(i)));
        nest.maps.iter().all(lacks_a_loop)
    })
}
