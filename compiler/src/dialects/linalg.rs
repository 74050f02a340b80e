//! The `linalg` ops that are not contractions. Each has `ins`, and then `outs`, whose types its results have.

use super::{Definition, Position, are_distinct_dimensions, op, scalar, structured::structured};
use crate::data::{ElementType, ScalarOp};
use crate::error::{Result, ensure, error};
use crate::ir::Value;
use crate::ir::{AffineMap, Attribute, BlockId, Builder, Draft, Ir, Op, OpKind, TensorType, Type};
use crate::syntax::{Parser, Printer, emit};

const FILL: &str = "{attributes} ins({0} : {type 0}) outs({1} : {type 1}) -> {result}";
const BROADCAST: &str = " ins({0} : {type 0}) outs({1} : {type 1}) dimensions = {sizes dimensions}{attributes}{gives 1}";
const TRANSPOSE: &str = " ins({0} : {type 0}) outs({1} : {type 1}) permutation = {sizes permutation}{attributes}{gives 1}";
const TRAITS: [&str; 2] = ["indexing_maps", "iterator_types"];

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    let moves = |template| structured("tensor tensor -> tensor", template).verify(verify_move);
    let definition = match kind {
        OpKind::Fill => op("scalar tensor -> tensor", FILL).shaped_like(|op| Some(op.operands[1])),
        OpKind::Broadcast => moves(BROADCAST),
        OpKind::Transpose => moves(TRANSPOSE),
        OpKind::Generic => structured("any* {} -> tensor tensor*", "{custom}")
            .parse(parse_generic)
            .print(print_generic)
            .shows(&TRAITS),
        OpKind::Map => {
            structured("tensor* {} -> tensor", "{custom}").parse(parse_map).print(print_map)
        }
        OpKind::Index => {
            let position = Position::Within(&[OpKind::Generic, OpKind::Map]);
            return Some(op("-> index", " {size dim}{attributes} : {result}").position(position));
        }
        _ => return None,
    };
    Some(definition.finish(|ir, op| {
        let outs = op.operands.iter().rev().take(op.types.len()).map(|&out| ir.ty(out));
        ensure!(outs.eq(op.types.iter().rev()), "the results must have the types of the `outs`");
        Ok(op)
    }))
}

fn verify_move(ir: &Ir, op: &Op) -> Result<()> {
    let (input, out) = (ir.tensor(op.operands[0])?, ir.tensor(op.operands[1])?);
    let adds = op.kind == OpKind::Broadcast;
    let (name, kept) = if adds { ("dimensions", input.rank()) } else { ("permutation", 0) };
    let list = op.attributes.sizes(name);
    let has_rank = kept + list.len() == out.rank() && (adds || input.rank() == out.rank());
    let fits =
        has_rank && input.element == out.element && are_distinct_dimensions(&list, out.rank());
    ensure!(fits, "cannot make {out:#} from {input:#} with `{name} = {list:?}`");
    Ok(())
}

/// Any number of `ins`, which may be left out, and of `outs`.
fn parse_operands(p: &mut Parser, op: Draft) -> Result<Draft> {
    let (ins, outs) = (if p.at("ins") { p.clause("ins")? } else { Vec::new() }, p.clause("outs")?);
    Ok(Draft { types: p.ir.types(&outs), operands: [ins, outs].concat(), ..op })
}

fn print_operands(p: &mut Printer, op: &Op) {
    let (inputs, outputs) = op.ins_and_outs();
    if !inputs.is_empty() {
        p.clause("ins", inputs);
    }
    p.clause("outs", outputs);
}

fn parse_generic(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.attributes = p.dictionary()?;
    op = parse_operands(p, op)?;
    if p.eat("attrs") {
        op = p.expect("=").and_then(|()| p.extra_attributes(&op.kind.definition(), op))?;
    }
    op.regions.push(p.region(Vec::new())?);
    p.expect("->")?;
    let types = if p.at("(") { p.list("()", Parser::ty)? } else { p.separated(Parser::ty)? };
    ensure!(types == op.types, "the results must have the types of the `outs`");
    Ok(op)
}

fn print_generic(p: &mut Printer, op: &Op) {
    p.attributes(" ", op, |name| TRAITS.contains(&name));
    print_operands(p, op);
    p.attributes(" attrs = ", op, |name| !TRAITS.contains(&name));
    emit!(p, " ");
    p.labelled_region(op.kind, op.regions[0]);
    emit!(p, " -> ");
    p.list(if op.results.len() == 1 { "" } else { "()" }, &op.results, |p, &it| p.types(&[it]));
}

fn parse_map(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let start = p.position();
    let payload = p.at("{").then(|| p.within("{}", parse_payload)).transpose()?;
    let span = p.span_from(start);
    op = parse_operands(p, op).and_then(|op| p.extra_attributes(&op.kind.definition(), op))?;
    let (Some(payload), [result]) = (payload, &op.types[..]) else {
        let arguments = p.list("()", Parser::argument)?;
        return Ok(op.with_region(p.region(arguments)?));
    };
    let inputs =
        Vec::from_iter(op.operands[..op.operands.len() - 1].iter().map(|&it| p.ir.element(it)));
    let (body, _) = p.ir.build(span, |b| b.payload(payload, &inputs, result.element()));
    p.ir.ops(body).try_for_each(|inner| super::check(&p.ir, inner))?;
    Ok(op.with_region(body))
}

/// The short form of a map's body: an op's name, and its attributes.
fn parse_payload(p: &mut Parser) -> Result<ScalarOp> {
    let name = p.word("an op")?;
    let kind =
        OpKind::Scalar(ScalarOp::named(name).ok_or_else(|| error!("unsupported op `{name}`"))?);
    let op = p.extra_attributes(&kind.definition(), Draft::new(kind, []))?;
    Ok(scalar::scalar_op(scalar::finish(&p.ir, op)?.kind))
}

fn print_map(p: &mut Printer, op: &Op) {
    print_operands(p, op);
    p.attributes(" ", op, |_| true);
    emit!(p, " ");
    p.arguments(op.regions[0]);
    p.block(op.kind, op.regions[0]);
}

impl Ir {
    /// The value and the destination of the `linalg.fill` that makes `tensor`.
    pub fn as_fill(&self, tensor: Value) -> Option<(Value, Value)> {
        self.defined_by(tensor, OpKind::Fill).map(|op| (op.operands[0], op.operands[1]))
    }
}

impl Builder<'_> {
    /// An op whose last operand is its only `outs`.
    pub fn linalg(&mut self, op: Draft) -> Value {
        let types = op.operands.last().map(|&out| self.ty(out).clone()).into_iter().collect();
        self.add(Draft { types, ..op })
    }

    pub fn fill(&mut self, value: Value, out: Value) -> Value {
        self.linalg(Draft::new(OpKind::Fill, [value, out]))
    }

    pub fn transpose(&mut self, input: Value, out: Value, permutation: &[usize]) -> Value {
        let op = Draft::new(OpKind::Transpose, [input, out]);
        self.linalg(op.with("permutation", Attribute::from_sizes(permutation)))
    }

    /// A `linalg.generic` on tensors, each with the loops of its dimensions. The last is its `outs`.
    pub fn generic(
        &mut self,
        operands: &[(Value, &[usize])],
        body: impl FnOnce(&mut Self, &[Value]) -> Value,
    ) -> Value {
        let elements = operands.iter().map(|&(it, _)| self.element(it).into()).collect();
        let body = self.region(elements, |b, it| Draft::new(OpKind::LinalgYield, [body(b, it)]));
        let op = Draft::new(OpKind::Generic, operands.iter().map(|it| it.0)).with_region(body);
        self.linalg(op.with_loops(&Vec::from_iter(operands.iter().map(|it| it.1))))
    }

    /// One that converts every element of `tensor`.
    pub fn convert(&mut self, op: ScalarOp, tensor: Value, to: ElementType) -> Result<Value> {
        let (sizes, ty) = (self.sizes(tensor)?, self.tensor(tensor)?.clone());
        let (all, out) = (
            Vec::from_iter(0..ty.rank()),
            self.empty_of(TensorType { element: to, ..ty }, &sizes)?,
        );
        Ok(self.generic(&[(tensor, &all), (out, &all)], |b, it| b.scalar(op, &it[..1], to)))
    }

    /// A body with arguments of `elements`, that yields `op` at the first of them.
    fn payload(&mut self, op: ScalarOp, elements: &[ElementType], result: ElementType) -> BlockId {
        self.region(elements.iter().copied().map(Type::from).collect(), |b, arguments| {
            let operands = arguments.iter().copied().take(op.arity());
            let value = b.add(Draft::new(OpKind::Scalar(op), operands).returning(result));
            Draft::new(OpKind::LinalgYield, [value])
        })
    }
}

impl Draft {
    /// Gives an op the loops of each operand's dimensions. Those that the last one lacks are reductions.
    pub fn with_loops(self, loops: &[impl AsRef<[usize]>]) -> Self {
        let loops = Vec::from_iter(loops.iter().map(AsRef::as_ref));
        let count = loops.concat().into_iter().max().map_or(0, |last| last + 1);
        let maps = loops.iter().map(|it| Attribute::Map(AffineMap::projection(count, it)));
        let kind =
            |i| if loops[loops.len() - 1].contains(&i) { "parallel" } else { "reduction" }.into();
        match self.with(TRAITS[0], Attribute::Array(maps.collect())) {
            op if op.kind == OpKind::Generic => {
                op.with(TRAITS[1], Attribute::Array((0..count).map(kind).collect()))
            }
            named => Self { kind: OpKind::Contract, ..named },
        }
    }
}
