//! Making ops, and the one way in which passes change a block.

use std::{collections::HashMap, mem, ops::Deref};

use super::{BlockId, Draft, Ir, Op, OpId, Type, Value};
use crate::error::{Result, Span};

/// The values that take the place of an op's results, or `None` to keep the op.
type Replacement = Option<Vec<Value>>;

/// Appends ops to the block under rewriting. Each dialect adds the constructors of its ops.
pub(crate) struct Builder<'a> {
    ir: &'a mut Ir,
    ops: Vec<OpId>,
    span: Span,
    /// The operands that the op under rewriting had before their definitions were replaced.
    pub old_operands: Vec<Value>,
}

impl Deref for Builder<'_> {
    type Target = Ir;

    fn deref(&self) -> &Ir {
        self.ir
    }
}

impl Builder<'_> {
    /// Appends an op that has results, and returns the first.
    pub fn add(&mut self, draft: Draft) -> Value {
        self.add_all(draft)[0]
    }

    pub fn add_all(&mut self, draft: Draft) -> Vec<Value> {
        let id = self.ir.add_op(draft, self.span);
        self.ops.push(id);
        self.ir[id].results.clone()
    }

    /// A block for the body of an op. `make` is given its arguments, and gives its terminator.
    pub fn region(
        &mut self,
        types: Vec<Type>,
        make: impl FnOnce(&mut Self, &[Value]) -> Draft,
    ) -> BlockId {
        let (block, outer) = (self.ir.add_block(types), mem::take(&mut self.ops));
        let terminator = make(self, &self.ir[block].arguments.clone());
        self.add_all(terminator);
        self.ir[block].ops = mem::replace(&mut self.ops, outer);
        block
    }
}

impl Ir {
    /// Makes ops that are in no block yet, and lists them.
    pub fn build<T>(&mut self, span: Span, make: impl FnOnce(&mut Builder) -> T) -> (T, Vec<OpId>) {
        let mut builder = Builder { ir: self, ops: Vec::new(), span, old_operands: Vec::new() };
        (make(&mut builder), builder.ops)
    }

    /// Offers each op of `block` in turn to `rule`, with its operands already replaced. One walk
    /// does it all, so values need no lists of their uses. Returns whether an op was replaced.
    ///
    /// Whatever a rule has built is dropped if it then keeps the op.
    pub fn rewrite(
        &mut self,
        block: BlockId,
        mut rule: impl FnMut(&mut Builder, &Op) -> Result<Replacement>,
    ) -> Result<bool> {
        self.walk(block, &mut rule)
    }

    /// Apart from `rewrite` so that it is compiled once, and not for each rule.
    fn walk(
        &mut self,
        block: BlockId,
        rule: &mut dyn FnMut(&mut Builder, &Op) -> Result<Replacement>,
    ) -> Result<bool> {
        let old_ops = mem::take(&mut self[block].ops);
        let mut replaced = HashMap::new();
        let mut builder =
            Builder { ir: self, ops: Vec::new(), span: Span::default(), old_operands: Vec::new() };
        for id in old_ops {
            builder.old_operands.clone_from(&builder.ir[id].operands);
            builder.ir.replace_uses(id, &replaced);
            let op = builder.ir[id].clone();
            builder.span = op.span;
            let (listed, made) = (builder.ops.len(), builder.ir.mark());
            match rule(&mut builder, &op).map_err(|error| error.at(op.span))? {
                Some(values) => replaced.extend(op.results.into_iter().zip(values)),
                None => {
                    builder.ir.drop_since(made);
                    builder.ops.truncate(listed);
                    builder.ops.push(id);
                }
            }
        }
        self[block].ops = builder.ops;
        Ok(!replaced.is_empty())
    }

    /// Replaces operands of an op, and of all in its regions.
    pub fn replace_uses(&mut self, id: OpId, replaced: &HashMap<Value, Value>) {
        for operand in &mut self[id].operands {
            *operand = *replaced.get(operand).unwrap_or(operand);
        }
        for region in self[id].regions.clone() {
            for inner in self[region].ops.clone() {
                self.replace_uses(inner, replaced);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ir::OpKind;

    #[test]
    fn what_is_dropped_or_replaced_leaves_nothing_behind() -> Result<()> {
        let (mut ir, op) =
            (Ir::default(), || Draft::new(OpKind::Opaque, []).returning(Type::INDEX));
        let (body, _) = ir.build(Span::default(), |b| b.region(vec![], |_, _| op()));
        ir.root = ir.add_op(op().with_region(body), Span::default());
        let before = ir.mark();
        assert!(!ir.rewrite(body, |b, _| Ok(Some(b.add_all(op())).filter(|_| false)))?);
        assert_eq!(ir.mark(), before);
        assert!(ir.rewrite(body, |b, _| Ok(Some(b.add_all(op()))))?);
        assert_ne!(ir.mark(), before);
        assert_eq!(ir.compacted().mark(), before);
        Ok(())
    }
}
