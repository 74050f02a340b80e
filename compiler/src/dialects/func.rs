//! Modules, and the functions of the `func` and `util` dialects.

use std::collections::HashSet;

use super::{Definition, OpKind, Position, USUAL, spirv};
use crate::{
    error::{Error, Result, ensure},
    ir::{Attribute, BlockId, Draft, Ir, Op, Value},
    syntax::{Parser, Printer, Symbol, commas, emit},
};

/// A typed view of `func.func` or `util.func`.
#[derive(Clone, Copy)]
pub(crate) struct Function<'a> {
    pub name: &'a str,
    pub body: BlockId,
    pub arguments: &'a [Value],
    pub results: &'a [Value],
}

impl<'a> Function<'a> {
    pub fn of(ir: &'a Ir, op: &'a Op) -> Option<Self> {
        matches!(op.kind, OpKind::Func | OpKind::UtilFunc | OpKind::SpirvFunc).then_some(())?;
        let (name, body) = (op.attributes.string("sym_name")?, op.regions[0]);
        Some(Self { name, body, arguments: &ir[body].arguments, results: ir.returned(body) })
    }
}

pub(super) static MODULE: Definition = Definition {
    name: "builtin.module",
    position: Position::Global,
    inherent: &["sym_name"],
    default_dialect: "builtin.",
    signature: "{} ->",
    parse: |p, mut op| {
        if p.at("@") {
            op = op.with("sym_name", Attribute::String(p.symbol()?));
        }
        if p.at("<") {
            for (name, value) in
                p.list("<>", |p| Ok((p.key()?, p.expect("=").and(p.attribute())?)))?
            {
                op = op.with(&name, value);
            }
        }
        op = parse_attributes(p, op)?;
        op.regions.push(p.region(Vec::new())?);
        Ok(op)
    },
    print: |p, op| {
        if let Some(name) = op.attributes.string("sym_name") {
            emit!(p, " @", Symbol(name));
        }
        p.extra_attributes(" attributes ", op);
        p.body(op);
    },
    verify: |ir, op| {
        ensure!(ir[op.regions[0]].arguments.is_empty(), "takes no arguments");
        let mut names = HashSet::new();
        for name in ir.ops(op.regions[0]).filter_map(|op| op.attributes.string("sym_name")) {
            ensure!(names.insert(name), "defines @{name} twice");
        }
        Ok(())
    },
    ..USUAL
};

const VISIBILITIES: [&str; 3] = ["public", "private", "nested"];

pub(super) const FUNCTION: Definition = Definition {
    position: Position::Global,
    inherent: &["sym_name", "sym_visibility", "arg_attrs", "res_attrs", "result_types"],
    signature: "{} ->",
    adopt: adopt_function,
    parse: parse_function,
    print: print_function,
    verify: verify_function,
    ..USUAL
};

pub(super) static FUNC: Definition =
    Definition { name: "func.func", default_dialect: "func.", ..FUNCTION };

pub(super) static UTIL_FUNC: Definition = Definition { name: "util.func", ..FUNCTION };

/// An op that ends a region by giving some values.
pub(super) const fn terminator(name: &'static str, parents: &'static [OpKind]) -> Definition {
    Definition {
        name,
        position: Position::EndOf(parents),
        signature: "any* ->",
        parse: |p, op| {
            let op = p.extra_attributes(op)?;
            Ok(Draft { operands: p.typed_values()?, ..op })
        },
        print: |p, op| {
            p.extra_attributes(" ", op);
            if !op.operands.is_empty() {
                emit!(p, " ");
                p.typed_values(&op.operands);
            }
        },
        ..USUAL
    }
}

pub(super) static RETURN: Definition = terminator("func.return", &[OpKind::Func]);

pub(super) static UTIL_RETURN: Definition = terminator("util.return", &[OpKind::UtilFunc]);

fn parse_attributes(p: &mut Parser, op: Draft) -> Result<Draft> {
    if p.eat("attributes") { p.extra_attributes(op) } else { Ok(op) }
}

/// The dictionary that may follow the type of an argument or a result.
fn parse_annotations(p: &mut Parser) -> Result<Attribute> {
    Ok(Attribute::Dictionary(if p.at("{") { p.dictionary()? } else { Default::default() }))
}

fn parse_function(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let written = VISIBILITIES.into_iter().find(|word| p.eat(word));
    if let Some(visibility) = written.or((op.kind == OpKind::UtilFunc).then_some("public")) {
        op = op.with("sym_visibility", Attribute::String(visibility.into()));
    }
    op = op.with("sym_name", Attribute::String(p.symbol()?));
    let arguments = p.list("()", |p| {
        let argument = (p.argument()?, parse_annotations(p)?);
        p.location().map(|()| argument)
    })?;
    let results = match p.eat("->") {
        false => Vec::new(),
        true if p.at("(") => {
            p.list("()", |p| Ok((Attribute::Type(p.ty()?), parse_annotations(p)?)))?
        }
        true => vec![(Attribute::Type(p.ty()?), Attribute::Dictionary(Default::default()))],
    };
    let (arguments, argument_annotations) = arguments.into_iter().unzip();
    let (result_types, result_annotations) = results.into_iter().unzip();
    if op.kind == OpKind::SpirvFunc {
        p.expect(spirv::CONTROL)?;
    }
    op = parse_attributes(p, op)?;
    op.regions.push(p.region(arguments)?);
    Ok(op
        .with("arg_attrs", Attribute::Array(argument_annotations))
        .with("res_attrs", Attribute::Array(result_annotations))
        .with("result_types", Attribute::Array(result_types)))
}

fn adopt_function(ir: &Ir, mut op: Draft) -> Result<Draft> {
    op.attributes.remove("tied_operands");
    let Some(Attribute::Function([inputs, results])) = op.attributes.remove("function_type") else {
        return Err(Error::new("a function needs a `function_type`"));
    };
    let arguments = ir.types(&ir[op.regions[0]].arguments);
    ensure!(arguments == inputs, "the body does not take the arguments of `function_type`");
    ensure!(op.attributes.string("sym_name").is_some(), "a function needs a `sym_name`");
    let is_known =
        op.attributes.string("sym_visibility").is_none_or(|word| VISIBILITIES.contains(&word));
    ensure!(is_known, "`sym_visibility` must be one of {VISIBILITIES:?}");
    Ok(op
        .with("result_types", Attribute::Array(results.into_iter().map(Attribute::Type).collect())))
}

fn print_function(p: &mut Printer, op: &Op) {
    let (ir, attributes) = (p.ir, &op.attributes);
    let annotations = |list: &str, position: usize| {
        let found = attributes.array(list).get(position);
        found.filter(|found| **found != Attribute::Dictionary(Default::default()))
    };
    let annotate = |p: &mut Printer, list, position| {
        annotations(list, position).inspect(|annotations| emit!(p, " ", annotations));
    };
    attributes.string("sym_visibility").inspect(|visibility| emit!(p, " ", visibility));
    emit!(p, " @", Symbol(attributes.string("sym_name").unwrap_or_default()), "(");
    for (position, &argument) in ir[op.regions[0]].arguments.iter().enumerate() {
        emit!(p, if position == 0 { "" } else { ", " }, argument, ": ", ir.ty(argument));
        annotate(p, "arg_attrs", position);
    }
    emit!(p, ")");
    match attributes.array("result_types") {
        [] => {}
        only @ [_] if annotations("res_attrs", 0).is_none() => emit!(p, " -> ", commas(only)),
        types => {
            for (position, ty) in types.iter().enumerate() {
                emit!(p, if position == 0 { " -> (" } else { ", " }, ty);
                annotate(p, "res_attrs", position);
            }
            emit!(p, ")");
        }
    }
    if op.kind == OpKind::SpirvFunc {
        emit!(p, " ", spirv::CONTROL);
    }
    p.extra_attributes(" attributes ", op);
    p.body(op);
}

fn verify_function(ir: &Ir, op: &Op) -> Result<()> {
    let declared = op.attributes.array("result_types");
    let returned = ir.types(ir.returned(op.regions[0]));
    ensure!(
        declared.len() == returned.len(),
        "declares {} results, but returns {}",
        declared.len(),
        returned.len()
    );
    for (declared, returned) in declared.iter().zip(&returned) {
        if let Attribute::Type(declared) = declared {
            ensure!(
                declared == returned,
                "declares a result of {declared}, but returns {returned}"
            );
        }
    }
    Ok(())
}
