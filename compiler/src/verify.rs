//! The checks that every op has to pass, after parsing and after each pass.

use crate::{
    dialects::{OpKind, Position},
    error::{Result, ensure},
    ir::{Ir, Mixed, Op},
};

/// Checks `op` and all that it holds. A view such as `Slice::of` may rely on this.
pub(crate) fn verify(ir: &Ir, op: &Op) -> Result<()> {
    for &block in &op.regions {
        let count = ir[block].ops.len();
        for (position, inner) in ir.ops(block).enumerate() {
            check_position(inner, op.kind, position + 1 == count).map_err(|e| inner.blame(e))?;
            verify(ir, inner)?;
        }
    }
    check(ir, op).map_err(|error| op.blame(error))
}

fn check(ir: &Ir, op: &Op) -> Result<()> {
    for &block in
        op.regions.iter().filter(|_| !op.kind.holds_symbols() && op.kind != OpKind::Opaque)
    {
        let last = ir.ops(block).next_back().map(|last| last.kind.definition().position);
        ensure!(matches!(last, Some(Position::EndOf(_))), "must end by returning or yielding");
    }
    (op.kind.definition().verify)(ir, op)?;
    op.check_sizes(ir, |value, dimension| match dimension {
        Some(i) => ir.tensor(value).ok()?.shape[i].map(|size| size as i64),
        None => ir.as_static(Mixed::Dynamic(value)),
    })
}

fn check_position(op: &Op, parent: OpKind, is_last: bool) -> Result<()> {
    match op.kind.definition().position {
        Position::Global => ensure!(parent.holds_symbols(), "must be in a module"),
        Position::Local if op.kind == OpKind::Opaque && op.results.is_empty() => {}
        Position::Within(kinds) => {
            ensure!(kinds.contains(&parent), "must be in a '{}'", kinds[0].definition().name);
        }
        Position::Local => ensure!(!parent.holds_symbols(), "must be in a function"),
        Position::EndOf(kinds) => {
            let name = kinds[0].definition().name;
            ensure!(kinds.contains(&parent) && is_last, "must be last in a '{name}'");
        }
    }
    Ok(())
}
