//! The `arith` dialect: scalar constants.

use super::{Definition, OpKind, USUAL};
use crate::{
    ElementType, Scalar,
    ir::{Attribute, Builder, Draft, Ir, Mixed, Op, Value},
    syntax::emit,
};

pub(super) static CONSTANT: Definition = Definition {
    name: "arith.constant",
    inherent: &["value"],
    parse: |p, op| {
        let op = p.extra_attributes(op)?;
        let start = p.position();
        let value =
            p.attribute()?.scalar().ok_or_else(|| p.error_from(start, "expected a number"))?;
        Ok(with_value(op, value))
    },
    print: |p, op| {
        p.extra_attributes(" ", op);
        value(op).inspect(|value| emit!(p, " ", value));
    },
    result_name: |op| {
        value(op).map(|value| match value.element() {
            ElementType::I1 => (value.bits() == 1).to_string(),
            ElementType::Index => format!("c{value}"),
            element if element.is_float() => "cst".into(),
            element => format!("c{value}_{element}"),
        })
    },
    evaluate: |_, op| Ok(value(op).into_iter().map(Into::into).collect()),
    ..USUAL
};

fn value(op: &Op) -> Option<Scalar> {
    op.attributes.get("value")?.scalar()
}

fn with_value(op: Draft, value: Scalar) -> Draft {
    op.with("value", Attribute::Scalar(value)).returning(value.element())
}

impl Ir {
    pub fn as_constant(&self, constant: Value) -> Option<Scalar> {
        value(self.defined_by(constant, OpKind::Constant)?)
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
        self.add(with_value(Draft::new(OpKind::Constant, []), value))
    }

    pub fn zero(&mut self, element: ElementType) -> Value {
        self.constant(Scalar::from_bits(element, 0))
    }

    /// An index as a value.
    pub fn index(&mut self, index: impl Into<Mixed>) -> Value {
        match index.into() {
            Mixed::Static(index) => self.constant(Scalar::index(index)),
            Mixed::Dynamic(value) => value,
        }
    }
}
