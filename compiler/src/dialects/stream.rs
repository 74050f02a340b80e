//! `stream.tensor.sizeof`: the bytes that the host sets aside for a tensor.

use super::{Definition, USUAL};
use crate::{
    Scalar, TensorType,
    data::Role,
    error::{Error, Result},
    ir::{Attribute, Draft, Op},
    syntax::{commas, emit},
};

pub(super) static SIZE_OF: Definition = Definition {
    name: "stream.tensor.sizeof",
    inherent: &["tensor_type", "affinity"],
    parse: |p, op| {
        let op = p.affinity(op)?.with("tensor_type", Attribute::Type(p.tensor_type()?.into()));
        let op = Draft { operands: p.dims()?, ..op };
        p.index_result(op)
    },
    print: |p, op| {
        p.affinity(op);
        emit!(p, " ", commas(op.subject()));
        p.dims(&op.operands);
        emit!(p, " : index");
    },
    verify: |_, op| {
        op.measured()?.with_dims(&op.operands).and(op.measured()?.roundings()).map(drop)
    },
    evaluate: |frame, op| {
        let ty = op.measured()?;
        let mut sizes = frame.sizes(&ty.with_dims(&op.operands)?)?;
        for (dimension, multiple) in ty.roundings()? {
            sizes[dimension] = sizes[dimension].next_multiple_of(multiple);
        }
        let count = sizes.into_iter().fold(1, usize::wrapping_mul);
        let bytes = ty.element.bytes().map_or(count.div_ceil(2), |size| count.wrapping_mul(size));
        Ok(vec![Scalar::index(bytes as i64).into()])
    },
    ..USUAL
};

impl Op {
    /// The type that a `stream.tensor.sizeof` asks about.
    pub fn measured(&self) -> Result<&TensorType> {
        self.subject().ok_or_else(|| Error::new("has no type"))
    }
}

impl TensorType {
    /// The dimensions that `round_dims_to` applies to, in the order M, N, K, with their multiples.
    pub(crate) fn roundings(&self) -> Result<Vec<(usize, usize)>> {
        let Some(multiples) = self.encoding().and_then(|encoding| encoding.round_dims_to) else {
            return Ok(Vec::new());
        };
        let roles = self.roles()?;
        let find = |(role, multiple)| Some((roles.iter().position(|&r| r == role)?, multiple));
        Ok([Role::M, Role::N, Role::K].into_iter().zip(multiples).filter_map(find).collect())
    }
}
