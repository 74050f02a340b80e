//! The passes that every compiled function goes through.

use tilewright_encoding::Tiles;
use tilewright_spec::Target;

use super::set_encoding::{self, Padding};
use super::{Backend, cleanup, dispatches, epilogues, flatten, fold, materialize, on_bodies};
use super::{plan_matmuls, tidied, ukernels, widen};
use crate::data::{Contraction, ElementType, Predicate, ScalarOp};
use crate::dialects::{Extent, Path, Structured};
use crate::error::Result;
use crate::ir::{Attribute, Builder, Draft, Ir, Op, OpKind, Value};

/// What a contraction becomes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Lowering {
    /// One planned matmul, with the steps after it that its epilogue can take. This is the faster.
    #[default]
    Planned,
    /// Separate calls of pack, mmt4d and unpack, in our fastest tiles for the target.
    Microkernels,
}

/// Takes one function all the way to calls.
pub(crate) fn to_calls(mut ir: Ir, path: Path, target: Target, how: Lowering) -> Result<Ir> {
    on_bodies(&mut ir, &path, |ir, _, body| {
        dispatches::dissolve_regions(ir, body)?;
        ir.rewrite(body, assert_sizes).map(drop)
    })?;
    matmuls_to_calls(ir, &[path], target, how)
}

/// The same with no check of the sizes, which someone else's module leaves to its own compiler.
pub(crate) fn matmuls_to_calls(
    mut ir: Ir,
    paths: &[Path],
    target: Target,
    how: Lowering,
) -> Result<Ir> {
    let (backend, plans) = (Backend::with_all_ukernels(target), how == Lowering::Planned);
    let lower = |ir: &mut Ir, owner, body| {
        // Encodings pass from one region to the next, and the dispatches are formed anew once those are gone.
        dispatches::dissolve_regions(ir, body)?;
        widen::run(ir, body, plans)?;
        flatten::run(ir, body)?;
        set_encoding::run(ir, body, Padding::Implied(None))?;
        materialize::upper_bounds(ir, body, &backend, Tiles::Tuned)?;
        plans.then(|| plan_matmuls::run(ir, body)).transpose()?;
        materialize::run(ir, body, &backend, Tiles::Tuned)?;
        fold::canonicalize(ir, owner, body)?;
        cleanup::merge_identical(ir, body)?;
        plans.then(|| epilogues::run(ir, body)).transpose()?;
        ukernels::run(ir, body, &backend, false)
    };
    paths.iter().try_for_each(|path| on_bodies(&mut ir, path, lower))?;
    tidied(&ir)
}

/// Leaves a function with no op that would run on a kernel, and none that asks about `grid`.
#[cfg(feature = "spirv")]
pub(crate) fn to_loops(
    ir: &mut Ir,
    body: crate::ir::BlockId,
    grid: &crate::dialects::Grid<Option<usize>>,
) -> Result<()> {
    dispatches::dissolve_regions(ir, body)?;
    dispatches::fold_processors(ir, body, grid)?;
    ir.rewrite(body, |b, op| {
        let sum = Contraction::of(b, op).filter(|_| op.kind.is_mmt4d());
        Ok(sum.map(|sum| vec![b.linalg(op.draft(op.operands.clone()).with_loops(&sum.loops))]))
    })?;
    fold::run(ir, body, &[])
}

/// Says before a nest of loops what it needs of its sizes. Whole tiles would hide that two of them differ.
fn assert_sizes(b: &mut Builder, op: &Op) -> Result<Option<Vec<Value>>> {
    if Contraction::of(b, op).is_none() && Structured::of(b, op).is_none() {
        return Ok(None);
    }
    for pair @ [first, second] in (op.kind.definition().equal_sizes)(b, op) {
        let [x, y] = pair.map(|Extent { operand, dimension }| {
            b.size(op.operands[operand], dimension.unwrap_or(0))
        });
        let (x, y) = (x?, y?);
        if !b.is_same_size(x, y) {
            let (sizes, equal) =
                ([b.index(x), b.index(y)], Predicate { equal: true, ..Predicate::default() });
            let holds = b.scalar(ScalarOp::CmpI(equal), &sizes, ElementType::I1);
            let message = format!("'{}' op needs {first} to equal {second}", op.name());
            b.add_all(Draft::new(OpKind::Assert, [holds]).with("msg", Attribute::String(message)));
        }
    }
    Ok(Some(b.add_all(Draft { types: b.types(&op.results), ..op.draft(op.operands.clone()) })))
}
