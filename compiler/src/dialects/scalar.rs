//! The syntax of the `arith` and `math` ops that compute. Each works on scalars, or on every
//! element of some tensors.

use super::{Definition, structured::structured};
use crate::data::{ElementType, Form, Predicate, Rounding, ScalarOp};
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Builder, Draft, Ir, Op, OpKind, TensorType, Type, Value};
use crate::syntax::{Parser, Printer, commas, emit};

/// Each predicate's name and the outcomes that satisfy it, in the order of MLIR's numbers for them.
/// `?` is an unordered outcome, and `u` marks an unsigned comparison.
const FLOAT_PREDICATES: &str = "false: oeq:= ogt:> oge:>= olt:< ole:<= one:<> ord:<=> \
    ueq:?= ugt:?> uge:?>= ult:?< ule:?<= une:?<> uno:? true:?<=>";
const INTEGER_PREDICATES: &str =
    "eq:= ne:<> slt:< sle:<= sgt:> sge:>= ult:u< ule:u<= ugt:u> uge:u>=";

/// Permissions to compute something else and promises about the operands, which we never take up.
/// Each has its word in an op's own syntax, and its attribute.
const FLAGS: [[&str; 2]; 4] = [
    ["exact", "isExact"],
    ["nneg", "nonNeg"],
    ["fastmath", "fastmath"],
    ["overflow", "overflowFlags"],
];

/// In the order of MLIR's numbers for them.
const ROUNDING_MODES: [(&str, Option<Rounding>); 5] = [
    ("to_nearest_even", None),
    ("downward", Some(Rounding::Downward)),
    ("upward", Some(Rounding::Upward)),
    ("toward_zero", Some(Rounding::TowardZero)),
    ("to_nearest_away", Some(Rounding::TiesAway)),
];

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    let OpKind::Scalar(op) = kind else { return None };
    let template = match op.form() {
        Form::Convert(..) => " {0}{custom}{attributes} : {type 0} to {result}",
        _ => " {custom}",
    };
    let scalar = structured("any any* -> any", template).parse(parse).print(print);
    Some(scalar.finish(finish).verify(verify))
}

pub(super) fn scalar_op(kind: OpKind) -> ScalarOp {
    let OpKind::Scalar(op) = kind else { unreachable!("only scalar ops have this definition") };
    op
}

/// Takes away the attributes that stand for flags, a rounding mode and a predicate.
pub(super) fn finish(_: &Ir, mut op: Draft) -> Result<Draft> {
    FLAGS.iter().for_each(|[_, attribute]| drop(op.attributes.remove(attribute)));
    let mut take = |name| op.attributes.remove(name).map(|it| it.scalar()?.to_size());
    let (mode, predicate) = (take("roundingmode"), take("predicate"));
    if let Form::Compare(_) = scalar_op(op.kind).form() {
        let found = predicate.flatten().and_then(|number| comparisons(op.kind).nth(number));
        op.kind = found.ok_or_else(|| error!("needs a valid `predicate`"))?.1;
    }
    let mode = mode.unwrap_or(Some(0)).and_then(|number| ROUNDING_MODES.get(number));
    rounded(op, mode.ok_or_else(|| error!("needs a valid `roundingmode`"))?)
}

fn rounded(op: Draft, &(name, mode): &(&str, Option<Rounding>)) -> Result<Draft> {
    let Some(mode) = mode else { return Ok(op) };
    let truncates = scalar_op(op.kind) == ScalarOp::TruncF;
    ensure!(truncates, "the rounding mode `{name}` is supported only on `arith.truncf`");
    Ok(Draft { kind: OpKind::Scalar(ScalarOp::TruncFWith(mode)), ..op })
}

/// The comparison `kind` with each of its predicates, by name.
fn comparisons(kind: OpKind) -> impl Iterator<Item = (&'static str, OpKind)> {
    let (list, compare): (_, fn(_) -> _) = match scalar_op(kind) {
        ScalarOp::CmpF(_) => (FLOAT_PREDICATES, ScalarOp::CmpF),
        _ => (INTEGER_PREDICATES, ScalarOp::CmpI),
    };
    list.split(' ').filter_map(|entry| entry.split_once(':')).map(move |(name, outcomes)| {
        let [less, equal, greater, unordered, unsigned] =
            ['<', '=', '>', '?', 'u'].map(|sign| outcomes.contains(sign));
        (name, OpKind::Scalar(compare(Predicate { less, equal, greater, unordered, unsigned })))
    })
}

fn parse(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let scalar = scalar_op(op.kind);
    if let Form::Compare(_) = scalar.form() {
        let number = comparisons(op.kind).position(|(name, _)| p.eat(name));
        let number = number.ok_or_else(|| p.expected("a predicate"))?;
        op = op.with("predicate", Attribute::from_size(number));
        p.expect(",")?;
    }
    if op.operands.is_empty() {
        op.operands = p.separated(Parser::value)?;
    }
    if let Some(number) = ROUNDING_MODES.iter().position(|(name, _)| p.eat(name)) {
        op = op.with("roundingmode", Attribute::from_size(number));
    }
    p.skip_flags()?;
    if let Form::Convert(..) = scalar.form() {
        return Ok(op);
    }
    op = p.extra_attributes(&op.kind.definition(), op)?;
    let typed = typed_operands(&p.ir, scalar, &op.operands);
    for (position, &value) in typed.iter().enumerate() {
        p.expect(if position == 0 { ":" } else { "," }).and_then(|()| p.type_of(value))?;
    }
    let ty = p.ir.ty(op.operands[op.operands.len() - 1]);
    Ok(op.returning(if let Form::Compare(_) = scalar.form() {
        ty.of(ElementType::I1)
    } else {
        ty.clone()
    }))
}

impl Parser<'_> {
    pub fn skip_flags(&mut self) -> Result<()> {
        while FLAGS.iter().any(|[word, _]| self.eat(word)) {
            if self.at("<") {
                self.list("<>", |p| p.word("a flag"))?;
            }
        }
        Ok(())
    }
}

/// Those whose types are written: the last, and a condition that is a tensor.
fn typed_operands(ir: &Ir, op: ScalarOp, operands: &[Value]) -> Vec<Value> {
    let condition = Some(operands[0]).filter(|&it| op == ScalarOp::Select && ir.tensor(it).is_ok());
    condition.into_iter().chain(operands.last().copied()).collect()
}

fn print(p: &mut Printer, op: &Op) {
    let scalar = scalar_op(op.kind);
    if let Some((name, _)) = comparisons(op.kind).find(|(_, kind)| *kind == op.kind) {
        emit!(p, name, ", ");
    }
    if let ScalarOp::TruncFWith(mode) = scalar {
        emit!(p, " ", commas(ROUNDING_MODES.iter().find(|it| it.1 == Some(mode)).map(|it| it.0)));
    }
    if !matches!(scalar.form(), Form::Convert(..)) {
        emit!(p, commas(&op.operands));
        p.attributes(" ", op, |_| true);
        emit!(p, " : ");
        p.types(&typed_operands(p.ir, scalar, &op.operands));
    }
}

fn verify(ir: &Ir, op: &Op) -> Result<()> {
    let (scalar, result) = (scalar_op(op.kind), ir.ty(op.results[0]));
    let elements: Vec<_> = op.operands.iter().map(|&value| ir.element(value)).collect();
    let has_shape = |(position, &value): (usize, &Value)| match ir.ty(value) {
        Type::Scalar(_) if scalar == ScalarOp::Select && position == 0 => true,
        ty @ (Type::Scalar(_) | Type::Tensor(_)) => ty.of(result.element()) == *result,
        _ => false,
    };
    let types = || op.operands.iter().map(|&value| ir.ty(value).to_string()).collect::<Vec<_>>();
    let has_shapes = op.operands.iter().enumerate().all(has_shape);
    let fits = has_shapes && scalar.accepts(&elements, result.element());
    ensure!(fits, "cannot make {result} from {}", types().join(" and "));
    Ok(())
}

impl Type {
    /// A scalar or a tensor like this one, with other elements.
    pub fn of(&self, element: ElementType) -> Self {
        match self {
            Self::Tensor(ty) => TensorType { element, ..ty.clone() }.into(),
            _ => element.into(),
        }
    }
}

impl Builder<'_> {
    /// The value of `op` at some scalars, as a constant if they all are.
    pub fn scalar(&mut self, op: ScalarOp, operands: &[Value], result: ElementType) -> Value {
        let constants: Option<Vec<_>> = operands.iter().map(|&v| self.as_constant(v)).collect();
        match constants {
            Some(constants) => self.constant(op.apply(&constants, result)),
            None => self.add(Draft::new(OpKind::Scalar(op), operands.to_vec()).returning(result)),
        }
    }
}
