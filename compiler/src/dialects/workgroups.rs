//! `flow.dispatch.workgroups`: a body that runs once for each workgroup of a grid.

use std::collections::HashMap;

use super::{Definition, Grid, along_axes, op};
use crate::error::{Result, ensure, error};
use crate::ir::{Access, Attribute, BlockId, Draft, Ir, Mixed, Op, OpKind, Type, Value};
use crate::syntax::{Parser, Printer, commas, emit};

/// A typed view of the op. Its workgroups have size 1.
pub(crate) struct Workgroups<'a> {
    /// The number of workgroups along x, y and z, or else the arguments of `count`.
    pub workload: &'a [Value],
    pub captures: Vec<Port<'a>>,
    pub results: Vec<Port<'a>>,
    pub body: BlockId,
    /// The region that gives the three counts.
    pub count: Option<BlockId>,
}

/// A value that goes into a dispatch or comes out of it.
#[derive(Clone, Copy)]
pub(crate) struct Port<'a> {
    pub value: Value,
    /// Its dynamic sizes, which the 2020 spelling leaves out.
    pub dims: &'a [Value],
    /// Which argument of the body stands for it. A result may share that of a capture.
    pub argument: usize,
}

/// The lengths of the lists that make up the operands: the workload, the captures, and then the
/// `dims` of each capture and result.
const SEGMENTS: &str = "segments";
/// [`Port::argument`] of each result.
const RESULT_ARGUMENTS: &str = "result_arguments";

impl<'a> Workgroups<'a> {
    pub fn of(op: &'a Op) -> Option<Self> {
        (op.kind == OpKind::Workgroups).then_some(())?;
        let (lengths, mut rest) = (op.attributes.sizes(SEGMENTS), &op.operands[..]);
        let mut lists = lengths.into_iter().map_while(|length| rest.split_off(..length));
        let (workload, captured) = (lists.next()?, lists.next()?);
        let arguments = (0..captured.len()).chain(op.attributes.sizes(RESULT_ARGUMENTS));
        let ports = captured.iter().chain(&op.results).zip(lists).zip(arguments);
        let mut captures: Vec<_> =
            ports.map(|((&value, dims), argument)| Port { value, dims, argument }).collect();
        let results = captures.split_off(captured.len());
        let (body, count) = (op.regions[0], op.regions.get(1).copied());
        Some(Self { workload, captures, results, body, count })
    }

    /// The capture whose contents `result` starts from, if it does not start from zeros.
    pub fn tied(&self, result: &Port) -> Option<Value> {
        self.captures.get(result.argument).map(|capture| capture.value)
    }

    /// As much of the grid as is known before the dispatch runs.
    pub fn static_grid(&self, ir: &Ir) -> Grid<Option<usize>> {
        let counts = self.count.map_or(self.workload, |count| ir.returned(count));
        let constant = |&count| ir.as_static(Mixed::Dynamic(count))?.try_into().ok();
        let counts: Vec<_> = counts.iter().map(constant).collect();
        Grid { count: along_axes(&counts, Some(1)), tile: [Some(1); 3] }
    }

    fn verify(&self, ir: &Ir) -> Result<()> {
        let arguments = &ir[self.body].arguments;
        let fresh = self.results.iter().filter(|result| self.tied(result).is_none());
        let (needed, found) = (self.captures.len() + fresh.count(), arguments.len());
        ensure!(needed == found, "needs a body of {needed} arguments, found {found}");
        for (position, port) in self.captures.iter().chain(&self.results).enumerate() {
            let (outer, inner) = (ir.ty(port.value), ir.ty(arguments[port.argument]));
            let is_result = position >= self.captures.len();
            let number = port.argument;
            match (outer, inner) {
                (Type::Scalar(_), _) if outer == inner && !is_result && port.dims.is_empty() => {}
                (Type::Tensor(ty), Type::Binding(binding)) if *ty == binding.tensor => {
                    let (refused, verb) = match is_result {
                        true => (Access::ReadOnly, "writable"),
                        false => (Access::WriteOnly, "readable"),
                    };
                    ensure!(binding.access != refused, "needs argument #{number} to be {verb}");
                    if !port.dims.is_empty() {
                        ty.with_dims(port.dims)?;
                    }
                }
                _ => return Err(error!("cannot bind {outer} to argument #{number}, a {inner}")),
            }
        }
        ensure!(ir.returned(self.body).is_empty(), "gives its results by stores, not by returning");
        match self.count {
            Some(count) => verify_count(ir, count, self.workload.len()),
            None if self.workload.len() <= 3 => Ok(()),
            None => Err(error!("needs a `count` region for a workload of more than 3 sizes")),
        }
    }
}

pub(super) fn definition() -> Definition {
    op("any* {}* -> any*", "{custom}")
        .parse(parse)
        .print(print)
        .shows(&[SEGMENTS, RESULT_ARGUMENTS])
        .verify(|ir, op| Workgroups::of(op).map_or(Ok(()), |view| view.verify(ir)))
}

/// `[workload](captures) : (types) -> results attributes {...} = (arguments) {...} count...`.
fn parse(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let workload = if p.at("[") { p.list("[]", Parser::index)? } else { Vec::new() };
    let captures = p.list("()", Parser::value)?;
    let mut lists = vec![workload, captures.clone()];
    p.expect(":")?;
    let mut untyped = captures.iter();
    lists.extend(p.list("()", |p| {
        let capture = untyped.next().ok_or_else(|| p.expected("`)`"))?;
        p.type_of(*capture).and_then(|()| p.dims())
    })?);
    ensure!(untyped.len() == 0, "expected a type for each capture");
    p.expect("->")?;

    let mut result = |p: &mut Parser| {
        let tied = if p.at("%") { Some(p.value()?) } else { None };
        op.types.push(if let Some(tied) = tied { p.ir.ty(tied).clone() } else { p.ty()? });
        lists.push(p.dims()?);
        Ok(tied)
    };
    let ties = if p.at("(") { p.list("()", result)? } else { vec![result(p)?] };
    if p.eat("attributes") {
        op = p.extra_attributes(&definition(), op)?;
    }
    p.expect("=")?;
    let body_arguments = p.list("()", Parser::argument)?;
    op.regions.push(p.isolated_region(body_arguments)?);
    op = parse_count(p, op, "count")?;

    let arguments = result_arguments(&p.ir, &captures, &ties, op.regions[0])?;
    let lengths: Vec<_> = lists.iter().map(Vec::len).collect();
    Ok(Draft { operands: lists.concat(), ..op }
        .with(SEGMENTS, Attribute::from_sizes(&lengths))
        .with(RESULT_ARGUMENTS, Attribute::from_sizes(&arguments)))
}

/// Which argument of `body` each result is. A value may be captured twice, so a tie takes the first
/// of its captures that is writable and still free.
fn result_arguments(
    ir: &Ir,
    captures: &[Value],
    ties: &[Option<Value>],
    body: BlockId,
) -> Result<Vec<usize>> {
    let mut free = HashMap::<_, Vec<_>>::new();
    for (number, (capture, &argument)) in captures.iter().zip(&ir[body].arguments).enumerate().rev()
    {
        if ir.binding(argument).is_ok_and(|binding| binding.access == Access::ReadWrite) {
            free.entry(capture).or_default().push(number);
        }
    }
    let mut fresh = captures.len()..;
    let argument = |tie: &Option<Value>| match tie {
        Some(tie) => free.get_mut(tie)?.pop(),
        None => fresh.next(),
    };
    let arguments: Option<_> = ties.iter().map(argument).collect();
    arguments.ok_or_else(|| error!("a result can be tied only to a `readwrite` capture of its own"))
}

fn print(p: &mut Printer, op: &Op) {
    let Some(view) = Workgroups::of(op) else { return };
    let port = |p: &mut Printer, port: &Port, tied: Option<Value>| {
        match tied {
            Some(capture) => emit!(p, capture),
            None => p.types(&[port.value]),
        }
        p.dims(port.dims);
    };
    if !view.workload.is_empty() {
        emit!(p, "[", commas(view.workload), "]");
    }
    emit!(p, "(", commas(view.captures.iter().map(|capture| capture.value)), ") : ");
    p.list("()", &view.captures, |p, capture| port(p, capture, None));
    emit!(p, " -> ");
    let brackets = if view.results.len() == 1 { "" } else { "()" };
    p.list(brackets, &view.results, |p, result| port(p, result, view.tied(result)));
    p.attributes(" attributes ", op, |name| !definition().is_inherent(name));
    emit!(p, " =");
    p.continue_below();
    p.arguments(view.body);
    p.block(op.kind, view.body);
    print_count(p, view.count.as_ref(), "count");
}

/// `keyword(arguments) -> (index, index, index) {...}`, if it is there.
pub(super) fn parse_count(p: &mut Parser, op: Draft, keyword: &str) -> Result<Draft> {
    if !p.eat(keyword) {
        return Ok(op);
    }
    let arguments = p.list("()", Parser::argument)?;
    p.expect("->")?;
    ensure!(p.list("()", |p| p.expect("index"))?.len() == 3, "`{keyword}` must give 3 indices");
    Ok(op.with_region(p.isolated_region(arguments)?))
}

pub(super) fn print_count(p: &mut Printer, count: Option<&BlockId>, keyword: &str) {
    let Some(&count) = count else { return };
    emit!(p, " ", keyword);
    p.arguments(count);
    emit!(p, " -> (index, index, index)");
    p.block(OpKind::Workgroups, count);
}

fn verify_count(ir: &Ir, count: BlockId, workload: usize) -> Result<()> {
    let are_indices = |values: &[Value], length| {
        values.len() == length && values.iter().all(|&value| *ir.ty(value) == Type::INDEX)
    };
    let fits = are_indices(&ir[count].arguments, workload) && are_indices(ir.returned(count), 3);
    ensure!(fits, "needs a `count` region from the {workload} indices of the workload to 3");
    Ok(())
}
