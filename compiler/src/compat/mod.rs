//! Reading and printing any op by its name. Other spellings, old and new, become our ops on the way in.

mod front_ends;
mod old;

use crate::dialects::{Definition, check, verify};
use crate::error::{Result, ensure, error};
use crate::ir::{BlockId, Builder, Draft, Ir, OPAQUE_NAME, Op, OpId, OpKind, Value};
use crate::syntax::{Head, Parser, Printer, emit};

const ASYNCHRONOUS: &str = "only IREE's runtime can call an entry point that waits for a fence: \
    give iree-compile --iree-torch-emit-async-entry-points=false";

/// An op that no dialect here has, but that their ops can express. Until then it is an opaque one.
#[derive(Clone, Copy)]
struct Foreign {
    definition: Definition,
    /// Whether it stays until its function is run, and so is printed back.
    is_kept: bool,
    /// Gives what replaces its results, if anything can.
    rewrite: fn(&mut Builder, &Op) -> Result<Option<Vec<Value>>>,
}

impl Foreign {
    fn named(name: &str) -> Option<Self> {
        old::foreign(name).or_else(|| front_ends::foreign(name))
    }

    fn of(ir: &Ir, op: &Op) -> Option<Self> {
        let draft = || Draft { types: ir.types(&op.results), ..op.draft(op.operands.clone()) };
        Self::named(op.attributes.string(OPAQUE_NAME)?)
            .filter(|it| it.definition.fits(ir, &draft()))
    }
}

fn renamed(name: &str) -> &str {
    match name {
        // The spellings of 2020.
        "constant" => "arith.constant",
        "flow.dispatch.input.load" => "flow.dispatch.tensor.load",
        "flow.dispatch.output.store" => "flow.dispatch.tensor.store",
        // Those of 2025.
        "linalg.pack" => "tensor.pack",
        "linalg.unpack" => "tensor.unpack",
        name => name,
    }
}

/// Reads and verifies one op.
pub(crate) fn read(p: &mut Parser, head: &Head) -> Result<(Vec<Value>, Vec<OpId>)> {
    let (name, may_keep) = (renamed(&head.name), head.is_generic && p.keeps_unknown);
    let kind = OpKind::named(name).unwrap_or(OpKind::Opaque);
    let foreign = Foreign::named(name).filter(|it| it.is_kept || !may_keep);
    if kind == OpKind::Opaque && foreign.is_none() && !may_keep {
        return Err(error!("unsupported op `{name}`"));
    }
    ensure!(kind != OpKind::TensorImport || !p.at("wait"), "{ASYNCHRONOUS}");
    let definition = foreign.map_or(kind.definition(), |it| it.definition);
    let named = |op: Draft| {
        if op.kind == OpKind::Opaque { op.with(OPAQUE_NAME, head.name[..].into()) } else { op }
    };
    let add = |ir: &mut Ir, op: Draft, foreign: Option<Foreign>| {
        let id = ir.add_op(named(op), head.span);
        let op = ir[id].clone();
        let rewrite = |b: &mut Builder| foreign.map_or(Ok(None), |it| (it.rewrite)(b, &op));
        let (values, ops) = check(ir, &op).map(|()| ir.build(op.span, rewrite))?;
        let values = values.map_err(|error| op.blame(error))?;
        ops.iter().try_for_each(|&id| verify(ir, &ir[id]))?;
        let values = values.filter(|_| foreign.is_some_and(|it| !it.is_kept));
        Ok(values.map_or((op.results, vec![id]), |values| (values, ops)))
    };
    if !head.is_generic {
        let op = p.own_form(&definition, Draft::new(kind, []))?;
        return add(&mut p.ir, op, foreign);
    }
    let written = p.generic_form(Draft::new(OpKind::Opaque, []))?;
    let known = (kind != OpKind::Opaque || foreign.is_some()).then(|| {
        definition
            .adopt(&p.ir, Draft { kind, ..written.clone() })
            .and_then(|op| add(&mut p.ir, op, foreign))
    });
    known.filter(|it| it.is_ok() || !may_keep).unwrap_or_else(|| add(&mut p.ir, written, None))
}

pub(crate) fn write(p: &mut Printer, op: &Op, default_dialect: &str) {
    let foreign = Foreign::of(p.ir, op).filter(|it| it.is_kept);
    if op.kind == OpKind::Opaque && foreign.is_none() {
        return p.generic_form(op);
    }
    emit!(p, op.name().strip_prefix(default_dialect).unwrap_or(op.name()));
    p.own_form(&foreign.map_or(op.kind.definition(), |it| it.definition), op);
}

/// Rewrites the ops that were kept, in `block` and in all that it holds, if they are `wanted`.
pub(crate) fn rewrite(ir: &mut Ir, block: BlockId, wanted: fn(&Op) -> bool) -> Result<()> {
    let regions = Vec::from_iter(ir.ops(block).flat_map(|op| op.regions.clone()));
    regions.into_iter().try_for_each(|region| rewrite(ir, region, wanted))?;
    let rule =
        |b: &mut Builder, op: &Op| match Foreign::of(b, op).filter(|it| it.is_kept && wanted(op)) {
            Some(foreign) => (foreign.rewrite)(b, op).map_err(|error| op.blame(error)),
            None => Ok(None),
        };
    ir.rewrite(block, rule).map(drop)
}
