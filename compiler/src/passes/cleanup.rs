//! Removing ops that are unused or repeated. No known op with results has a side effect.

use std::collections::{HashMap, HashSet};

use crate::{
    dialects::OpKind,
    error::Result,
    ir::{BlockId, Ir, Op, OpId, Value},
};

/// Common subexpression elimination.
pub(super) fn merge_identical(ir: &mut Ir, body: BlockId) -> Result<()> {
    // A store may stand between two loads, or go into one of two variables.
    use OpKind::{Load, Opaque, SpirvLoad, SpirvVariable};
    merge(ir, body, |op| {
        op.regions.is_empty()
            && !op.results.is_empty()
            && !matches!(op.kind, Load | SpirvLoad | SpirvVariable | Opaque)
    })
}

/// Merges constants and moves them to the top, latest first, as MLIR does after any rewriting.
pub(super) fn tidy(ir: &mut Ir, body: BlockId) -> Result<()> {
    merge(ir, body, |op| op.kind == OpKind::Constant)?;
    let ops = ir[body].ops.clone();
    let is_constant = |&id: &OpId| ir[id].kind == OpKind::Constant;
    let (leading, rest) = ops.split_at(ops.iter().take_while(|id| is_constant(id)).count());
    let (mut moved, others): (Vec<OpId>, Vec<_>) = rest.iter().partition(|id| is_constant(id));
    moved.reverse();
    ir[body].ops = [&moved, leading, &others].concat();
    Ok(())
}

#[expect(clippy::mutable_key_type, reason = "a constant's elements are hashed by address")]
fn merge(ir: &mut Ir, body: BlockId, may_merge: fn(&Op) -> bool) -> Result<()> {
    let mut seen = HashMap::new();
    ir.rewrite(body, |b, op| {
        if !may_merge(op) {
            return Ok(None);
        }

        let key = (op.kind, op.operands.clone(), op.attributes.clone(), b.types(&op.results));
        let first = seen.entry(key).or_insert_with(|| op.results.clone());
        Ok((*first != op.results).then(|| first.clone()))
    })?;
    remove_unused(ir, body);
    Ok(())
}

fn remove_unused(ir: &mut Ir, body: BlockId) {
    let mut used = HashSet::<Value>::new();
    let mut kept = Vec::new();
    for &id in ir[body].ops.iter().rev() {
        let op = &ir[id];
        let has_effect = op.results.is_empty() || op.kind == OpKind::Opaque;
        if has_effect || op.results.iter().any(|result| used.contains(result)) {
            ir.visit(op, &mut |user| used.extend(&user.operands));
            kept.push(id);
        }
    }
    kept.reverse();
    ir[body].ops = kept;
}
