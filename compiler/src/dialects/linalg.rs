//! The syntax of the `linalg` ops that are not contractions. Each has `ins`, and then `outs`, whose
//! types its results have.

use super::{
    Definition, OpKind, Position, USUAL, are_distinct_dimensions,
    func::terminator,
    scalar::{SCALAR, scalar_op},
    structured::STRUCTURED,
};
use crate::{
    ElementType, Scalar, TensorType,
    data::ScalarOp,
    error::{Error, Result, Span, ensure},
    ir::{AffineMap, Attribute, BlockId, Builder, Draft, Ir, Op, Type, Value},
    syntax::{Parser, Printer, commas, emit},
};

const OTHER_RESULTS: &str = "the results must have the types of the `outs`";

/// `{attributes} ins(...) outs(...) -> type`, with `N` inputs.
pub(super) const fn named<const N: usize>(name: &'static str) -> Definition {
    Definition {
        name,
        adopt: check_results,
        parse: |p, op| {
            let op = p.extra_attributes(op)?;
            let op = parse_operands::<N>(p, op)?;
            p.expect("->")?;
            p.type_of(op.operands[N])?;
            Ok(op)
        },
        print: |p, op| {
            p.extra_attributes(" ", op);
            print_operands(p, op);
            emit!(p, " -> ", p.ir.ty(op.results[0]));
        },
        shaped_like: |op| op.operands.last().copied(),
        ..USUAL
    }
}

/// Checks that the last operands of `op` are `outs` for its results.
pub(super) fn check_results(ir: &Ir, op: Draft) -> Result<Draft> {
    let outs = op.operands.iter().rev().take(op.types.len()).map(|&out| ir.ty(out));
    ensure!(outs.eq(op.types.iter().rev()), "{OTHER_RESULTS}");
    Ok(op)
}

fn parse_operands<const N: usize>(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    op.operands.extend(p.clause::<N>("ins")?);
    op.operands.extend(p.clause::<1>("outs")?);
    let ty = p.ir.tensor(op.operands[N])?.clone();
    Ok(op.returning(ty))
}

/// Any number of `ins`, which may be left out, and of `outs`.
fn parse_any_operands(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    if p.eat("ins") {
        op.operands = p.within("()", Parser::typed_values)?;
    }
    p.expect("outs")?;
    for out in p.within("()", Parser::typed_values)? {
        op.operands.push(out);
        op = op.returning(p.ir.tensor(out)?.clone());
    }
    ensure!(!op.types.is_empty(), "expected a tensor in `outs`");
    Ok(op)
}

fn print_operands(p: &mut Printer, op: &Op) {
    let (inputs, outputs) = op.ins_and_outs();
    if !inputs.is_empty() {
        p.clause("ins", inputs);
    }
    p.clause("outs", outputs);
}

pub(super) static FILL: Definition = Definition {
    signature: "scalar tensor -> tensor",
    verify: |ir, op| {
        ensure!(matches!(ir.ty(op.operands[0]), Type::Scalar(_)), "needs a scalar to fill with");
        Ok(())
    },
    evaluate: |frame, op| {
        frame.update(op.operands[1], |out| {
            out.fill(frame.scalar(op.operands[0]));
            Ok(())
        })
    },
    ..named::<1>("linalg.fill")
};

/// `ins(...) outs(...) name = [dimensions]`: an op that only moves elements.
const MOVE: Definition = Definition {
    signature: "tensor tensor -> tensor",
    parse: |p, op| {
        let name = op.kind.definition().inherent[0];
        let op = parse_operands::<1>(p, op)?;
        let list = p.named_sizes(name)?;
        p.extra_attributes(op.with(name, Attribute::from_sizes(&list)))
    },
    print: |p, op| {
        let name = op.kind.definition().inherent[0];
        print_operands(p, op);
        emit!(p, " ", name, " = [", commas(op.attributes.integers(name)), "]");
        p.extra_attributes(" ", op);
    },
    verify: |ir, op| {
        let (input, out) = (ir.tensor(op.operands[0])?, ir.tensor(op.operands[1])?);
        let name = op.kind.definition().inherent[0];
        let list = op.attributes.sizes(name);
        let rank = if op.kind == OpKind::Broadcast { input.rank() } else { 0 } + list.len();
        ensure!(
            input.element == out.element
                && rank == out.rank()
                && (op.kind == OpKind::Broadcast || rank == input.rank())
                && are_distinct_dimensions(&list, rank),
            "cannot make {out:#} from {input:#} with `{name} = {list:?}`"
        );
        Ok(())
    },
    ..STRUCTURED
};

pub(super) static BROADCAST: Definition = Definition {
    name: "linalg.broadcast",
    inherent: &["dimensions"],
    result_name: |_| Some("broadcasted".into()),
    ..MOVE
};

pub(super) static TRANSPOSE: Definition = Definition {
    name: "linalg.transpose",
    inherent: &["permutation"],
    result_name: |_| Some("transposed".into()),
    ..MOVE
};

const TRAITS: [&str; 2] = ["indexing_maps", "iterator_types"];

pub(super) static GENERIC: Definition = Definition {
    name: "linalg.generic",
    inherent: &TRAITS,
    signature: "any* {} -> tensor tensor*",
    parse: |p, op| {
        let op = Draft { attributes: p.dictionary()?, ..op };
        let mut op = parse_any_operands(p, op)?;
        if p.eat("attrs") {
            p.expect("=")?;
            op = p.extra_attributes(op)?;
        }
        op.regions.push(p.region(Vec::new())?);
        p.expect("->")?;
        let start = p.position();
        let types = if p.at("(") { p.list("()", Parser::ty)? } else { p.separated(Parser::ty)? };
        if types == op.types { Ok(op) } else { Err(p.error_from(start, OTHER_RESULTS)) }
    },
    print: |p, op| {
        let traits =
            op.attributes.entries().iter().filter(|(name, _)| TRAITS.contains(&name.as_str()));
        emit!(p, " {", commas(traits), "}");
        print_operands(p, op);
        p.extra_attributes(" attrs = ", op);
        p.labelled_body(op);
        let (open, close) = if op.results.len() == 1 { ("", "") } else { ("(", ")") };
        emit!(p, " -> ", open);
        p.types(&op.results);
        emit!(p, close);
    },
    ..STRUCTURED
};

pub(super) static MAP: Definition = Definition {
    name: "linalg.map",
    signature: "tensor* {} -> tensor",
    parse: |p, op| {
        let start = p.position();
        let payload = p.at("{").then(|| p.within("{}", parse_payload)).transpose()?;
        let span = p.span_from(start);
        let op = parse_any_operands(p, op)?;
        let mut op = p.extra_attributes(op)?;
        ensure!(op.types.len() == 1, "expected one tensor in `outs`");
        let Some(payload) = payload else {
            let arguments = p.list("()", Parser::argument)?;
            op.regions.push(p.region(arguments)?);
            return Ok(op);
        };
        let mut elements: Vec<_> = op.operands.iter().map(|&value| p.ir.element(value)).collect();
        let result = elements.remove(elements.len() - 1);
        op.regions.push(p.ir.payload(payload, &elements, result, span));
        Ok(op)
    },
    print: |p, op| {
        print_operands(p, op);
        p.extra_attributes(" ", op);
        emit!(p, " ");
        p.arguments(op.regions[0]);
        p.body(op);
    },
    result_name: |_| Some("mapped".into()),
    ..STRUCTURED
};

/// The short form of a map's body: an op's name, and its attributes.
fn parse_payload(p: &mut Parser) -> Result<ScalarOp> {
    let name = p.word("an op")?;
    let op = ScalarOp::named(name).ok_or_else(|| Error::new(format!("unsupported op `{name}`")))?;
    let op = p.extra_attributes(Draft::new(OpKind::Scalar(op), []))?;
    Ok(scalar_op((SCALAR.adopt)(&p.ir, op)?.kind))
}

pub(super) static YIELD: Definition = terminator("linalg.yield", &[OpKind::Generic, OpKind::Map]);

pub(super) static INDEX: Definition = Definition {
    name: "linalg.index",
    position: Position::Within(&[OpKind::Generic, OpKind::Map]),
    inherent: &["dim"],
    signature: "-> index",
    parse: |p, op| {
        let number = Scalar::from_bits(ElementType::I64, p.size()? as u64);
        let op = p.extra_attributes(op.with("dim", Attribute::Scalar(number)))?;
        p.index_result(op)
    },
    print: |p, op| {
        emit!(p, " ", commas(op.attributes.size("dim")));
        p.extra_attributes(" ", op);
        emit!(p, " : index");
    },
    ..USUAL
};

impl Op {
    /// The operands of a `linalg` op.
    pub fn ins_and_outs(&self) -> (&[Value], &[Value]) {
        self.operands.split_at(self.operands.len() - self.results.len())
    }
}

impl Ir {
    /// The value and the destination of the `linalg.fill` that makes `tensor`.
    pub fn as_fill(&self, tensor: Value) -> Option<(Value, Value)> {
        self.defined_by(tensor, OpKind::Fill).map(|op| (op.operands[0], op.operands[1]))
    }

    /// A body with arguments of `elements`, that yields `op` at the first of them.
    fn payload(
        &mut self,
        op: ScalarOp,
        elements: &[ElementType],
        result: ElementType,
        span: Span,
    ) -> BlockId {
        let block = self.add_block(elements.iter().copied().map(Type::from));
        let operands = self[block].arguments.iter().copied().take(op.form().arity());
        let value = self.add_op(Draft::new(OpKind::Scalar(op), operands).returning(result), span);
        let end = self.add_op(Draft::new(OpKind::LinalgYield, [self[value].results[0]]), span);
        self[block].ops = vec![value, end];
        block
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

    /// A `linalg.generic` that converts every element of `tensor`.
    pub fn convert(&mut self, op: ScalarOp, tensor: Value, to: ElementType) -> Result<Value> {
        let (sizes, ty) = (self.sizes(tensor)?, self.tensor(tensor)?.clone());
        let out = self.empty_of(TensorType { element: to, ..ty.clone() }, &sizes)?;
        let body = self.with_ir(|ir, span| ir.payload(op, &[ty.element, to], to, span));
        let op = Draft { regions: vec![body], ..Draft::new(OpKind::Generic, [tensor, out]) };
        Ok(self.linalg(op.elementwise(ty.rank())))
    }
}

impl Draft {
    /// Gives a `linalg.generic` one parallel loop for each of its operands' `rank` dimensions.
    pub fn elementwise(self, rank: usize) -> Self {
        let identity = AffineMap::projection(rank, &(0..rank).collect::<Vec<_>>());
        let maps = vec![Attribute::Map(identity); self.operands.len()];
        let iterators = vec![Attribute::String("parallel".into()); rank];
        self.with(TRAITS[0], Attribute::Array(maps)).with(TRAITS[1], Attribute::Array(iterators))
    }
}
