//! The `hal` ops through which IREE's runtime hands over values. Passes keep them and give their
//! tensors layouts, but only that runtime can run them.

use super::{Definition, USUAL};
use crate::{
    error::{Error, Result, ensure},
    ir::{Attribute, Draft, Ir, Op, Value},
    syntax::{Parser, Printer, Quoted, emit},
};

const RUNTIME: Definition =
    Definition { evaluate: |_, _| Err(Error::new("can be run only by IREE's runtime")), ..USUAL };

/// Keeps clauses such as `set(0) binding(1)` as text, up to an `offset`.
fn parse_clauses(p: &mut Parser, op: Draft, name: &str) -> Result<Draft> {
    let mut text = if p.at("[") { p.bracketed()? } else { String::new() };
    while p.rest().starts_with(|c: char| c.is_ascii_alphabetic()) && !p.at("offset") {
        text += &format!(" {}{}", p.word("a clause")?, p.bracketed()?);
    }
    Ok(op.with(name, Attribute::String(text)))
}

fn print_clauses(p: &mut Printer, op: &Op, name: &str) {
    emit!(p, op.attributes.string(name).unwrap_or_default());
}

pub(super) static CONSTANT_LOAD: Definition = Definition {
    name: "hal.interface.constant.load",
    inherent: &["clauses"],
    parse: |p, op| {
        let op = parse_clauses(p, op, "clauses")?;
        let op = p.extra_attributes(op)?;
        p.expect(":")?;
        Ok(op.returning(p.element_type()?))
    },
    print: |p, op| {
        print_clauses(p, op, "clauses");
        p.extra_attributes(" ", op);
        emit!(p, " : ", p.ir.ty(op.results[0]));
    },
    ..RUNTIME
};

/// Its operands are perhaps an offset, and then the binding's dynamic sizes.
pub(super) static SUBSPAN: Definition = Definition {
    name: "hal.interface.binding.subspan",
    inherent: &["clauses", "after_offset"],
    parse: |p, op| {
        let mut op = parse_clauses(p, op, "clauses")?;
        if p.eat("offset") {
            op.operands.push(p.within("()", Parser::index)?);
            op = parse_clauses(p, op, "after_offset")?;
        }
        op = p.extra_attributes(op)?;
        p.expect(":")?;
        op = op.returning(p.ty()?);
        op.operands.extend(p.dims()?);
        Ok(op)
    },
    print: |p, op| {
        print_clauses(p, op, "clauses");
        let (offset, dims) = op.offset_and_dims();
        offset.iter().for_each(|offset| emit!(p, " offset(", offset, ")"));
        print_clauses(p, op, "after_offset");
        p.extra_attributes(" ", op);
        emit!(p, " : ");
        p.type_and_dims(op.results[0], dims);
    },
    verify: |ir, op| ir.binding(op.results[0])?.tensor.with_dims(op.offset_and_dims().1).map(drop),
    ..RUNTIME
};

impl Op {
    /// The operands of a `hal.interface.binding.subspan`.
    pub fn offset_and_dims(&self) -> (&[Value], &[Value]) {
        self.operands.split_at(self.attributes.get("after_offset").is_some().into())
    }
}

/// `%source "name" : type{sizes} -> type{sizes}`, where only the tensor has sizes.
const CROSSING: Definition = Definition {
    inherent: &["name", "affinity", "consume"],
    parse: |p, op| {
        let op = p.affinity(op)?;
        let mut op = p.flag(op, "consume");
        op.operands.push(p.value()?);
        if p.at("\"") {
            op = op.with("name", Attribute::String(p.string()?));
        }
        p.expect(":")?;
        op.operands.extend(p.type_and_dims(op.operands[0])?);
        p.expect("->")?;
        op = op.returning(p.ty()?);
        op.operands.extend(p.dims()?);
        Ok(op)
    },
    print: |p, op| {
        p.affinity(op);
        p.flag(op, "consume");
        emit!(p, " ", op.operands[0]);
        op.attributes.string("name").inspect(|name| emit!(p, " ", Quoted(name)));
        for (arrow, value) in [(" : ", op.operands[0]), (" -> ", op.results[0])] {
            emit!(p, arrow);
            p.type_and_dims(
                value,
                if p.ir.tensor(value).is_ok() { &op.operands[1..] } else { &[] },
            );
        }
    },
    ..RUNTIME
};

fn verify(ir: &Ir, op: &Op, tensor: Value, buffer: Value) -> Result<()> {
    ensure!(ir.tensor(buffer).is_err(), "needs a buffer on one side");
    ir.tensor(tensor)?.with_dims(&op.operands[1..]).map(drop)
}

pub(super) static IMPORT: Definition = Definition {
    name: "hal.tensor.import",
    verify: |ir, op| verify(ir, op, op.results[0], op.operands[0]),
    ..CROSSING
};

pub(super) static EXPORT: Definition = Definition {
    name: "hal.tensor.export",
    verify: |ir, op| verify(ir, op, op.operands[0], op.results[0]),
    ..CROSSING
};
