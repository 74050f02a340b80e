//! Removing ops that are unused or repeated. No known op with results has a side effect.

use std::collections::{HashMap, HashSet, hash_map::Entry};

use crate::error::Result;
use crate::ir::{BlockId, Ir, Op, OpId, OpKind, Value};

/// Common subexpression elimination.
pub(super) fn merge_identical(ir: &mut Ir, body: BlockId) -> Result<()> {
    // A store may stand between two loads, or go into one of two variables.
    use OpKind::{Load, Opaque, SpirvLoad, SpirvVariable};
    merge(ir, body, |op| {
        op.regions.is_empty()
            && (!op.results.is_empty() || op.kind == OpKind::Assert)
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
        // Of two assertions of one truth, only the first can fail.
        let attributes = (op.kind != OpKind::Assert).then(|| op.attributes.clone());
        let key =
            may_merge(op).then(|| (op.kind, op.operands.clone(), attributes, b.types(&op.results)));
        Ok(key.and_then(|key| match seen.entry(key) {
            Entry::Occupied(first) => Some(Vec::clone(first.get())),
            Entry::Vacant(place) => Some(place.insert(op.results.clone())).and(None),
        }))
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
