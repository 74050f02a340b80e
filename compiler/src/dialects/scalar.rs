//! The syntax of the `arith` and `math` ops that compute. Each works on scalars, or on every
//! element of some tensors.

use super::{Definition, OpKind, structured::STRUCTURED};
use crate::{
    ElementType, TensorType,
    data::{Form, Predicate, Rounding, ScalarOp},
    error::{Error, Result, ensure},
    ir::{Builder, Draft, Ir, Op, Type, Value},
    syntax::{Parser, Printer, commas, emit},
};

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

pub(super) static SCALAR: Definition = Definition {
    signature: "any any* -> any",
    adopt: |_, op| {
        let mut op = take_flags(op)?;
        if let Form::Compare(_) = scalar_op(op.kind).form() {
            let number = op.attributes.remove("predicate").and_then(|number| number.scalar());
            let found = number.and_then(|number| comparisons(op.kind).nth(number.bits() as usize));
            op.kind = found.ok_or_else(|| Error::new("needs a valid `predicate`"))?.1;
        }
        Ok(op)
    },
    parse,
    print,
    verify,
    shaped_like: |op| op.operands.last().copied(),
    evaluate: |frame, op| match frame.ir.ty(op.results[0]) {
        &Type::Scalar(result) => {
            let operands: Vec<_> = op.operands.iter().map(|&value| frame.scalar(value)).collect();
            Ok(vec![scalar_op(op.kind).apply(&operands, result).into()])
        }
        _ => (STRUCTURED.evaluate)(frame, op),
    },
    ..STRUCTURED
};

pub(super) fn scalar_op(kind: OpKind) -> ScalarOp {
    let OpKind::Scalar(op) = kind else { unreachable!("only scalar ops have this definition") };
    op
}

/// Takes away the attributes that stand for flags and a rounding mode.
fn take_flags(mut op: Draft) -> Result<Draft> {
    FLAGS.iter().for_each(|[_, attribute]| drop(op.attributes.remove(attribute)));
    let Some(number) = op.attributes.remove("roundingmode") else { return Ok(op) };
    let mode = number.scalar().and_then(|number| ROUNDING_MODES.get(number.bits() as usize));
    rounded(op, mode.ok_or_else(|| Error::new("needs a valid `roundingmode`"))?)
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
    let form = scalar_op(op.kind).form();
    if let Form::Compare(_) = form {
        let found = comparisons(op.kind).find(|(name, _)| p.eat(name));
        op.kind = found.ok_or_else(|| p.expected("a predicate"))?.1;
        p.expect(",")?;
    }
    op.operands = p.separated(Parser::value)?;
    ensure!(op.operands.len() == form.arity(), "expected {} operands", form.arity());
    if let Some(mode) = ROUNDING_MODES.iter().find(|(name, _)| p.eat(name)) {
        op = rounded(op, mode)?;
    }
    while FLAGS.iter().any(|[word, _]| p.eat(word)) {
        if p.at("<") {
            p.list("<>", |p| p.word("a flag"))?;
        }
    }
    if let Form::Convert(..) = form {
        return take_flags(p.conversion(op, "to")?);
    }
    op = take_flags(p.extra_attributes(op)?)?;
    p.expect(":")?;
    if form == Form::Select && p.ir.tensor(op.operands[0]).is_ok() {
        p.type_of(op.operands[0])?;
        p.expect(",")?;
    }
    let last = op.operands[form.arity() - 1];
    p.type_of(last)?;
    let ty = p.ir.ty(last);
    Ok(op.returning(if let Form::Compare(_) = form { ty.of(ElementType::I1) } else { ty.clone() }))
}

fn print(p: &mut Printer, op: &Op) {
    let form = scalar_op(op.kind).form();
    if let Form::Compare(_) = form {
        let name = comparisons(op.kind).find(|(_, kind)| *kind == op.kind).map(|(name, _)| name);
        emit!(p, " ", commas(name), ",");
    }
    emit!(p, " ", commas(&op.operands));
    if let ScalarOp::TruncFWith(mode) = scalar_op(op.kind) {
        let name = ROUNDING_MODES.iter().find(|(_, it)| *it == Some(mode)).map(|(name, _)| *name);
        emit!(p, " ", commas(name));
    }
    if let Form::Convert(..) = form {
        return p.conversion(op, "to");
    }
    p.extra_attributes(" ", op);
    emit!(p, " : ");
    if form == Form::Select && p.ir.tensor(op.operands[0]).is_ok() {
        emit!(p, p.ir.ty(op.operands[0]), ", ");
    }
    p.types(&op.operands[form.arity() - 1..]);
}

fn verify(ir: &Ir, op: &Op) -> Result<()> {
    let (form, result) = (scalar_op(op.kind).form(), ir.ty(op.results[0]));
    let elements: Vec<_> = op.operands.iter().map(|&value| ir.element(value)).collect();
    let has_shape = |(position, &value): (usize, &Value)| match ir.ty(value) {
        Type::Scalar(_) if form == Form::Select && position == 0 => true,
        ty @ (Type::Scalar(_) | Type::Tensor(_)) => ty.of(result.element()) == *result,
        _ => false,
    };
    let types = || op.operands.iter().map(|&value| ir.ty(value).to_string()).collect::<Vec<_>>();
    ensure!(
        form.accepts(&elements, result.element()) && op.operands.iter().enumerate().all(has_shape),
        "cannot make {result} from {}",
        types().join(" and ")
    );
    Ok(())
}

impl Type {
    /// A scalar or a tensor like this one, with other elements.
    fn of(&self, element: ElementType) -> Self {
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
