//! The `arith` dialect's constants.

use super::{Definition, OpKind, USUAL};
use crate::{
    ElementType, Scalar,
    error::{Error, Result, ensure},
    interp::Datum,
    ir::{Attribute, Builder, Dense, Draft, Ir, Mixed, Op, Type, Value},
    syntax::{commas, emit},
};

pub(super) static CONSTANT: Definition = Definition {
    name: "arith.constant",
    inherent: &["value"],
    signature: "-> any",
    adopt: |_, op| {
        ensure!(op.types[0] == type_of(op.attributes.get("value"))?, "the value has another type");
        Ok(op)
    },
    parse: |p, op| {
        let op = p.extra_attributes(op)?;
        let start = p.position();
        let value = p.attribute()?;
        let ty = type_of(Some(&value)).map_err(|error| error.at(p.span_from(start)))?;
        Ok(op.with("value", value).returning(ty))
    },
    print: |p, op| {
        p.extra_attributes(" ", op);
        emit!(p, " ", commas(op.attributes.get("value")));
    },
    result_name: |op| {
        Some(match value(op).map(|value| (value, value.element())) {
            Some((value, ElementType::I1)) => (value.bits() == 1).to_string(),
            Some((value, ElementType::Index)) => format!("c{value}"),
            Some((value, element)) if !element.is_float() => format!("c{value}_{element}"),
            _ => "cst".into(),
        })
    },
    evaluate: |_, op| match op.attributes.get("value") {
        Some(Attribute::Dense(dense)) => Ok(vec![Datum::Tensor(dense.tensor()?)]),
        _ => Ok(value(op).into_iter().map(Into::into).collect()),
    },
    ..USUAL
};

fn type_of(value: Option<&Attribute>) -> Result<Type> {
    match value {
        Some(Attribute::Scalar(scalar)) => Ok(scalar.element().into()),
        Some(Attribute::Dense(dense)) => Ok(dense.ty.clone().into()),
        _ => Err(Error::new("expected a number, `dense` or `dense_resource`")),
    }
}

fn value(op: &Op) -> Option<Scalar> {
    op.attributes.get("value")?.scalar()
}

impl Ir {
    pub fn as_constant(&self, constant: Value) -> Option<Scalar> {
        value(self.defined_by(constant, OpKind::Constant)?)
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
