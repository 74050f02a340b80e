//! Which ops share a dispatch.

use std::collections::HashMap;

use crate::data::Contraction;
use crate::dialects::Structured;
use crate::ir::{BlockId, Ir, Op, OpId, OpKind};

/// What an op does, as far as fusing goes. A fill has no role: it is only where another op starts.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// `unset_encoding` or an unpack.
    Decode,
    /// The slice that drops the padding of what was just decoded.
    Trim,
    /// A contraction or another reduction.
    Sum,
    Elementwise,
    Pad,
    /// `set_encoding` or a pack.
    Encode,
}

impl Role {
    fn of(ir: &Ir, op: &Op) -> Option<Self> {
        let is_decoded = |value| {
            ir.definition(value)
                .is_some_and(|op| matches!(op.kind, OpKind::UnsetEncoding | OpKind::Unpack))
        };
        Some(match op.kind {
            OpKind::UnsetEncoding | OpKind::Unpack => Self::Decode,
            OpKind::ExtractSlice if is_decoded(op.operands[0]) => Self::Trim,
            OpKind::Pad => Self::Pad,
            OpKind::SetEncoding | OpKind::Pack => Self::Encode,
            _ if Contraction::of(ir, op).is_some() => Self::Sum,
            _ if Structured::of(ir, op)?.nest.is_parallel() => Self::Elementwise,
            _ => Self::Sum,
        })
    }
}

/// The ops of one dispatch, last first. Only the results of the last are used outside it.
#[derive(Default)]
struct Group {
    ops: Vec<OpId>,
    has_sum: bool,
}

impl Group {
    /// Whether an op may join, when its only user is `user` in this group.
    fn takes(&self, producer: Role, user: Role) -> bool {
        use Role::*;
        match (producer, user) {
            (Sum, _) if self.has_sum => false,
            (Decode, Trim) | (Decode | Trim | Sum | Elementwise, Elementwise) => true,
            (Sum | Elementwise | Pad, Encode) => true,
            // Only a pad that has joined its `set_encoding` is not alone.
            (Sum | Elementwise, Pad) => self.ops.len() > 1,
            _ => false,
        }
    }
}

/// The ops of each dispatch of `body`, in order.
pub(crate) fn groups(ir: &Ir, body: BlockId) -> Vec<Vec<OpId>> {
    let users = ir.users(body);
    let (mut groups, mut placed) = (Vec::<Group>::new(), HashMap::new());
    for &id in ir[body].ops.iter().rev() {
        let Some(role) = Role::of(ir, &ir[id]) else { continue };
        let mut all = ir[id].results.iter().flat_map(|result| users.get(result)).flatten();
        let only = all.next().filter(|&first| all.all(|other| other == first));
        let joined = only
            .and_then(|user| placed.get(user))
            .filter(|&&(group, user): &&(usize, Role)| groups[group].takes(role, user));
        let number = joined.map_or(groups.len(), |&(group, _)| group);
        groups.resize_with(groups.len().max(number + 1), Group::default);
        groups[number].ops.push(id);
        groups[number].has_sum |= role == Role::Sum;
        placed.insert(id, (number, role));
    }
    groups.into_iter().rev().map(|group| group.ops.into_iter().rev().collect()).collect()
}
