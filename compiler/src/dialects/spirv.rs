//! As much of the `spirv` dialect as a look-up in a constant needs. To the interpreter an array is
//! a tensor, and a pointer is the memory of one.

use super::{Definition, OpKind, USUAL, func};
use crate::{
    ElementType, Tensor,
    data::ScalarOp,
    error::{Error, Result, ensure},
    interp::Datum,
    ir::{Attribute, Builder, Draft, Ir, Op, Type, Value},
    syntax::{Parser, commas, emit},
};

/// The only storage class.
const FUNCTION: &str = "\"Function\"";

/// The only function control.
pub(super) const CONTROL: &str = "\"None\"";

pub(super) static FUNC: Definition = Definition { name: "spirv.func", ..func::FUNCTION };
pub(super) static RETURN: Definition = func::terminator("spirv.Return", &[OpKind::SpirvFunc]);
pub(super) static RETURN_VALUE: Definition =
    func::terminator("spirv.ReturnValue", &[OpKind::SpirvFunc]);

pub(super) static CONSTANT: Definition = Definition {
    name: "spirv.Constant",
    inherent: &["value"],
    parse: |p, op| {
        let value = p.attribute()?;
        let ty = match &value {
            Attribute::Scalar(scalar) => Type::Scalar(scalar.element()),
            Attribute::Dense(dense) if let [length] = dense.shape()[..] => {
                let ty = Type::Array(length, dense.ty.element);
                p.expect(":")?;
                ensure!(p.ty()? == ty, "expected this constant to be a {ty}");
                ty
            }
            _ => return Err(Error::new("expected a number, or a list of them")),
        };
        Ok(op.with("value", value).returning(ty))
    },
    print: |p, op| {
        emit!(p, " ", commas(op.attributes.get("value")));
        if let ty @ Type::Array(..) = p.ir.ty(op.results[0]) {
            emit!(p, " : ", ty);
        }
    },
    evaluate: super::arith::CONSTANT.evaluate,
    ..USUAL
};

pub(super) static VARIABLE: Definition = Definition {
    name: "spirv.Variable",
    parse: |p, op| p.expect(":").and_then(|()| Ok(op.returning(p.ty()?))),
    print: |p, op| emit!(p, " : ", p.ir.ty(op.results[0])),
    verify: |ir, op| array(ir, op.results[0]).map(drop),
    evaluate: |frame, op| {
        let (length, element) = array(frame.ir, op.results[0])?;
        Ok(vec![Datum::memory_of(Tensor::zeros(element, &[length])?)])
    },
    ..USUAL
};

pub(super) static STORE: Definition = Definition {
    name: "spirv.Store",
    parse: |p, mut op| {
        p.expect(FUNCTION)?;
        op.operands.push(p.value()?);
        p.expect(",")?;
        op.operands.push(p.value()?);
        p.expect(":")?;
        p.type_of(op.operands[1]).map(|()| op)
    },
    print: |p, op| {
        emit!(p, " ", FUNCTION, " ", commas(&op.operands), " : ", p.ir.ty(op.operands[1]))
    },
    verify: |ir, op| {
        let (length, element) = array(ir, op.operands[0])?;
        ensure!(*ir.ty(op.operands[1]) == Type::Array(length, element), "must store a whole array");
        Ok(())
    },
    evaluate: |frame, op| {
        frame.datum(op.operands[0]).memory().replace(frame.tensor(op.operands[1]).clone());
        Ok(Vec::new())
    },
    ..USUAL
};

pub(super) static ACCESS_CHAIN: Definition = Definition {
    name: "spirv.AccessChain",
    parse: |p, mut op| {
        op.operands = vec![p.value()?, p.within("[]", Parser::value)?];
        p.expect(":")?;
        p.type_of(op.operands[0])?;
        p.expect(",")?;
        p.type_of(op.operands[1])?;
        ensure!(*p.ir.ty(op.operands[1]) == ElementType::I32.into(), "expected an i32 index");
        let (_, element) = array(&p.ir, op.operands[0])?;
        Ok(op.returning(Type::Pointer(Box::new(element.into()))))
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0], "[", op.operands[1], "] : ");
        p.types(&op.operands);
    },
    // The load finds the element, since a store may come first.
    evaluate: |frame, op| Ok(vec![frame.datum(op.operands[0]).clone()]),
    ..USUAL
};

pub(super) static LOAD: Definition = Definition {
    name: "spirv.Load",
    parse: |p, op| {
        p.expect(FUNCTION)?;
        let op = Draft { operands: vec![p.value()?], ..op };
        p.expect(":")?;
        Ok(op.returning(p.ty()?))
    },
    print: |p, op| emit!(p, " ", FUNCTION, " ", op.operands[0], " : ", p.ir.ty(op.results[0])),
    verify: |ir, op| {
        let pointer = Type::Pointer(ir.ty(op.results[0]).clone().into());
        ensure!(*ir.ty(op.operands[0]) == pointer, "needs a {pointer}");
        position(ir, op).map(drop)
    },
    evaluate: |frame, op| {
        let array = frame.datum(op.operands[0]).memory().borrow();
        Ok(vec![array.extract(&[frame.scalar(position(frame.ir, op)?)])?.into()])
    },
    ..USUAL
};

const ARITHMETIC: Definition = Definition {
    parse: |p, op| {
        let op = Draft { operands: p.separated(Parser::value)?, ..op };
        let is_i32 = |&value: &Value| *p.ir.ty(value) == ElementType::I32.into();
        ensure!(op.operands.len() == 2 && op.operands.iter().all(is_i32), "expected two i32s");
        p.expect(":")?;
        p.type_of(op.operands[0])?;
        Ok(op.returning(ElementType::I32))
    },
    print: |p, op| emit!(p, " ", commas(&op.operands), " : i32"),
    evaluate: |frame, op| {
        let scalar = if op.kind == OpKind::SpirvIAdd { ScalarOp::AddI } else { ScalarOp::MulI };
        let operands = [0, 1].map(|i| frame.scalar(op.operands[i]));
        Ok(vec![scalar.apply(&operands, ElementType::I32).into()])
    },
    ..USUAL
};

pub(super) static I_ADD: Definition = Definition { name: "spirv.IAdd", ..ARITHMETIC };
pub(super) static I_MUL: Definition = Definition { name: "spirv.IMul", ..ARITHMETIC };

/// The length and the elements of the array that `pointer` has to point at.
fn array(ir: &Ir, pointer: Value) -> Result<(usize, ElementType)> {
    match ir.ty(pointer) {
        Type::Pointer(target) if let Type::Array(length, element) = **target => {
            Ok((length, element))
        }
        other => Err(Error::new(format!("expected a pointer to an array, found {other}"))),
    }
}

/// Which element of its array a load reads.
fn position(ir: &Ir, load: &Op) -> Result<Value> {
    let chain = ir.defined_by(load.operands[0], OpKind::SpirvAccessChain);
    chain
        .map(|chain| chain.operands[1])
        .ok_or_else(|| Error::new("is supported only after a 'spirv.AccessChain'"))
}

impl Builder<'_> {
    pub fn spirv_constant(&mut self, value: Attribute, ty: Type) -> Value {
        self.add(Draft::new(OpKind::SpirvConstant, []).with("value", value).returning(ty))
    }
}
