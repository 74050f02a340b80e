//! `flow.dispatch.workgroups`: a body that runs once for each workgroup of a grid.

use std::{cell::RefCell, rc::Rc};

use crate::{
    Scalar, Tensor,
    dialects::{Definition, Grid, OpKind, USUAL, Workgroup, along_axes},
    error::{Error, Result, ensure},
    interp::{Datum, Frame, as_size},
    ir::{Access, Attribute, BlockId, Draft, Ir, Mixed, Op, Type, Value},
    syntax::{Parser, Printer, commas, emit},
};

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
        let counts = self.count.map_or(self.workload, |count| returned(ir, count));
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
                _ => {
                    return Err(Error::new(format!(
                        "cannot bind {outer} to argument #{number}, a {inner}"
                    )));
                }
            }
        }
        ensure!(
            returned(ir, self.body).is_empty(),
            "gives its results by stores, not by returning"
        );
        match self.count {
            Some(count) => verify_count(ir, count, self.workload.len()),
            None if self.workload.len() <= 3 => Ok(()),
            None => Err(Error::new("needs a `count` region for a workload of more than 3 sizes")),
        }
    }

    fn run(&self, frame: &Frame) -> Result<Vec<Datum>> {
        let mut counts: Vec<_> =
            self.workload.iter().map(|&size| frame.datum(size).clone()).collect();
        if let Some(count) = self.count {
            counts = frame.call(count, &counts, None)?;
        }
        let counts = counts.iter().map(|count| as_size(count.scalar().to_i64()));
        let grid = Grid::covering(along_axes(&counts.collect::<Result<Vec<_>>>()?, 1), [1; 3]);

        let bind = |tensor| Datum::Memory(Rc::new(RefCell::new(tensor)));
        let capture = |port: &Port| match frame.datum(port.value) {
            Datum::Tensor(tensor) => bind(Tensor::clone(tensor)),
            scalar => scalar.clone(),
        };
        let mut arguments: Vec<_> = self.captures.iter().map(capture).collect();
        for result in self.results.iter().filter(|result| self.tied(result).is_none()) {
            let ty = frame.ir.tensor(result.value)?;
            let shape = frame.sizes(&ty.with_dims(result.dims)?)?;
            arguments.push(bind(Tensor::zeros(ty.element, &shape)?));
        }
        for id in grid.ids() {
            frame.call(self.body, &arguments, Some(Workgroup { grid, id }))?;
        }
        let contents = |result: &Port| arguments[result.argument].memory().borrow().clone().into();
        Ok(self.results.iter().map(contents).collect())
    }
}

pub(crate) static WORKGROUPS: Definition = Definition {
    name: "flow.dispatch.workgroups",
    inherent: &[SEGMENTS, RESULT_ARGUMENTS],
    parse,
    print,
    verify: |ir, op| Workgroups::of(op).map_or(Ok(()), |view| view.verify(ir)),
    evaluate: |frame, op| Workgroups::of(op).map_or(Ok(vec![]), |view| view.run(frame)),
    ..USUAL
};

/// IREE's count for a body that is not tiled yet, and so does all the work in one workgroup.
pub(crate) static COUNT_FROM_SLICE: Definition = Definition {
    name: "flow.dispatch.workgroup_count_from_slice",
    parse: |p, op| {
        let mut operands = Vec::new();
        if p.at("%") {
            operands = p.separated(Parser::index)?;
        }
        Ok(Draft { operands, types: vec![Type::INDEX; 3], ..op })
    },
    print: |p, op| emit!(p, " ", commas(&op.operands)),
    evaluate: |_, _| Ok(vec![Scalar::index(1).into(); 3]),
    ..USUAL
};

/// `[workload](captures) : (types) -> results attributes {...} = (arguments) {...} count...`.
fn parse(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let workload = if p.at("[") { p.list("[]", Parser::index)? } else { Vec::new() };
    let captures = p.list("()", Parser::value)?;
    let mut lists = vec![workload, captures.clone()];
    p.expect(":")?;
    p.expect("(")?;
    for (position, &capture) in captures.iter().enumerate() {
        if position > 0 {
            p.expect(",")?;
        }
        lists.push(p.type_and_dims(capture)?);
    }
    p.expect(")")?;
    p.expect("->")?;

    let mut fresh = captures.len()..;
    let mut result = |p: &mut Parser| {
        let tied = if p.at("%") { Some(p.value()?) } else { None };
        let (argument, ty) = match tied {
            Some(tied) => (captures.iter().position(|&c| c == tied), p.ir.ty(tied).clone()),
            None => (fresh.next(), p.ty()?),
        };
        op.types.push(ty);
        lists.push(p.dims()?);
        argument.ok_or_else(|| Error::new("a result can be tied only to a captured value"))
    };
    let arguments = if p.at("(") { p.list("()", result)? } else { vec![result(p)?] };
    if p.eat("attributes") {
        op = p.extra_attributes(op)?;
    }
    p.expect("=")?;
    let body_arguments = p.list("()", Parser::argument)?;
    op.regions.push(p.isolated_region(body_arguments)?);
    op.regions.extend(parse_count(p, "count")?);

    let lengths: Vec<_> = lists.iter().map(Vec::len).collect();
    Ok(Draft { operands: lists.concat(), ..op }
        .with(SEGMENTS, Attribute::from_sizes(&lengths))
        .with(RESULT_ARGUMENTS, Attribute::from_sizes(&arguments)))
}

fn print(p: &mut Printer, op: &Op) {
    let Some(view) = Workgroups::of(op) else { return };
    let ports = |p: &mut Printer, ports: &[Port], tied: &dyn Fn(&Port) -> Option<Value>| {
        for (position, port) in ports.iter().enumerate() {
            emit!(p, if position == 0 { "" } else { ", " });
            match tied(port) {
                Some(capture) => emit!(p, capture),
                None => p.types(&[port.value]),
            }
            p.dims(port.dims);
        }
    };
    if !view.workload.is_empty() {
        emit!(p, "[", commas(view.workload), "]");
    }
    emit!(p, "(", commas(view.captures.iter().map(|capture| capture.value)), ") : (");
    ports(p, &view.captures, &|_| None);
    let [open, close] = if view.results.len() == 1 { ["", ""] } else { ["(", ")"] };
    emit!(p, ") -> ", open);
    ports(p, &view.results, &|result| view.tied(result));
    emit!(p, close);
    p.extra_attributes(" attributes ", op);
    emit!(p, " =");
    p.continue_below();
    p.arguments(view.body);
    p.block(op, view.body);
    view.count.inspect(|&count| print_count(p, op, "count", count));
}

/// `keyword(arguments) -> (index, index, index) {...}`, if it is there.
pub(super) fn parse_count(p: &mut Parser, keyword: &str) -> Result<Option<BlockId>> {
    if !p.eat(keyword) {
        return Ok(None);
    }
    let arguments = p.list("()", Parser::argument)?;
    p.expect("->")?;
    ensure!(p.list("()", |p| p.expect("index"))?.len() == 3, "`{keyword}` must give 3 indices");
    p.isolated_region(arguments).map(Some)
}

pub(super) fn print_count(p: &mut Printer, op: &Op, keyword: &str, count: BlockId) {
    emit!(p, " ", keyword);
    p.arguments(count);
    emit!(p, " -> (index, index, index)");
    p.block(op, count);
}

fn verify_count(ir: &Ir, count: BlockId, workload: usize) -> Result<()> {
    let are_indices = |values: &[Value], length| {
        values.len() == length && values.iter().all(|&value| *ir.ty(value) == Type::INDEX)
    };
    ensure!(
        are_indices(&ir[count].arguments, workload) && are_indices(returned(ir, count), 3),
        "needs a `count` region from the {workload} indices of the workload to 3"
    );
    Ok(())
}

/// What the terminator of `block` gives.
pub(super) fn returned(ir: &Ir, block: BlockId) -> &[Value] {
    ir.ops(block).next_back().map_or(&[], |terminator| &terminator.operands)
}
