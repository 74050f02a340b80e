//! The syntax of the `arith` and `math` ops that compute. Each works on scalars, or on every
//! element of some tensors.

use super::{Definition, OpKind, structured::STRUCTURED};
use crate::{
    ElementType, TensorType,
    data::{Form, Predicate, ScalarOp},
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

/// Permissions to compute something else, which we never take up.
const FLAGS: [&str; 2] = ["fastmath", "overflow"];

pub(super) static SCALAR: Definition = Definition {
    signature: "any any* -> any",
    adopt: |_, mut op| {
        op.attributes.remove("fastmath");
        op.attributes.remove("overflowFlags");
        ensure!(op.attributes.get("roundingmode").is_none(), "`roundingmode` is not supported");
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

fn scalar_op(kind: OpKind) -> ScalarOp {
    let OpKind::Scalar(op) = kind else { unreachable!("only scalar ops have this definition") };
    op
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
    if FLAGS.iter().any(|flag| p.eat(flag)) {
        p.list("<>", |p| p.word("a flag"))?;
    }
    if let Form::Convert(..) = form {
        return p.conversion(op, "to");
    }
    op = p.extra_attributes(op)?;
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
