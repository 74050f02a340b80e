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

    /// Makes something that is no op of this block, such as the body of one.
    pub fn with_ir<T>(&mut self, make: impl FnOnce(&mut Ir, Span) -> T) -> T {
        make(self.ir, self.span)
    }

    /// A block that holds only `terminator`.
    pub fn region(&mut self, arguments: Vec<Type>, terminator: Draft) -> BlockId {
        let block = self.ir.add_block(arguments);
        let id = self.ir.add_op(terminator, self.span);
        self.ir[block].ops.push(id);
        block
    }
}

impl Ir {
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
    use crate::{Module, dialects::OpKind};

    /// A module, and the body of its function.
    fn one_constant() -> (Module, BlockId) {
        let text = "func.func @f() -> index { %0 = arith.constant 1 : index  return %0 : index }";
        let module = Module::parse("f.mlir", text).unwrap();
        let body = module.function(&module.paths()[0]).body;
        (module, body)
    }

    #[test]
    fn a_rule_that_keeps_its_op_leaves_nothing_behind() -> Result<()> {
        let (mut module, body) = one_constant();
        let before = (module.ir.mark(), module.to_string());
        module.ir.rewrite(body, |b, _| {
            b.index(2);
            Ok(None)
        })?;
        assert_eq!((module.ir.mark(), module.to_string()), before);
        Ok(())
    }

    #[test]
    fn compacting_frees_the_ops_that_were_replaced() -> Result<()> {
        let (mut module, body) = one_constant();
        let before = module.ir.mark();
        let two = |b: &mut Builder| vec![b.index(2)];
        module.ir.rewrite(body, |b, op| Ok((op.kind == OpKind::Constant).then(|| two(b))))?;
        let compacted = module.compacted();
        assert_eq!((compacted.ir.mark(), compacted.to_string()), (before, module.to_string()));
        Ok(())
    }
}
