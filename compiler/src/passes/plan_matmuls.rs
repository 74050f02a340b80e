//! Turns an encoded contraction, from its `set_encoding`s to its `unset_encoding`, into one planned
//! matmul. That stands for the pack, mmt4d and unpack which materializing would make.

use super::fold;
use crate::data::{Contraction, planned_type};
use crate::dialects::{Planned, Slice};
use crate::error::Result;
use crate::ir::{BlockId, Builder, Ir, Op, OpKind, Value};

pub(super) fn run(ir: &mut Ir, body: BlockId) -> Result<()> {
    fold::run(ir, body, &[(OpKind::UnsetEncoding, plan), (OpKind::ExtractSlice, whole_result)])
}

fn plan(b: &mut Builder, unset: &Op) -> Result<Option<Value>> {
    let Some(op) = b.definition(unset.operands[0]).cloned() else { return Ok(None) };
    let Some(sum) = Contraction::of(b, &op) else { return Ok(None) };
    let mut operands = [0, 1, 2].map(|i| op.operands[i]);
    let elements = sum.element_types(operands.map(|value| b.element(value)));
    let Some(ty) = planned_type(elements) else { return Ok(None) };
    for operand in &mut operands {
        let Some(flat) = unencoded(b, *operand)? else { return Ok(None) };
        *operand = flat;
    }
    let Some(planned) = Planned::new(ty, &sum, operands) else { return Ok(None) };
    let (result, ty) = (b.planned(&planned), b.tensor(unset.results[0])?.clone());
    Ok(Some(b.cast(result, ty)))
}

/// The tensor that `encoded` is an encoding of.
fn unencoded(b: &mut Builder, encoded: Value) -> Result<Option<Value>> {
    let Some(op) = b.definition(encoded).cloned() else { return Ok(None) };
    if op.kind == OpKind::SetEncoding {
        return Ok(Some(op.operands[0]));
    }
    let (OpKind::Fill | OpKind::Empty, Some(_)) = (op.kind, b.ty(encoded).encoding()) else {
        return Ok(None);
    };
    let sizes = b.sizes(encoded)?;
    let empty = b.empty_of(b.tensor(encoded)?.unencoded(), &sizes)?;
    Ok(Some(if op.kind == OpKind::Fill { b.fill(op.operands[0], empty) } else { empty }))
}

/// A planned matmul's result has no padding for a slice to drop.
fn whole_result(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let slice = Slice::of(op);
    if b.defined_by(slice.whole, OpKind::Planned).is_none() || !slice.is_prefix(b) {
        return Ok(None);
    }
    let sizes = b.sizes(slice.whole)?;
    let is_whole = sizes.iter().zip(&slice.sizes).all(|(&own, &cut)| b.is_same_size(own, cut));
    let ty = b.tensor(op.results[0])?.clone();
    Ok(is_whole.then(|| b.cast(slice.whole, ty)))
}
