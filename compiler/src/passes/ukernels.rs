//! Turns mmt4d, pack, unpack and the query into calls, wherever the target allows it and the ABI
//! has the type.

use super::{backend::Backend, fold};
use crate::data::{ElementType, ScalarOp, Tiling, kernel_element};
use crate::dialects::{Call, Linkage, Mmt4d, Query};
use crate::error::Result;
use crate::ir::{BlockId, Builder, Ir, Op, OpKind, Value};

pub(super) fn run(
    ir: &mut Ir,
    body: BlockId,
    backend: &Backend,
    round_each_step: bool,
) -> Result<()> {
    ir.rewrite(body, |b, op| {
        let (call, tensors) = match op.kind {
            OpKind::Mmt4d if backend.has_ukernel("mmt4d") => {
                let Some((call, tensors)) = Mmt4d::of(b, op) else { return Ok(None) };
                (Call::Mmt4d(Mmt4d { round_each_step, ..call }), tensors.into())
            }
            OpKind::Pack if backend.has_ukernel("pack") => {
                let Some(padding) = padding_bits(b, op) else { return Ok(None) };
                (Call::Pack(Tiling::of(b, op)?, padding), op.operands[..2].to_vec())
            }
            // IREE reserves a flag for i8, but its own library would refuse the call.
            OpKind::Unpack
                if backend.has_ukernel("unpack")
                    && b.element(op.operands[0]) != ElementType::I8 =>
            {
                (Call::Unpack(Tiling::of(b, op)?), op.operands[..2].to_vec())
            }
            OpKind::QueryTileSizes if Query::of(b, op).is_none() => {
                let sizes = op.portable_tiles().into_iter().flatten();
                return Ok(Some(sizes.map(|size| b.index(size)).collect()));
            }
            OpKind::QueryTileSizes
                if backend.linkage == Linkage::Vmvx && backend.has_ukernel("query_tile_sizes") =>
            {
                return Ok(b.query_call(op));
            }
            _ => return Ok(None),
        };
        Ok(b.call(backend.linkage, &call, &tensors)?.map(|result| vec![result]))
    })?;
    fold::run(ir, body, &[])
}

/// The padding of a pack as its kernel takes it: the bits, in an `i64`.
fn padding_bits(b: &mut Builder, op: &Op) -> Option<Value> {
    let element = b.element(op.operands[0]);
    let width = kernel_element(element)?.bits();
    let mut padding = op.padding_value().unwrap_or_else(|| b.zero(element));
    if element.is_float() {
        let integer = if width == 16 { ElementType::I16 } else { ElementType::I32 };
        padding = b.scalar(ScalarOp::Bitcast, &[padding], integer);
    }
    Some(b.scalar(ScalarOp::ExtUI, &[padding], ElementType::I64))
}
