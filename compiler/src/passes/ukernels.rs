//! Turns mmt4d, pack and unpack into calls, wherever the target allows it and the ABI has the type.

use super::{backend::Backend, fold};
use crate::{
    ElementType, Scalar,
    data::{Contraction, Tiling},
    dialects::{Call, Mmt4d, OpKind, matmul_type},
    error::Result,
    ir::{BlockId, Builder, Ir, Op, Value},
};

pub(super) fn run(
    ir: &mut Ir,
    body: BlockId,
    backend: &Backend,
    round_each_step: bool,
) -> Result<()> {
    ir.rewrite(body, |b, op| {
        let call = match op.kind {
            OpKind::Mmt4d if backend.has_ukernel("mmt4d") => mmt4d(b, op, round_each_step)?,
            OpKind::Pack if backend.has_ukernel("pack") => pack(b, op)?,
            OpKind::Unpack if backend.has_ukernel("unpack") => unpack(b, op)?,
            _ => None,
        };
        Ok(call.map(|result| vec![result]))
    })?;
    fold::run(ir, body, &[])
}

fn mmt4d(b: &mut Builder, op: &Op, round_each_step: bool) -> Result<Option<Value>> {
    let mut tensors = [0, 1, 2].map(|i| op.operands[i]);
    let Some(ty) = matmul_type(tensors.map(|tensor| b.element(tensor))) else { return Ok(None) };
    let k0 = b.tensor(tensors[1])?.shape[3];
    let splits_a_byte = ty.rhs().bits() == 4 && k0.is_none_or(|k0| k0 % 2 == 1);
    if splits_a_byte || Contraction::of(op)?.unsigned {
        return Ok(None);
    }
    // The kernel can start from zero by itself, which saves a pass over the result.
    let zeroed = b.as_fill(tensors[2]).filter(|&(value, _)| b.is_zero(value));
    if let Some((_, destination)) = zeroed {
        tensors[2] = destination;
    }
    b.call(&Call::Mmt4d(Mmt4d { ty, accumulate: zeroed.is_none(), round_each_step }), &tensors)
}

fn pack(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let zero = Scalar::from_bits(b.element(op.operands[0]), 0);
    match op.operands.get(2).map_or(Some(zero), |&value| b.as_constant(value)) {
        Some(padding) => b.call(&Call::Pack(Tiling::of(b, op)?, padding), &op.operands[..2]),
        None => Ok(None),
    }
}

fn unpack(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    // IREE reserves a flag for this type, but its own library would refuse the call.
    if b.element(op.operands[0]) == ElementType::I8 {
        return Ok(None);
    }
    b.call(&Call::Unpack(Tiling::of(b, op)?), &op.operands)
}
