//! As much of the `spirv` dialect as a look-up in a constant needs.

use super::{Definition, op};
use crate::data::ElementType;
use crate::error::{Result, ensure, error};
use crate::ir::{Attribute, Draft, Ir, Op, OpKind, Type, Value};
use crate::syntax::{Parser, Printer, emit};

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    Some(match kind {
        OpKind::SpirvConstant => {
            op("-> any", " {attribute value}{custom}").parse(parse_type).print(print_type)
        }
        OpKind::SpirvVariable => {
            op("-> any", " : {result}").verify(|ir, op| ir.array(op.results[0]).map(drop))
        }
        OpKind::SpirvStore => {
            op("any any ->", r#" "Function" {0}, {1} : {type 1}"#).verify(|ir, op| {
                let (length, element) = ir.array(op.operands[0])?;
                ensure!(*ir.ty(op.operands[1]) == Type::Array(length, element), "needs an array");
                Ok(())
            })
        }
        OpKind::SpirvAccessChain => {
            op("any i32 ->", " {0}[{1}] : {type 0}, {type 1}").finish(|ir, op| {
                let (_, element) = ir.array(op.operands[0])?;
                Ok(op.returning(Type::Pointer(Box::new(element.into()))))
            })
        }
        OpKind::SpirvLoad => {
            op("any -> scalar", r#" "Function" {0} : {result}"#).verify(|ir, op| {
                let pointer = Type::Pointer(ir.ty(op.results[0]).clone().into());
                ensure!(*ir.ty(op.operands[0]) == pointer, "needs a {pointer}");
                ir.access_chain(op).map(drop)
            })
        }
        OpKind::SpirvIAdd | OpKind::SpirvIMul => op("i32 i32 -> i32", " {0}, {1} : {result}"),
        _ => return None,
    })
}

/// A number has its type with it, and an array's follows it.
fn parse_type(p: &mut Parser, op: Draft) -> Result<Draft> {
    let ty = match op.attributes.get("value") {
        Some(Attribute::Scalar(scalar)) => Type::Scalar(scalar.element()),
        Some(Attribute::Dense(dense)) if let [length] = dense.shape()[..] => {
            let ty = Type::Array(length, dense.ty.element);
            p.expect(":")?;
            ensure!(p.ty()? == ty, "expected this constant to be a {ty}");
            ty
        }
        _ => return Err(error!("expected a number, or a list of them")),
    };
    Ok(op.returning(ty))
}

fn print_type(p: &mut Printer, op: &Op) {
    if let ty @ Type::Array(..) = p.ir.ty(op.results[0]) {
        emit!(p, " : ", ty);
    }
}

impl Ir {
    /// The length and the elements of the array that `pointer` has to point at.
    pub fn array(&self, pointer: Value) -> Result<(usize, ElementType)> {
        match self.ty(pointer) {
            Type::Pointer(target) if let Type::Array(length, element) = **target => {
                Ok((length, element))
            }
            other => Err(error!("expected a pointer to an array, found {other}")),
        }
    }

    /// The op that says which element a load reads.
    pub fn access_chain(&self, load: &Op) -> Result<&Op> {
        let chain = self.defined_by(load.operands[0], OpKind::SpirvAccessChain);
        chain.ok_or_else(|| error!("is supported only after a 'spirv.AccessChain'"))
    }
}
