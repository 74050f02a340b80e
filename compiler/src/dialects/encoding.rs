//! The `iree_encoding` dialect. An encoding changes a tensor's layout but not its contents, so to
//! the interpreter these ops do nothing.

use super::{Definition, OpKind, USUAL};
use crate::{
    Scalar, TensorType,
    error::{Result, ensure},
    ir::{Attribute, Builder, Draft, Ir, Op, Type, Value},
    syntax::{commas, emit},
};

/// An op that gives a tensor another type of the same shape. IREE 3.14 adds the dynamic sizes of
/// the contraction and of the result, which the passes here find by themselves.
pub(super) const RETYPE: Definition = Definition {
    signature: "tensor index* -> tensor",
    adopt: |_, op| Ok(Draft { operands: vec![op.operands[0]], ..op }),
    parse: |p, op| {
        let op = Draft { operands: vec![p.value()?], ..op };
        if p.eat("encoding_dims") {
            p.dims()?;
        }
        let op = p.conversion(op, "->")?;
        p.dims().map(|_| op)
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0]);
        p.conversion(op, "->");
    },
    shaped_like: |op| Some(op.operands[0]),
    evaluate: |frame, op| Ok(vec![frame.datum(op.operands[0]).clone()]),
    ..USUAL
};

pub(super) static SET: Definition = Definition {
    name: "iree_encoding.set_encoding",
    verify: |ir, op| verify(ir, "set", ("source", op.operands[0]), ("result", op.results[0])),
    ..RETYPE
};

pub(super) static UNSET: Definition = Definition {
    name: "iree_encoding.unset_encoding",
    verify: |ir, op| verify(ir, "unset", ("result", op.results[0]), ("source", op.operands[0])),
    ..RETYPE
};

fn verify(ir: &Ir, verb: &str, plain: (&str, Value), encoded: (&str, Value)) -> Result<()> {
    let (a, b) = (ir.tensor(plain.1)?, ir.tensor(encoded.1)?);
    ensure!(a.layout.is_none(), "{} of {verb}_encoding op cannot have a tensor encoding", plain.0);
    ensure!(
        b.encoding().is_some(),
        "{} of {verb}_encoding op expected to have a valid tensor encoding",
        encoded.0
    );
    ensure!(a.rank() == b.rank(), "cannot change the rank of the tensor");
    ensure!(a.element == b.element, "cannot change the element type of the tensor");
    ensure!(a.is_compatible(b), "expected to preserve the logical shape of the tensor");
    Ok(())
}

/// An op that gives an index for each dimension of a type.
pub(super) const ABOUT_A_TYPE: Definition = Definition {
    inherent: &["tensor_type"],
    signature: "-> index*",
    parse: |p, op| {
        let mut op = p.extra_attributes(op)?;
        let ty = p.tensor_type()?;
        p.expect("->")?;
        op.types = p.separated(|p| p.ty())?;
        ensure!(op.types.iter().all(|ty| *ty == Type::INDEX), "expected only `index`");
        Ok(op.with("tensor_type", Attribute::Type(ty.into())))
    },
    print: |p, op| {
        p.extra_attributes(" ", op);
        emit!(p, " ", commas(op.subject()), " -> ");
        p.types(&op.results);
    },
    verify: |_, op| {
        let rank = op.subject().map(TensorType::rank).filter(|&rank| rank > 0);
        ensure!(rank == Some(op.results.len()), "must give one index per dimension");
        Ok(())
    },
    ..USUAL
};

pub(super) static UPPER_BOUND_TILE_SIZE: Definition = Definition {
    name: "iree_encoding.upper_bound_tile_size",
    // Until a target is chosen there are no tiles, and so nothing to pad to.
    evaluate: |_, op| Ok(op.results.iter().map(|_| Scalar::index(1).into()).collect()),
    ..ABOUT_A_TYPE
};

impl Op {
    /// The type whose tiles or size the op asks about.
    pub fn subject(&self) -> Option<&TensorType> {
        match self.attributes.get("tensor_type")? {
            Attribute::Type(Type::Tensor(ty)) => Some(ty),
            _ => None,
        }
    }
}

impl Builder<'_> {
    /// An `upper_bound_tile_size` or a `query_tile_sizes`.
    pub fn ask_about(&mut self, kind: OpKind, ty: TensorType) -> Vec<Value> {
        let op = Draft { types: vec![Type::INDEX; ty.rank()], ..Draft::new(kind, []) };
        self.add_all(op.with("tensor_type", Attribute::Type(ty.into())))
    }
}
