//! Turns `stream.tensor.sizeof` into arithmetic. The host does not know a device's tiles, so it
//! sizes an encoded tensor by `round_dims_to`.

use super::fold;
use crate::data::{ElementType::Index, ScalarOp::CeilDivUI, ScalarOp::MulI};
use crate::error::Result;
use crate::ir::{BlockId, Builder, Ir, Mixed, Op, OpKind, Value};

pub(super) fn run(ir: &mut Ir, body: BlockId) -> Result<()> {
    ir.rewrite(body, |b, op| (op.kind == OpKind::SizeOf).then(|| bytes(b, op)).transpose())?;
    fold::run(ir, body, &[])
}

fn bytes(b: &mut Builder, op: &Op) -> Result<Vec<Value>> {
    let ty = op.subject()?;
    let mut sizes: Vec<_> = ty.with_dims(&op.operands)?.into_iter().map(|i| b.index(i)).collect();
    for (dimension, multiple) in ty.roundings()? {
        let multiple = b.index(multiple);
        let count = b.scalar(CeilDivUI, &[sizes[dimension], multiple], Index);
        sizes[dimension] = b.scalar(MulI, &[count, multiple], Index);
    }
    // Static sizes come first, so that they fold, and a constant stands on the right.
    let (fixed, dynamic): (Vec<_>, Vec<_>) =
        sizes.into_iter().partition(|&size| b.as_constant(size).is_some());
    let mut bytes = b.index(ty.element.bytes().unwrap_or(1));
    for size in [fixed, dynamic].concat() {
        let factors = if b.as_constant(bytes).is_some() { [size, bytes] } else { [bytes, size] };
        bytes = b.scalar(MulI, &factors, Index);
    }
    if ty.element.bytes().is_none() {
        let per_byte = b.index(Mixed::Static(2));
        bytes = b.scalar(CeilDivUI, &[bytes, per_byte], Index);
    }
    Ok(vec![bytes])
}
