//! The `tensor` ops that make a tensor, retype it, or ask for a size or an element.

use super::{Definition, op};
use crate::data::Scalar;
use crate::error::{Result, ensure, error};
use crate::ir::{Builder, Draft, Ir, Mixed, Op, OpKind, TensorType, Value};

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    Some(match kind {
        OpKind::Empty => op("index* -> tensor", "({rest}){attributes} : {result}")
            .verify(|ir, op| ir.empty_sizes(op).map(drop)),
        OpKind::Dim => op("tensor index -> index", "{attributes} {0}, {1} : {type 0}{gives index}")
            .verify(|ir, op| ir.queried_dimension(op).map(drop)),
        OpKind::Cast => op("tensor -> tensor", " {0}{attributes} : {type 0} to {result}")
            .verify(verify_cast)
            .shaped_like(|op| Some(op.operands[0])),
        OpKind::Extract => {
            op("tensor index* -> scalar", " {0}[{rest}]{attributes} : {type 0}{gives element}")
                .verify(verify_extract)
        }
        _ => return None,
    })
}

fn verify_cast(ir: &Ir, op: &Op) -> Result<()> {
    let (from, to) = (ir.tensor(op.operands[0])?, ir.tensor(op.results[0])?);
    ensure!(from.is_compatible(to) && from.layout == to.layout, "cannot cast {from} to {to}");
    Ok(())
}

fn verify_extract(ir: &Ir, op: &Op) -> Result<()> {
    let ty = ir.tensor(op.operands[0])?;
    ensure!(op.operands.len() == ty.rank() + 1, "needs an index for each dimension of {ty:#}");
    ensure!(ir.element(op.results[0]) == ty.element, "must give an element of {ty:#}");
    Ok(())
}

impl Ir {
    /// Every size of a `tensor.empty`, static or not.
    pub fn empty_sizes(&self, op: &Op) -> Result<Vec<Mixed>> {
        self.tensor(op.results[0])?.with_dims(&op.operands)
    }

    /// The dimension that a `tensor.dim` asks about.
    pub fn queried_dimension(&self, op: &Op) -> Result<usize> {
        let ty = self.tensor(op.operands[0])?;
        let index = self.as_constant(op.operands[1]).map(Scalar::to_i64);
        let index = index.ok_or_else(|| error!("is supported only with a constant index"))?;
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
