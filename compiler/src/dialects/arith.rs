//! The `arith` dialect's constants, and `cf.assert`.

use super::{Definition, op};
use crate::data::{ElementType, Scalar};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Builder, Dense, Draft, Ir, Mixed, Op, OpKind, Type, Value};

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    Some(match kind {
        OpKind::Constant => op("-> any*", "{attributes} {attribute value}").finish(with_type),
        OpKind::Assert => op("i1 ->", " {0}, {string msg}{attributes}"),
        _ => return None,
    })
}

fn with_type(_: &Ir, op: Draft) -> Result<Draft> {
    let types = vec![match op.attributes.get("value") {
        Some(Attribute::Scalar(scalar)) => Type::from(scalar.element()),
        Some(Attribute::Dense(dense)) => dense.ty.clone().into(),
        _ => return Err(error!("expected a number, `dense` or `dense_resource`")),
    }];
    ensure!(op.types.is_empty() || op.types == types, "the value has another type");
    Ok(Draft { types, ..op })
}

impl Op {
    /// That of a `cf.assert`.
    pub fn message(&self) -> &str {
        self.attributes.string("msg").unwrap_or_default()
    }
}

impl Ir {
    pub fn as_constant(&self, constant: Value) -> Option<Scalar> {
        self.defined_by(constant, OpKind::Constant)?.attributes.get("value")?.scalar()
    }

    pub fn as_dense(&self, constant: Value) -> Option<&Dense> {
        match self.defined_by(constant, OpKind::Constant)?.attributes.get("value")? {
            Attribute::Dense(dense) => Some(dense),
            _ => None,
        }
    }

    /// Whether `value` is a constant with no bit set, which −0.0 is not.
    pub fn is_zero(&self, value: Value) -> bool {
        self.as_constant(value).is_some_and(|constant| constant.bits() == 0)
    }

    /// The integer that `index` is, if that is known.
    pub fn as_static(&self, index: Mixed) -> Option<i64> {
        index.fixed().or_else(|| self.as_constant(index.value()?).map(Scalar::to_i64))
    }
}

impl Builder<'_> {
    pub fn constant(&mut self, value: Scalar) -> Value {
        let op = Draft::new(OpKind::Constant, []).with("value", Attribute::Scalar(value));
        self.add(op.returning(value.element()))
    }

    pub fn zero(&mut self, element: ElementType) -> Value {
        self.constant(Scalar::zero(element))
    }

    /// `sizes` as an op must spell them for a result of `shape`: as values where that is dynamic.
    pub fn as_typed(&mut self, shape: &[Option<usize>], sizes: &[Mixed]) -> Vec<Mixed> {
        let as_typed = |(dimension, &size): (&Option<usize>, _)| {
            dimension.map_or_else(|| Mixed::Dynamic(self.index(size)), Mixed::from)
        };
        shape.iter().zip(sizes).map(as_typed).collect()
    }

    /// An index as a value.
    pub fn index(&mut self, index: impl Into<Mixed>) -> Value {
        match index.into() {
            Mixed::Static(index) => self.constant(Scalar::index(index)),
            Mixed::Dynamic(value) => value,
        }
    }
}
