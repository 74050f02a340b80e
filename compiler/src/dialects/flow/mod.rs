//! The `flow` dialect: dispatches, and how their bodies reach tensors.

pub(super) mod binding;
pub(super) mod workgroups;

pub(crate) use binding::Transfer;
pub(crate) use workgroups::Workgroups;
use workgroups::{parse_count, print_count};

use super::{Definition, OpKind, Position, USUAL, func};
use crate::{
    error::{Result, ensure},
    ir::{Attribute, Draft, Op},
    syntax::{Parser, Printer, Symbol, emit},
};

pub(super) static RETURN: Definition =
    func::terminator("flow.return", &[OpKind::Region, OpKind::Workgroups, OpKind::Export]);

/// Ops that will be one dispatch. Its operands are the dynamic sizes of its results.
pub(super) static REGION: Definition = Definition {
    name: "flow.dispatch.region",
    parse: |p, op| {
        let mut op = p.extra_attributes(op)?;
        p.expect("->")?;
        op.types = p.list("()", |p| {
            let (ty, dims) = (p.tensor_type()?, p.dims()?);
            ty.with_dims(&dims)?;
            op.operands.extend(dims);
            Ok(ty.into())
        })?;
        op.regions.push(p.region(Vec::new())?);
        Ok(op)
    },
    print: |p, op| {
        p.extra_attributes(" ", op);
        emit!(p, " -> (");
        let mut dims = op.operands.iter().copied();
        for (position, &result) in op.results.iter().enumerate() {
            let shape = p.ir.tensor(result).map_or(&[][..], |ty| &ty.shape);
            let own: Vec<_> =
                dims.by_ref().take(shape.iter().filter(|size| size.is_none()).count()).collect();
            emit!(p, if position == 0 { "" } else { ", " });
            p.type_and_dims(result, &own);
        }
        emit!(p, ")");
        p.body(op);
    },
    verify: |ir, op| {
        ensure!(ir[op.regions[0]].arguments.is_empty(), "takes no arguments");
        ensure!(
            ir.types(ir.returned(op.regions[0])) == ir.types(&op.results),
            "must return the types of its results"
        );
        Ok(())
    },
    evaluate: |frame, op| frame.call(op.regions[0], &[], frame.workgroup),
    ..USUAL
};

/// A module of functions that are the bodies of dispatches, with an export for each.
pub(super) static EXECUTABLE: Definition = Definition {
    name: "flow.executable",
    position: Position::Global,
    inherent: &["sym_name", "sym_visibility"],
    parse: |p, op| {
        let mut op = parse_symbol(p, op)?;
        op.regions.push(p.region(Vec::new())?);
        Ok(op)
    },
    print: |p, op| {
        print_symbol(p, op);
        p.body(op);
    },
    verify: func::MODULE.verify,
    ..USUAL
};

pub(super) static EXPORT: Definition = Definition {
    name: "flow.executable.export",
    position: Position::Global,
    inherent: &["sym_name", "sym_visibility"],
    parse: |p, op| {
        let mut op = parse_symbol(p, op)?;
        op.regions.extend(parse_count(p, "workgroups")?);
        Ok(op)
    },
    print: |p, op| {
        print_symbol(p, op);
        op.regions.iter().for_each(|&count| print_count(p, op, "workgroups", count));
    },
    ..USUAL
};

/// `private @name`.
fn parse_symbol(p: &mut Parser, op: Draft) -> Result<Draft> {
    let visibility = ["private", "public"].into_iter().find(|word| p.eat(word)).unwrap_or("public");
    let op = op.with("sym_visibility", Attribute::String(visibility.into()));
    Ok(op.with("sym_name", Attribute::String(p.symbol()?)))
}

fn print_symbol(p: &mut Printer, op: &Op) {
    let text = |name| op.attributes.string(name).unwrap_or_default();
    emit!(p, " ", text("sym_visibility"), " @", Symbol(text("sym_name")));
}
