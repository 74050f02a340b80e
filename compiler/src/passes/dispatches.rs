//! Grouping ops into dispatches.

use std::collections::HashMap;

use super::fold;
use crate::{
    data::Contraction,
    dialects::{OpKind, Pad, Slice, Structured},
    error::{Error, Result},
    ir::{BlockId, Builder, Draft, Ir, Mixed, Op, OpId, Users, Value},
    module::Path,
};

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
    let users = Users::of(ir, body);
    let (mut groups, mut placed) = (Vec::<Group>::new(), HashMap::new());
    for &id in ir[body].ops.iter().rev() {
        let Some(role) = Role::of(ir, &ir[id]) else { continue };
        let mut all = ir[id].results.iter().flat_map(|&result| users.of_value(result));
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

/// Moves each group into a `flow.dispatch.region`, which stands where its last op did. A function
/// in an executable is one dispatch already.
pub(super) fn form_regions(ir: &mut Ir, path: &Path) -> Result<()> {
    if path.modules.iter().any(|&id| ir[id].kind == OpKind::Executable) {
        return Ok(());
    }
    let body = ir[path.function].regions[0];
    // Asking for a size would count as a use.
    fold::run(ir, body, &[fold::DIM])?;
    let mut regions = HashMap::new();
    for mut ops in groups(ir, body) {
        let (region, last) = (ir.add_block([]), ir[ops[ops.len() - 1]].clone());
        regions.extend(ops.iter().flat_map(|&id| &ir[id].results).map(|&result| (result, region)));
        ops.push(ir.add_op(Draft::new(OpKind::FlowReturn, last.results), last.span));
        ir[region].ops = ops;
    }
    ir.rewrite(body, |b, op| {
        let Some(&region) = op.results.first().and_then(|result| regions.get(result)) else {
            return Ok(None);
        };
        if b.returned(region) != op.results {
            return Ok(Some(op.results.clone()));
        }
        let mut draft = Draft { regions: vec![region], ..Draft::new(OpKind::Region, []) };
        for &result in &op.results {
            let ty = b.tensor(result)?.clone();
            for dimension in (0..ty.rank()).filter(|&i| ty.shape[i].is_none()) {
                let size = size_from_outside(b, result, dimension, &|value| {
                    regions.get(&value) == Some(&region)
                })?;
                draft.operands.push(b.index(size));
            }
            draft = draft.returning(ty);
        }
        Ok(Some(b.add_all(draft)))
    })?;
    Ok(())
}

/// A size of `tensor`, computed from no value that `is_inside` the region.
fn size_from_outside(
    b: &mut Builder,
    mut tensor: Value,
    dimension: usize,
    is_inside: &impl Fn(Value) -> bool,
) -> Result<Mixed> {
    while let Some(op) = b.definition(tensor).filter(|_| is_inside(tensor)) {
        tensor = match op.kind {
            OpKind::Pad => {
                let Pad { source, low, high, .. } = Pad::of(b, op)?;
                let size = size_from_outside(b, source, dimension, is_inside)?;
                return b.apply(&Pad::size_map()?, &[low[dimension], high[dimension], size]);
            }
            OpKind::ExtractSlice => return Slice::of(op).size(b, dimension),
            OpKind::Generic => op.ins_and_outs().1[op.result_number(tensor)],
            kind => (kind.definition().shaped_like)(op)
                .ok_or_else(|| op.blame(Error::new("has no size before it runs")))?,
        };
    }
    b.size(tensor, dimension)
}
