//! The SSA IR: ops, blocks and values in arenas. Every region is a single block.

mod affine;
mod attribute;
mod builder;
mod dense;
mod encoding;
mod kind;
mod types;
mod uses;

use std::ops::{Index, IndexMut};

pub(crate) use affine::{AffineExpr, AffineMap, Atom, Operator};
pub(crate) use attribute::{Attribute, Attributes};
pub(crate) use builder::Builder;
pub(crate) use dense::{Blob, Contents, Dense};
pub(crate) use encoding::Encoding;
pub(crate) use kind::{OPAQUE_NAME, OpKind};
pub use types::TensorType;
pub(crate) use types::{Access, Binding, MAX_RANK, Type};

use crate::data::ElementType;
use crate::error::{Result, Span, error};

/// An op's result or a block's argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Value(usize);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct OpId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct BlockId(usize);

#[derive(Clone, Debug)]
pub(crate) struct Op {
    pub kind: OpKind,
    pub operands: Vec<Value>,
    pub results: Vec<Value>,
    pub attributes: Attributes,
    pub regions: Vec<BlockId>,
    /// The op's name in the source; for an op that a pass made, that of the op it came from.
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub arguments: Vec<Value>,
    pub ops: Vec<OpId>,
}

/// An op that is not in the arena yet, and so has result types in place of results.
#[derive(Clone, Debug)]
pub(crate) struct Draft {
    pub kind: OpKind,
    pub operands: Vec<Value>,
    pub types: Vec<Type>,
    pub attributes: Attributes,
    pub regions: Vec<BlockId>,
}

/// An index that is either written in an op or computed by another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mixed {
    Static(i64),
    Dynamic(Value),
}

/// The arenas. An op is gone once no block lists it, and [`Ir::compacted`] leaves it behind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Ir {
    /// The module that holds all else.
    pub root: OpId,
    ops: Vec<Op>,
    blocks: Vec<Block>,
    values: Vec<(Type, Option<OpId>)>,
}

impl Ir {
    pub fn add_op(&mut self, draft: Draft, span: Span) -> OpId {
        let id = OpId(self.ops.len());
        let Draft { kind, operands, types, attributes, regions } = draft;
        let results = types.into_iter().map(|ty| self.add_value(ty, Some(id))).collect();
        self.ops.push(Op { kind, operands, results, attributes, regions, span });
        id
    }

    pub fn add_block(&mut self, types: impl IntoIterator<Item = Type>) -> BlockId {
        let arguments = types.into_iter().map(|ty| self.add_value(ty, None)).collect();
        self.blocks.push(Block { arguments, ops: Vec::new() });
        BlockId(self.blocks.len() - 1)
    }

    fn add_value(&mut self, ty: Type, definition: Option<OpId>) -> Value {
        self.values.push((ty, definition));
        Value(self.values.len() - 1)
    }

    /// The length of each arena.
    fn mark(&self) -> [usize; 3] {
        [self.ops.len(), self.blocks.len(), self.values.len()]
    }

    fn drop_since(&mut self, [ops, blocks, values]: [usize; 3]) {
        self.ops.truncate(ops);
        self.blocks.truncate(blocks);
        self.values.truncate(values);
    }

    /// A copy without the ops that passes have replaced. Every id changes.
    pub fn compacted(&self) -> Self {
        let mut copy = Self::default();
        copy.root = copy.add_copy(self, &self[self.root], &mut vec![None; self.values.len()]);
        copy
    }

    /// Adds an op of `from`. `copies` holds what each value of that has become.
    fn add_copy(&mut self, from: &Self, op: &Op, copies: &mut [Option<Value>]) -> OpId {
        let note = |copies: &mut [_], old: &[Value], new: &[Value]| {
            old.iter().zip(new).for_each(|(old, &new)| copies[old.0] = Some(new));
        };
        let copy = |value: &Value| copies[value.0].expect("a value is defined before its use");
        let mut draft = op.draft(op.operands.iter().map(copy));
        draft.types = from.types(&op.results);
        for region in &mut draft.regions {
            let old = *region;
            *region = self.add_block(from.types(&from[old].arguments));
            note(copies, &from[old].arguments, &self[*region].arguments);
            self[*region].ops = from.ops(old).map(|op| self.add_copy(from, op, copies)).collect();
        }
        let id = self.add_op(draft, op.span);
        note(copies, &op.results, &self[id].results);
        id
    }

    pub fn ops(&self, block: BlockId) -> impl DoubleEndedIterator<Item = &Op> {
        self[block].ops.iter().map(|&id| &self[id])
    }

    /// What the terminator of `block` gives.
    pub fn returned(&self, block: BlockId) -> &[Value] {
        self.ops(block).next_back().map_or(&[], |terminator| &terminator.operands)
    }

    pub fn retype(&mut self, value: Value, ty: Type) {
        self.values[value.0].0 = ty;
    }

    pub fn ty(&self, value: Value) -> &Type {
        &self.values[value.0].0
    }

    pub fn types(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.ty(value).clone()).collect()
    }

    pub fn element(&self, value: Value) -> ElementType {
        self.ty(value).element()
    }

    /// The type of a value that has to be a tensor.
    pub fn tensor(&self, value: Value) -> Result<&TensorType> {
        match self.ty(value) {
            Type::Tensor(ty) => Ok(ty),
            other => Err(error!("expected a tensor, found {other}")),
        }
    }

    /// The type of a value that has to be a `!flow.dispatch.tensor`.
    pub fn binding(&self, value: Value) -> Result<&Binding> {
        match self.ty(value) {
            Type::Binding(binding) => Ok(binding),
            other => Err(error!("expected a !flow.dispatch.tensor, found {other}")),
        }
    }

    /// The op whose result `value` is.
    pub fn definition(&self, value: Value) -> Option<&Op> {
        self.values[value.0].1.map(|id| &self[id])
    }

    /// The op whose result `value` is, if it is of this kind.
    pub fn defined_by(&self, value: Value, kind: OpKind) -> Option<&Op> {
        self.definition(value).filter(|op| op.kind == kind)
    }
}

macro_rules! arena {
    ($id:ty, $field:ident, $item:ty) => {
        impl Index<$id> for Ir {
            type Output = $item;

            fn index(&self, id: $id) -> &$item {
                &self.$field[id.0]
            }
        }

        impl IndexMut<$id> for Ir {
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.0]
            }
        }
    };
}

arena!(OpId, ops, Op);
arena!(BlockId, blocks, Block);

impl Op {
    /// The same op on other operands, still without results. It takes over the regions.
    pub fn draft(&self, operands: impl IntoIterator<Item = Value>) -> Draft {
        let (attributes, regions) = (self.attributes.clone(), self.regions.clone());
        Draft { attributes, regions, ..Draft::new(self.kind, operands) }
    }

    /// The operands of a `linalg` op.
    pub fn ins_and_outs(&self) -> (&[Value], &[Value]) {
        self.operands.split_at(self.operands.len() - self.results.len())
    }

    /// The lists that [`Draft::with_mixed`] added, in order, after `skip` other operands.
    pub fn mixed<const N: usize>(&self, skip: usize, names: [&str; N]) -> [Vec<Mixed>; N] {
        let mut operands = self.operands.iter().skip(skip).copied();
        names.map(|name| Mixed::list(self.attributes.integers(name), &mut operands))
    }
}

impl Draft {
    pub fn new(kind: OpKind, operands: impl IntoIterator<Item = Value>) -> Self {
        let operands = operands.into_iter().collect();
        Self { kind, operands, types: vec![], attributes: Attributes::default(), regions: vec![] }
    }

    pub fn returning(mut self, ty: impl Into<Type>) -> Self {
        self.types.push(ty.into());
        self
    }

    pub fn with(mut self, name: &str, attribute: Attribute) -> Self {
        self.attributes.set(name, attribute);
        self
    }

    pub fn with_region(mut self, region: BlockId) -> Self {
        self.regions.push(region);
        self
    }

    /// Adds a list's static entries as an attribute, and its dynamic ones as operands.
    pub fn with_mixed(mut self, name: &str, list: &[Mixed]) -> Self {
        self.operands.extend(list.iter().filter_map(|index| index.value()));
        let fixed = list.iter().map(|index| index.fixed().unwrap_or(Mixed::DYNAMIC));
        self.with(name, Attribute::Integers(fixed.collect()))
    }
}

impl Mixed {
    /// Stands in a list of static indices for the op's next operand.
    pub const DYNAMIC: i64 = i64::MIN;

    pub fn list(indices: &[i64], operands: &mut impl Iterator<Item = Value>) -> Vec<Self> {
        let read = |&index| match index {
            Self::DYNAMIC => operands.next().map(Self::Dynamic),
            _ => Some(Self::Static(index)),
        };
        indices.iter().filter_map(read).collect()
    }

    pub fn fixed(self) -> Option<i64> {
        match self {
            Self::Static(index) => Some(index),
            Self::Dynamic(_) => None,
        }
    }

    pub fn value(self) -> Option<Value> {
        match self {
            Self::Static(_) => None,
            Self::Dynamic(value) => Some(value),
        }
    }

    /// The dimension that a type has for this size.
    pub fn dimension(self) -> Option<usize> {
        self.fixed().and_then(|size| size.try_into().ok())
    }
}

impl From<usize> for Mixed {
    /// The parser and the verifier keep every size below 2⁶³.
    fn from(size: usize) -> Self {
        Self::Static(size as i64)
    }
}
