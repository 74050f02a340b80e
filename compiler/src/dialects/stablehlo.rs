//! `stablehlo.dot`: a product of vectors or matrices that starts from zero, and so has no `outs`.

use super::{Definition, OpKind, USUAL};
use crate::{
    Tensor,
    data::Contraction,
    error::{Error, Result, ensure},
    ir::{Draft, Ir, Op},
    syntax::{commas, emit},
};

pub(super) static DOT: Definition = Definition {
    name: "stablehlo.dot",
    signature: "tensor tensor -> tensor",
    parse: |p, op| {
        let lhs = p.value()?;
        p.expect(",")?;
        let op = Draft { operands: vec![lhs, p.value()?], ..op };
        let op = p.extra_attributes(op)?;
        p.expect(":")?;
        let op = p.functional_type(op)?;
        ensure!(op.types.len() == 1, "expected one result");
        Ok(op)
    },
    print: |p, op| {
        emit!(p, " ", commas(&op.operands));
        p.extra_attributes(" ", op);
        p.functional_type(op);
    },
    verify: |ir, op| {
        let shapes = [ir.tensor(op.operands[0])?, ir.tensor(op.operands[1])?].map(|ty| &ty.shape);
        let result = ir.tensor(op.results[0])?;
        let shape = Contraction::like(op.dot_kind(ir)?).result_shape(shapes.map(Vec::as_slice));
        ensure!(result.shape == shape, "cannot give {result:#}");
        Ok(())
    },
    equal_sizes: |ir, op| {
        let mut pairs =
            op.dot_kind(ir).map_or(vec![], |kind| Contraction::like(kind).equal_sizes());
        pairs.retain(|[_, later]| later.operand < 2);
        pairs
    },
    evaluate: |frame, op| {
        let dot = Contraction::like(op.dot_kind(frame.ir)?);
        let inputs = [0, 1].map(|i| frame.tensor(op.operands[i]));
        let shape = dot.result_shape(inputs.map(Tensor::shape));
        let mut out = Tensor::zeros(frame.ir.element(op.results[0]), &shape)?;
        dot.accumulate(inputs, &mut out);
        Ok(vec![out.into()])
    },
    ..USUAL
};

impl Op {
    /// The `linalg` op that sums what a `stablehlo.dot` does.
    pub fn dot_kind(&self, ir: &Ir) -> Result<OpKind> {
        match [ir.tensor(self.operands[0])?.rank(), ir.tensor(self.operands[1])?.rank()] {
            [1, 1] => Ok(OpKind::Dot),
            [2, 1] => Ok(OpKind::Matvec),
            [1, 2] => Ok(OpKind::Vecmat),
            [2, 2] => Ok(OpKind::Matmul),
            _ => Err(Error::new("needs vectors or matrices")),
        }
    }
}
