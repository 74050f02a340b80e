//! Modules, the functions in them, and the ops that end regions.

use std::collections::HashSet;

use super::{Definition, Position, op, template::VISIBILITIES};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Attributes, BlockId, Draft, Ir, Op, OpId, OpKind, Value};
use crate::syntax::{Parser, Printer, emit};

/// The only function control of a `spirv.func`.
const CONTROL: &str = "\"None\"";

/// A typed view of a function.
#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub name: &'a str,
    pub body: BlockId,
    pub arguments: &'a [Value],
    pub results: &'a [Value],
}

/// Where a function is. It is good until the IR is [compacted](Ir::compacted).
pub(crate) struct Path {
    /// The modules around it, outermost first.
    pub modules: Vec<OpId>,
    pub function: OpId,
}

impl Path {
    /// The function, and then each module around it.
    pub fn outwards(&self) -> impl Iterator<Item = OpId> {
        [self.function].into_iter().chain(self.modules.iter().rev().copied())
    }
}

impl Ir {
    /// Those of all the functions, in order.
    pub fn paths(&self) -> Vec<Path> {
        let (mut found, mut pending) = (Vec::new(), vec![(Vec::new(), self.root)]);
        while let Some((mut modules, id)) = pending.pop() {
            if self[id].kind.holds_symbols() {
                modules.push(id);
                let members = self[self[id].regions[0]].ops.iter().rev();
                pending.extend(members.map(|&member| (modules.clone(), member)));
            } else if matches!(self[id].kind, OpKind::Func | OpKind::UtilFunc | OpKind::SpirvFunc) {
                found.push(Path { modules, function: id });
            }
        }
        found
    }

    pub fn function(&self, path: &Path) -> Function<'_> {
        let op = &self[path.function];
        let (name, body) = (op.attributes.string("sym_name").unwrap_or_default(), op.regions[0]);
        Function { name, body, arguments: &self[body].arguments, results: self.returned(body) }
    }
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    use OpKind::*;
    let ends = |parents| op("any* ->", "{attributes} {typed}").position(Position::EndOf(parents));
    Some(match kind {
        Module => op("{} ->", "| {symbol sym_name}|{custom}{keyed-attributes}{body}")
            .position(Position::Global)
            .parse(parse_properties)
            .verify(verify_module),
        Func | UtilFunc | SpirvFunc => {
            op("{} ->", "{visibility sym_visibility} {symbol sym_name}{custom}")
                .position(Position::Global)
                .parse(parse_function)
                .print(print_function)
                .shows(&["arg_attrs", "res_attrs", "function_type", "tied_operands"])
                .finish(public)
                .verify(verify_function)
        }
        Return => ends(&[Func]),
        UtilReturn => ends(&[UtilFunc]),
        SpirvReturn | SpirvReturnValue => ends(&[SpirvFunc]),
        FlowReturn => ends(&[Region, Workgroups, Export]),
        LinalgYield => ends(&[Generic, Map]),
        Yield => ends(&[Pad]),
        _ => return None,
    })
}

/// IREE's own symbols always say their visibility.
pub(super) fn public(_: &Ir, op: Draft) -> Result<Draft> {
    let visibility = op.attributes.string("sym_visibility");
    let is_known = visibility.is_none_or(|word| VISIBILITIES.contains(&word));
    ensure!(is_known, "`sym_visibility` must be one of {VISIBILITIES:?}");
    let may_omit = visibility.is_some() || matches!(op.kind, OpKind::Func | OpKind::SpirvFunc);
    Ok(if may_omit { op } else { op.with("sym_visibility", "public".into()) })
}

fn parse_properties(p: &mut Parser, op: Draft) -> Result<Draft> {
    let entry = |p: &mut Parser| Ok((p.key()?, p.expect("=").and(p.attribute())?));
    let entries = if p.at("<") { p.list("<>", entry)? } else { Vec::new() };
    Ok(entries.into_iter().fold(op, |op, (name, value)| op.with(&name, value)))
}

pub(super) fn verify_module(ir: &Ir, op: &Op) -> Result<()> {
    ensure!(ir[op.regions[0]].arguments.is_empty(), "takes no arguments");
    let mut names = HashSet::new();
    for name in ir.ops(op.regions[0]).filter_map(|op| op.attributes.string("sym_name")) {
        ensure!(names.insert(name), "defines @{name} twice");
    }
    Ok(())
}

fn parse_function(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let none = || Attribute::Dictionary(Attributes::default());
    // A dictionary may follow the type of an argument or a result.
    let notes = |p: &mut Parser| if p.at("{") { p.attribute() } else { Ok(none()) };
    let arguments =
        p.list("()", |p| Ok((p.argument()?, notes(p)?)).and_then(|it| p.location().map(|()| it)))?;
    let results = match p.eat("->") {
        false => Vec::new(),
        true if p.at("(") => p.list("()", |p| Ok((p.ty()?, notes(p)?)))?,
        true => vec![(p.ty()?, none())],
    };
    let (arguments, argument_notes) = arguments.into_iter().unzip();
    let (results, result_notes) = results.into_iter().unzip();
    if op.kind == OpKind::SpirvFunc {
        p.expect(CONTROL)?;
    }
    if p.eat("attributes") {
        op = p.extra_attributes(&op.kind.definition(), op)?;
    }
    let body = p.region(arguments)?;
    Ok(op
        .with_region(body)
        .with("arg_attrs", Attribute::Array(argument_notes))
        .with("res_attrs", Attribute::Array(result_notes))
        .with("function_type", Attribute::Function([p.ir.types(&p.ir[body].arguments), results])))
}

fn print_function(p: &mut Printer, op: &Op) {
    let (ir, body) = (p.ir, op.regions[0]);
    let notes = |list, position: usize| {
        let found = op.attributes.array(list).get(position);
        found.filter(|found| **found != Attribute::Dictionary(Attributes::default()))
    };
    let typed = |p: &mut Printer, value: Value, notes: Option<&Attribute>| {
        emit!(p, ir.ty(value));
        notes.inspect(|notes| emit!(p, " ", notes));
    };
    p.list("()", ir[body].arguments.iter().enumerate(), |p, (position, &argument)| {
        emit!(p, argument, ": ");
        typed(p, argument, notes("arg_attrs", position));
    });
    if let results @ [_, others @ ..] = ir.returned(body) {
        let brackets = if others.is_empty() && notes("res_attrs", 0).is_none() { "" } else { "()" };
        emit!(p, " -> ");
        p.list(brackets, results.iter().enumerate(), |p, (i, &it)| {
            typed(p, it, notes("res_attrs", i))
        });
    }
    if op.kind == OpKind::SpirvFunc {
        emit!(p, " ", CONTROL);
    }
    p.attributes(" attributes ", op, |name| !op.kind.definition().is_inherent(name));
    p.block(op.kind, body);
}

fn verify_function(ir: &Ir, op: &Op) -> Result<()> {
    ensure!(op.attributes.string("sym_name").is_some(), "needs a `sym_name`");
    let declared =
        op.attributes.get("function_type").ok_or_else(|| error!("needs a `function_type`"))?;
    let found = ir.function_type(op.regions[0]);
    ensure!(*declared == found, "is declared as {declared}, but its body is {found}");
    Ok(())
}

impl Ir {
    pub fn function_type(&self, body: BlockId) -> Attribute {
        Attribute::Function(
            [&self[body].arguments, self.returned(body)].map(|values| self.types(values)),
        )
    }
}
