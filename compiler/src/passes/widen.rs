//! Converts the operands of a contraction that has no kernel to types that have one.

use crate::data::{ElementType, ScalarOp, kernel_types};
use crate::error::Result;
use crate::ir::{BlockId, Builder, Draft, Ir, OpKind, TensorType, Value};

pub(super) fn run(ir: &mut Ir, body: BlockId, is_planned: bool) -> Result<()> {
    ir.rewrite(body, |b, op| {
        let Some(sum) = b.plain_contraction(op).filter(|it| it.roles().is_some()) else {
            return Ok(None);
        };
        let given = sum.element_types([0, 1, 2].map(|i| b.element(op.operands[i])));
        let Some(types) = kernel_types(given, is_planned).filter(|&it| it != given) else {
            return Ok(None);
        };
        let operands = (0..3)
            .map(|i| convert(b, op.operands[i], given[i], types[i]))
            .collect::<Result<Vec<_>>>()?;
        let product = b.linalg(Draft::new(OpKind::Contract, operands).with_loops(&sum.loops));
        Ok(Some(vec![convert(b, product, types[2], given[2])?]))
    })
    .map(drop)
}

/// A tensor whose elements count as `from`, as one of `to`.
fn convert(b: &mut Builder, value: Value, from: ElementType, to: ElementType) -> Result<Value> {
    use ScalarOp::*;
    let op = match (from.is_float(), to.is_float()) {
        _ if b.element(value) == to && from == to => return Ok(value),
        _ if from == to => Bitcast,
        // f16 and bf16 have the same width, and an f32 holds both.
        (true, _) if from.bits() == to.bits() => {
            let wide = convert(b, value, from, ElementType::F32)?;
            return convert(b, wide, ElementType::F32, to);
        }
        (true, _) => [ExtF, TruncF][usize::from(from.bits() > to.bits())],
        (false, true) => [SIToFP, UIToFP][usize::from(from.is_unsigned())],
        (false, false) if from.bits() > to.bits() => TruncI,
        (false, false) => [ExtSI, ExtUI][usize::from(from.is_unsigned())],
    };
    let ty = TensorType { element: to, ..b.tensor(value)?.clone() };
    Ok(b.add(Draft::new(OpKind::Scalar(op), [value]).returning(ty)))
}
