//! Who uses a value. Values keep no lists of that, so each of these walks a block.

use std::collections::HashMap;

use super::{BlockId, Ir, Op, OpId, Value};
use crate::dialects::OpKind;

impl Ir {
    /// Visits `op`, and every op in its regions.
    pub fn visit(&self, op: &Op, visit: &mut dyn FnMut(&Op)) {
        visit(op);
        for &region in &op.regions {
            self.ops(region).for_each(|inner| self.visit(inner, visit));
        }
    }

    /// How many operands each value is within `block`, not counting the ops that ask for a size.
    pub fn uses(&self, block: BlockId) -> HashMap<Value, usize> {
        let mut uses = HashMap::new();
        let mut count = |op: &Op| {
            if op.kind != OpKind::Dim {
                op.operands.iter().for_each(|&value| *uses.entry(value).or_default() += 1);
            }
        };
        self.ops(block).for_each(|op| self.visit(op, &mut count));
        uses
    }
}

/// The ops of one block that use each value, themselves or in their regions. An op is listed once
/// for each use.
pub(crate) struct Users(HashMap<Value, Vec<OpId>>);

impl Users {
    pub fn of(ir: &Ir, block: BlockId) -> Self {
        let mut users = HashMap::<_, Vec<_>>::new();
        for &id in &ir[block].ops {
            ir.visit(&ir[id], &mut |op| {
                op.operands.iter().for_each(|&value| users.entry(value).or_default().push(id));
            });
        }
        Self(users)
    }

    pub fn of_value(&self, value: Value) -> &[OpId] {
        self.0.get(&value).map_or(&[], Vec::as_slice)
    }
}
