//! Shapes as values, as IREE had them in 2020. To the interpreter a shape is a tensor of indices.

use super::{Definition, USUAL, encoding::RETYPE};
use crate::{
    ElementType, Scalar, Tensor,
    error::{Error, Result, ensure},
    interp::Datum,
    ir::{Attribute, Binding, Draft, Ir, Op, Type},
    syntax::emit,
};

/// An op that gives the shape of a tensor or of a binding.
const fn shape_of(name: &'static str) -> Definition {
    Definition {
        name,
        parse: RETYPE.parse,
        print: RETYPE.print,
        verify: |ir, op| match (ir.ty(op.operands[0]), ir.ty(op.results[0])) {
            (Type::Tensor(ty) | Type::Binding(Binding { tensor: ty, .. }), Type::Shape(shape))
                if ty.shape == *shape =>
            {
                Ok(())
            }
            (source, result) => {
                Err(Error::new(format!("cannot give {result} as the shape of {source}")))
            }
        },
        evaluate: |frame, op| {
            let sizes = match frame.datum(op.operands[0]) {
                Datum::Tensor(tensor) => tensor.shape().to_vec(),
                binding => binding.memory().borrow().shape().to_vec(),
            };
            let mut shape = Tensor::zeros(ElementType::Index, &[sizes.len()])?;
            (0..sizes.len()).for_each(|i| shape.set(i, Scalar::index(sizes[i] as i64)));
            Ok(vec![shape.into()])
        },
        ..USUAL
    }
}

pub(super) static DISPATCH_SHAPE: Definition = shape_of("flow.dispatch.shape");
pub(super) static GET_RANKED_SHAPE: Definition = shape_of("shapex.get_ranked_shape");

pub(super) static RANKED_DIM: Definition = Definition {
    name: "shapex.ranked_dim",
    inherent: &["index"],
    parse: |p, op| {
        let op = Draft { operands: vec![p.value()?], ..op };
        let index = Attribute::from_sizes(&[p.within("[]", |p| p.size())?]);
        p.conversion(op.with("index", index), "->")
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0], "[", index(op), "]");
        p.conversion(op, "->");
    },
    verify: |ir, op| {
        ensure!(*ir.ty(op.results[0]) == Type::INDEX, "must give an index");
        ir.ranked_dim(op).map(drop)
    },
    evaluate: |frame, op| Ok(vec![frame.tensor(op.operands[0]).get(index(op)).into()]),
    ..USUAL
};

fn index(op: &Op) -> usize {
    op.attributes.sizes("index")[0]
}

impl Ir {
    /// The size that a `shapex.ranked_dim` asks for, if it is static.
    pub fn ranked_dim(&self, op: &Op) -> Result<Option<usize>> {
        match self.ty(op.operands[0]) {
            Type::Shape(shape) if index(op) < shape.len() => Ok(shape[index(op)]),
            other => Err(Error::new(format!("asks for dimension {} of {other}", index(op)))),
        }
    }
}
