//! Who uses a value. Values keep no lists of that, so this walks a block.

use std::collections::HashMap;

use super::{BlockId, Ir, Op, OpId, OpKind, Value};

impl Ir {
    /// Visits `op`, and every op in its regions.
    pub fn visit(&self, op: &Op, visit: &mut dyn FnMut(&Op)) {
        visit(op);
        op.regions.iter().flat_map(|&it| self.ops(it)).for_each(|inner| self.visit(inner, visit));
    }

    /// The ops of `block` that use each value, themselves or in their regions, once for each use.
    pub fn users(&self, block: BlockId) -> HashMap<Value, Vec<OpId>> {
        let mut users = HashMap::<_, Vec<_>>::new();
        for &id in &self[block].ops {
            let mut note = |&value: &Value| users.entry(value).or_default().push(id);
            self.visit(&self[id], &mut |op| op.operands.iter().for_each(&mut note));
        }
        users
    }

    /// How many of those there are, not counting the ops that ask for a size.
    pub fn uses(&self, block: BlockId) -> HashMap<Value, usize> {
        let count = |ops: Vec<OpId>| ops.iter().filter(|&&id| self[id].kind != OpKind::Dim).count();
        self.users(block).into_iter().map(|(value, ops)| (value, count(ops))).collect()
    }
}
