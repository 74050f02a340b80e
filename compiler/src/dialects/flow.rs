//! The `flow` dialect: dispatches, and the bindings through which their bodies reach tensors.

use super::{Definition, Position, Slice, func, op, workgroups};
use crate::error::{Result, ensure};
use crate::ir::{Draft, Ir, Op, OpKind};
use crate::syntax::{Parser, Printer};

const LOAD: &str = " {0}|, offsets = {list static_offsets}, sizes = {list static_sizes}, \
    strides = {list static_strides}| : {type 0}{dims} -> {result}";
const STORE: &str = " {0}, {1}|, offsets = {list static_offsets}, sizes = {list static_sizes}, \
    strides = {list static_strides}| : {type 0} -> {type 1}{dims}";

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    let symbol = |template| op("{}* ->", template).position(Position::Global).finish(func::public);
    Some(match kind {
        OpKind::Workgroups => workgroups::definition(),
        // Ops that will be one dispatch. Its operands are the dynamic sizes of its results.
        OpKind::Region => op("index* {} -> tensor*", "{attributes} -> {custom}{body}")
            .parse(parse_results)
            .print(print_results)
            .verify(verify_region),
        // A module of functions that are the bodies of dispatches, with an export for each.
        OpKind::Executable => symbol("{visibility sym_visibility} {symbol sym_name}{body}")
            .verify(func::verify_module),
        OpKind::Export => symbol("{visibility sym_visibility} {symbol sym_name}{custom}")
            .parse(|p, op| workgroups::parse_count(p, op, "workgroups"))
            .print(|p, op| workgroups::print_count(p, op.regions.first(), "workgroups")),
        // IREE's count for a body that is not tiled yet, and so does all the work in one workgroup.
        OpKind::CountFromSlice => {
            op("index* -> index*", " {rest}{gives index}{gives index}{gives index}")
        }
        OpKind::Ordinal => op("index -> index", " {0}, {size ordinal} : {result}"),
        OpKind::Load => op("binding index* -> tensor", LOAD).finish(listed).verify(Slice::verify),
        OpKind::Store => op("tensor binding index* ->", STORE).finish(listed).verify(Slice::verify),
        OpKind::TieShape => op("binding index* -> binding", " {0} : {type 0}{dims}{gives 0}")
            .verify(|ir, op| {
                ir.binding(op.operands[0])?.tensor.with_dims(&op.operands[1..]).map(drop)
            }),
        _ => return None,
    })
}

/// Today's spelling has the lists even if they are empty.
fn listed(_: &Ir, op: Draft) -> Result<Draft> {
    Ok(if op.attributes.has("static_sizes") { op } else { op.prefix(&[]) })
}

fn parse_results(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.types = p.list("()", |p| {
        let (ty, dims) = (p.tensor_type()?, p.dims()?);
        op.operands.extend(&dims);
        ty.with_dims(&dims).map(|_| ty.into())
    })?;
    Ok(op)
}

fn print_results(p: &mut Printer, op: &Op) {
    let mut dims = op.operands.iter().copied();
    p.list("()", &op.results, |p, &result| {
        let count = p.ir.tensor(result).map_or(0, |ty| ty.dynamic_count());
        p.types(&[result]);
        p.dims(&Vec::from_iter(dims.by_ref().take(count)));
    });
}

fn verify_region(ir: &Ir, op: &Op) -> Result<()> {
    ensure!(ir[op.regions[0]].arguments.is_empty(), "takes no arguments");
    let returned = ir.types(ir.returned(op.regions[0]));
    ensure!(returned == ir.types(&op.results), "must return the types of its results");
    Ok(())
}
