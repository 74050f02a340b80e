//! Removing ops that are unused or repeated. No known op with results has a side effect.

use std::collections::{HashMap, HashSet};

use crate::{
    dialects::OpKind,
    error::Result,
    ir::{BlockId, Ir, Op, OpId, Type, Value},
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
        let types: Vec<Type> = op.results.iter().map(|&result| b.ty(result).clone()).collect();
        let key = (op.kind, op.operands.clone(), op.attributes.clone(), types);
        let first = seen.entry(key).or_insert_with(|| op.results.clone());
        Ok((*first != op.results).then(|| first.clone()))
    })?;
    remove_unused(ir, body);
    Ok(())
}

fn remove_unused(ir: &mut Ir, body: BlockId) {
    let mut used = HashSet::new();
    let mut kept = Vec::new();
    for &id in ir[body].ops.iter().rev() {
        let op = &ir[id];
        let has_effect = op.results.is_empty() || op.kind == OpKind::Opaque;
        if has_effect || op.results.iter().any(|result| used.contains(result)) {
            note_uses(ir, op, &mut used);
            kept.push(id);
        }
    }
    kept.reverse();
    ir[body].ops = kept;
}

fn note_uses(ir: &Ir, op: &Op, used: &mut HashSet<Value>) {
    used.extend(&op.operands);
    op.regions
        .iter()
        .flat_map(|&region| ir.ops(region))
        .for_each(|inner| note_uses(ir, inner, used));
}

/// The ops of one block that use each value, themselves or in their regions.
pub(super) struct Users(HashMap<Value, Vec<OpId>>);

impl Users {
    pub fn of(ir: &Ir, body: BlockId) -> Self {
        let mut users = HashMap::<_, Vec<_>>::new();
        for &id in &ir[body].ops {
            let mut used = HashSet::new();
            note_uses(ir, &ir[id], &mut used);
            used.into_iter().for_each(|value| users.entry(value).or_default().push(id));
        }
        Self(users)
    }

    pub fn of_value(&self, value: Value) -> &[OpId] {
        self.0.get(&value).map_or(&[], Vec::as_slice)
    }
}
