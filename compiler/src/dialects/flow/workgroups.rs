//! `flow.dispatch.workgroups`: a body that runs once for each workgroup of a grid.

use std::collections::HashMap;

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
                _ => {
                    return Err(Error::new(format!(
                        "cannot bind {outer} to argument #{number}, a {inner}"
                    )));
                }
            }
        }
        ensure!(ir.returned(self.body).is_empty(), "gives its results by stores, not by returning");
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

        let capture = |port: &Port| match frame.datum(port.value) {
            Datum::Tensor(tensor) => Datum::memory_of(Tensor::clone(tensor)),
            scalar => scalar.clone(),
        };
        let mut arguments: Vec<_> = self.captures.iter().map(capture).collect();
        for result in self.results.iter().filter(|result| self.tied(result).is_none()) {
            let ty = frame.ir.tensor(result.value)?;
            let shape = frame.sizes(&ty.with_dims(result.dims)?)?;
            arguments.push(Datum::memory_of(Tensor::zeros(ty.element, &shape)?));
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
    print: |p, op| emit!(p, if op.operands.is_empty() { "" } else { " " }, commas(&op.operands)),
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

    let mut result = |p: &mut Parser| {
        let tied = if p.at("%") { Some(p.value()?) } else { None };
        op.types.push(if let Some(tied) = tied { p.ir.ty(tied).clone() } else { p.ty()? });
        lists.push(p.dims()?);
        Ok(tied)
    };
    let ties = if p.at("(") { p.list("()", result)? } else { vec![result(p)?] };
    if p.eat("attributes") {
        op = p.extra_attributes(op)?;
    }
    p.expect("=")?;
    let body_arguments = p.list("()", Parser::argument)?;
    op.regions.push(p.isolated_region(body_arguments)?);
    op.regions.extend(parse_count(p, "count")?);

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
    arguments
        .ok_or_else(|| Error::new("a result can be tied only to a `readwrite` capture of its own"))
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
        are_indices(&ir[count].arguments, workload) && are_indices(ir.returned(count), 3),
        "needs a `count` region from the {workload} indices of the workload to 3"
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use crate::{
        ElementType::{self, F32, I32},
        Module, Scalar, Tensor,
        error::Result,
    };

    const SOURCE: &str = include_str!("../../../filetests/passes/workgroups.mlir");

    /// Runs `function` on tensors that count from 0.
    fn run(
        source: &str,
        function: &str,
        element: ElementType,
        shapes: &[&[usize]],
    ) -> Result<String> {
        let counting = |shape: &&[usize]| {
            let mut tensor = Tensor::zeros(element, shape).unwrap();
            (0..tensor.len()).for_each(|i| tensor.set(i, Scalar::index(i as i64)));
            tensor
        };
        let arguments: Vec<_> = shapes.iter().map(counting).collect();
        let results = Module::parse("test", source)?.interpret(Some(function), &arguments)?;
        Ok(format!("{:?}", results[0]))
    }

    #[test]
    fn each_workgroup_does_its_part_once() {
        let product = run(SOURCE, "by_rows", F32, &[&[2, 4], &[4, 6], &[2, 6]]);
        assert_eq!(product.unwrap(), "2x6xf32=84 91 98 105 112 119 234 257 280 303 326 349");
        assert_eq!(
            run(SOURCE, "transposed_copy", I32, &[&[2, 4]]).unwrap(),
            "4x2xi32=0 4 1 5 2 6 3 7"
        );
        assert_eq!(run(SOURCE, "whole", I32, &[&[3]]).unwrap(), "3xi32=0 2 4");
        assert_eq!(run(SOURCE, "tiled", I32, &[&[6]]).unwrap(), "6xi32=0 1 4 9 16 25");
    }

    #[test]
    fn a_load_past_the_end_is_an_error() {
        let error = run(SOURCE, "by_rows", F32, &[&[2, 4], &[4, 6], &[1, 6]]).unwrap_err();
        assert!(error.message().ends_with("1 elements from 1 reach past dimension 0 of 1x6xf32"));
    }

    #[test]
    fn a_result_needs_its_sizes_to_be_run() {
        let source = SOURCE.replace("tensor<4x?xi32>{%m}", "tensor<4x?xi32>");
        let error = run(&source, "transposed_copy", I32, &[&[2, 4]]).unwrap_err();
        assert!(error.message().ends_with("needs 1 dynamic sizes for 4x?xi32, found 0"));
    }
}
