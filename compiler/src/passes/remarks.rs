//! Why a contraction will run in plain loops.

use crate::{
    Mmt4d, Module, Remark,
    data::{Contraction, Role},
    dialects::{OpKind, matmul_type},
    ir::{BlockId, Ir, Op},
};

/// A remark on each contraction in `body`, as it was written, that no kernel can do.
pub(crate) fn slow_contractions(module: &Module, body: BlockId) -> Vec<Remark> {
    let mut remarks = Vec::new();
    for op in module.ir.ops(body) {
        if let Some(why) = why_slow(&module.ir, op) {
            let message = format!("'{}' op runs in plain loops, which are slow: {why}", op.name());
            remarks.push(Remark::new(&module.source, op.span, &message));
        }
        remarks.extend(op.regions.iter().flat_map(|&region| slow_contractions(module, region)));
    }
    remarks
}

fn why_slow(ir: &Ir, op: &Op) -> Option<String> {
    let sum = match op.kind {
        OpKind::StablehloDot => Contraction::like(op.dot_kind(ir).ok()?),
        _ => Contraction::of(ir, op).filter(|_| Mmt4d::of(ir, op).is_none())?,
    };
    let elements = [op.operands[0], op.operands[1], op.results[0]].map(|value| ir.element(value));
    let types @ [lhs, rhs, out] = sum.element_types(elements);
    Some(match sum.roles() {
        None => "one of its loops runs along only one operand".into(),
        Some(roles) if !roles.contains(&Role::K) => "it sums over no loop".into(),
        _ if matmul_type(types).is_none() && matmul_type([rhs, lhs, out]).is_some() => {
            format!("the kernels take {lhs} only as the second operand of {rhs}")
        }
        _ if matmul_type(types).is_none() => {
            format!("no kernel multiplies {lhs} by {rhs} into {out}")
        }
        _ if matches!(op.kind, OpKind::Mmt4d | OpKind::BatchMmt4d) => {
            "a tile of 4-bit elements needs a static and even K".into()
        }
        _ => return None,
    })
}
