//! The `tensor` ops that make a tensor, retype it or ask for its size.

use super::{Definition, OpKind, USUAL, encoding::RETYPE};
use crate::{
    Scalar, Tensor, TensorType,
    error::{Error, Result, ensure},
    ir::{Builder, Draft, Ir, Mixed, Op, Type, Value},
    syntax::{commas, emit},
};

pub(super) static EMPTY: Definition = Definition {
    name: "tensor.empty",
    signature: "index* -> tensor",
    parse: |p, op| {
        let op = Draft { operands: p.list("()", |p| p.index())?, ..op };
        let op = p.extra_attributes(op)?;
        p.expect(":")?;
        Ok(op.returning(p.tensor_type()?))
    },
    print: |p, op| {
        emit!(p, "(", commas(&op.operands), ")");
        p.extra_attributes(" ", op);
        emit!(p, " : ", p.ir.ty(op.results[0]));
    },
    verify: |ir, op| ir.empty_sizes(op).map(drop),
    // MLIR leaves the contents undefined. Zeros make every run repeatable.
    evaluate: |frame, op| {
        let shape = frame.sizes(&frame.ir.empty_sizes(op)?)?;
        Ok(vec![Tensor::zeros(frame.ir.element(op.results[0]), &shape)?.into()])
    },
    ..USUAL
};

pub(super) static DIM: Definition = Definition {
    name: "tensor.dim",
    signature: "tensor index -> index",
    parse: |p, op| {
        let mut op = p.extra_attributes(op)?;
        op.operands.push(p.value()?);
        p.expect(",")?;
        op.operands.push(p.index()?);
        p.expect(":")?;
        p.type_of(op.operands[0])?;
        Ok(op.returning(Type::INDEX))
    },
    print: |p, op| {
        p.extra_attributes(" ", op);
        emit!(p, " ", commas(&op.operands), " : ", p.ir.ty(op.operands[0]));
    },
    result_name: |_| Some("dim".into()),
    verify: |ir, op| ir.queried_dimension(op).map(drop),
    evaluate: |frame, op| {
        let size = frame.tensor(op.operands[0]).shape()[frame.ir.queried_dimension(op)?];
        Ok(vec![Scalar::index(size as i64).into()])
    },
    ..USUAL
};

pub(super) static CAST: Definition = Definition {
    name: "tensor.cast",
    parse: |p, op| {
        let op = Draft { operands: vec![p.value()?], ..op };
        p.conversion(op, "to")
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0]);
        p.conversion(op, "to");
    },
    result_name: |_| Some("cast".into()),
    verify: |ir, op| {
        let (from, to) = (ir.tensor(op.operands[0])?, ir.tensor(op.results[0])?);
        ensure!(from.is_compatible(to) && from.layout == to.layout, "cannot cast {from} to {to}");
        Ok(())
    },
    ..RETYPE
};

impl Ir {
    /// Every size of a `tensor.empty`, static or not.
    pub fn empty_sizes(&self, op: &Op) -> Result<Vec<Mixed>> {
        self.tensor(op.results[0])?.with_dims(&op.operands)
    }

    /// The dimension that a `tensor.dim` asks about.
    pub fn queried_dimension(&self, op: &Op) -> Result<usize> {
        let ty = self.tensor(op.operands[0])?;
        let index = self.as_constant(op.operands[1]).map(Scalar::to_i64);
        let index = index.ok_or_else(|| Error::new("is supported only with a constant index"))?;
        ensure!((0..ty.rank() as i64).contains(&index), "asks for dimension {index} of {ty:#}");
        Ok(index as usize)
    }
}

impl Builder<'_> {
    /// A `tensor.empty` of type `ty`, whose dynamic sizes come from `sizes`.
    pub fn empty_of(&mut self, ty: TensorType, sizes: &[Mixed]) -> Result<Value> {
        let mut operands = Vec::new();
        for (dimension, &size) in ty.shape.iter().zip(sizes) {
            ensure!(size.fixed().is_none_or(|size| size >= 0), "a size is negative");
            operands.extend(dimension.is_none().then(|| self.index(size)));
        }
        Ok(self.add(Draft::new(OpKind::Empty, operands).returning(ty)))
    }

    /// `tensor` as a value of type `ty`.
    pub fn cast(&mut self, tensor: Value, ty: TensorType) -> Value {
        if self.tensor(tensor).ok() == Some(&ty) {
            return tensor;
        }
        self.add(Draft::new(OpKind::Cast, [tensor]).returning(ty))
    }
}
