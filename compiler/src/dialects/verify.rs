//! The checks that every op has to pass, after parsing and after each pass.

use super::Position;
use crate::error::{Result, ensure};
use crate::ir::{Ir, MAX_RANK, Mixed, Op, OpKind, TensorType, Type};

/// Checks `op` and all that it holds. A view such as `Slice::of` may rely on this.
pub(crate) fn verify(ir: &Ir, op: &Op) -> Result<()> {
    op.regions.iter().flat_map(|&block| ir.ops(block)).try_for_each(|inner| verify(ir, inner))?;
    check(ir, op)
}

/// Checks `op`, once all that it holds is checked.
pub(crate) fn check(ir: &Ir, op: &Op) -> Result<()> {
    for &block in op.regions.iter().filter(|_| op.kind != OpKind::Opaque) {
        for (position, inner) in ir.ops(block).rev().enumerate() {
            check_position(inner, op.kind, position == 0).map_err(|error| inner.blame(error))?;
        }
    }
    check_own(ir, op).map_err(|error| op.blame(error))
}

fn check_own(ir: &Ir, op: &Op) -> Result<()> {
    for &block in
        op.regions.iter().filter(|_| !op.kind.holds_symbols() && op.kind != OpKind::Opaque)
    {
        let last = ir.ops(block).next_back().map(|last| last.kind.definition().position);
        ensure!(matches!(last, Some(Position::EndOf(_))), "must end by returning or yielding");
    }
    for &result in &op.results {
        if let Type::Tensor(ty) = ir.ty(result) {
            check_limits(ty)?;
        }
    }
    (op.kind.definition().verify)(ir, op)?;
    op.check_sizes(ir, |value, dimension| match dimension {
        Some(i) => ir.tensor(value).ok()?.shape[i].map(|size| size as i64),
        None => ir.as_static(Mixed::Dynamic(value)),
    })
}

/// A pass can make a type that the parser would refuse.
fn check_limits(ty: &TensorType) -> Result<()> {
    ensure!(ty.rank() <= MAX_RANK, "gives {ty:#}, which has more than {MAX_RANK} dimensions");
    let fits = ty.shape.iter().flatten().all(|&size| i64::try_from(size).is_ok());
    ensure!(fits, "gives {ty:#}, which has a size of 2⁶³ or more");
    Ok(())
}

fn check_position(op: &Op, parent: OpKind, is_last: bool) -> Result<()> {
    match op.kind.definition().position {
        Position::Global => ensure!(parent.holds_symbols(), "must be in a module"),
        Position::Local if op.kind == OpKind::Opaque && op.results.is_empty() => {}
        Position::Local => ensure!(!parent.holds_symbols(), "must be in a function"),
        Position::Within(kinds) => {
            ensure!(kinds.contains(&parent), "must be in a '{}'", kinds[0].name())
        }
        Position::EndOf(kinds) => {
            ensure!(kinds.contains(&parent) && is_last, "must be last in a '{}'", kinds[0].name());
        }
    }
    Ok(())
}
