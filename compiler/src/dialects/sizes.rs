//! Finding a tensor's sizes among the ops that made it, and comparing them.

use super::{Reshape, Slice};
use crate::error::Result;
use crate::ir::{Builder, Draft, Ir, Mixed, Op, OpKind, Type, Value};

/// How far back a size is looked for, so that a long chain does not cost the square of its length.
const MAX_CHAIN: usize = 64;

/// How far back two sizes are compared. Those of a reshape are two ops from a shape.
const MAX_DEPTH: usize = 3;

impl Ir {
    /// Whether two sizes are known to be equal.
    pub fn is_same_size(&self, a: Mixed, b: Mixed) -> bool {
        match (a, b) {
            (Mixed::Dynamic(a), Mixed::Dynamic(b)) => self.is_computed_alike(a, b, MAX_DEPTH),
            _ => self.as_static(a) == self.as_static(b),
        }
    }

    fn is_computed_alike(&self, a: Value, b: Value, depth: usize) -> bool {
        let is_alike = |(x, y): (&Op, &Op)| {
            let mut operands = x.operands.iter().zip(&y.operands);
            matches!(x.kind, OpKind::Dim | OpKind::Apply | OpKind::Constant)
                && (x.kind, &x.attributes) == (y.kind, &y.attributes)
                && operands.all(|(&a, &b)| self.is_computed_alike(a, b, depth - 1))
        };
        a == b || depth > 0 && self.definition(a).zip(self.definition(b)).is_some_and(is_alike)
    }

    /// The first tensor in the chain of ops that hand `tensor` its size along `dimension`.
    fn origin_of_size(&self, tensor: Value, dimension: usize) -> Value {
        let earlier = |&tensor: &Value| {
            let is_dynamic = self.tensor(tensor).ok()?.shape[dimension].is_none();
            let op = self.definition(tensor).filter(|_| is_dynamic)?;
            (op.kind.definition().shaped_like)(op)
        };
        std::iter::successors(Some(tensor), earlier).take(MAX_CHAIN).last().unwrap_or(tensor)
    }
}

impl Builder<'_> {
    /// A size of `tensor`, from where it is first known: so asking keeps no computation alive.
    pub fn size(&mut self, tensor: Value, dimension: usize) -> Result<Mixed> {
        let tensor = self.origin_of_size(tensor, dimension);
        if let Some(size) = self.tensor(tensor)?.shape[dimension] {
            return Ok(size.into());
        }
        match self.definition(tensor) {
            Some(op) if op.kind == OpKind::Empty => Ok(self.empty_sizes(op)?[dimension]),
            Some(op) if op.kind == OpKind::ExtractSlice => Ok(Slice::of(op).size(self, dimension)),
            Some(op)
                if op.kind == OpKind::ExpandShape
                    && let Some(sizes) = Reshape::of(op).expanded =>
            {
                Ok(sizes[dimension])
            }
            _ => {
                let index = self.index(dimension);
                let op = Draft::new(OpKind::Dim, [tensor, index]).returning(Type::INDEX);
                Ok(Mixed::Dynamic(self.add(op)))
            }
        }
    }

    pub fn sizes(&mut self, tensor: Value) -> Result<Vec<Mixed>> {
        (0..self.tensor(tensor)?.rank()).map(|dimension| self.size(tensor, dimension)).collect()
    }
}
