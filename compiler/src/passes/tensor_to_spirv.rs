//! Constant tensors and the look-ups in them as ops of the `spirv` dialect.

use std::collections::{HashMap, HashSet};

use crate::data::{ElementType, ElementType::I32, Scalar, ScalarOp};
use crate::dialects::Path;
use crate::error::{Result, ensure};
use crate::ir::{Attribute, Builder, Dense, Draft, Ir, Op, OpId, OpKind, Type, Value};

/// Converts the constants that only `tensor.extract` uses, and then a function of scalars itself.
pub(super) fn run(ir: &mut Ir, path: &Path) -> Result<()> {
    let function = path.function;
    let body = ir[function].regions[0];
    let is_scalar = |&value: &Value| matches!(ir.ty(value), Type::Scalar(_));
    let results = ir.returned(body);
    let is_converted =
        results.len() <= 1 && ir[body].arguments.iter().chain(results).all(is_scalar);
    let casts = if is_converted { narrow_arguments(ir, function) } else { Vec::new() };

    let users = ir.users(body);
    let mut variables = HashMap::new();
    ir.rewrite(body, |b, op| match op.kind {
        OpKind::Constant => {
            let mut all = users.get(&op.results[0]).into_iter().flatten();
            let is_looked_up = all.all(|&id| b[id].kind == OpKind::Extract);
            match b.as_dense(op.results[0]).filter(|_| is_looked_up).cloned() {
                Some(dense) => Ok(flatten(b, &dense)?.map(|flat| vec![flat])),
                None => Ok(None),
            }
        }
        OpKind::Extract if b.tensor(op.operands[0]).is_err() => {
            Ok(Some(vec![look_up(b, op, &mut variables)?]))
        }
        OpKind::Return | OpKind::UtilReturn if is_converted => {
            let results: Vec<_> = op.operands.iter().map(|&result| narrow(b, result)).collect();
            let kind =
                if results.is_empty() { OpKind::SpirvReturn } else { OpKind::SpirvReturnValue };
            Ok(Some(b.add_all(Draft::new(kind, results))))
        }
        _ => Ok(None),
    })?;

    if is_converted {
        let ty = ir.function_type(body);
        ir[function].attributes.set("function_type", ty);
        ir[function].kind = OpKind::SpirvFunc;
    }
    let (users, casts) = (ir.users(body), HashSet::<OpId>::from_iter(casts));
    let is_needed = |id: &OpId| !casts.contains(id) || users.contains_key(&ir[*id].results[0]);
    ir[body].ops = ir[body].ops.iter().copied().filter(is_needed).collect();
    Ok(())
}

/// Makes each `index` argument an `i32`, and returns the ops that cast those back for their users.
fn narrow_arguments(ir: &mut Ir, function: OpId) -> Vec<OpId> {
    let (body, span) = (ir[function].regions[0], ir[function].span);
    let (mut casts, mut replaced) = (Vec::new(), HashMap::new());
    for argument in ir[body].arguments.clone() {
        if *ir.ty(argument) == Type::INDEX {
            ir.retype(argument, I32.into());
            let cast = Draft::new(OpKind::Scalar(ScalarOp::IndexCast), [argument]);
            let cast = ir.add_op(cast.returning(Type::INDEX), span);
            replaced.insert(argument, ir[cast].results[0]);
            casts.push(cast);
        }
    }
    ir.replace_uses(function, &replaced);
    ir[body].ops.splice(..0, casts.iter().copied());
    casts
}

/// `value`, as an `i32` if it is an `index`.
fn narrow(b: &mut Builder, value: Value) -> Value {
    match b.defined_by(value, OpKind::Scalar(ScalarOp::IndexCast)) {
        _ if *b.ty(value) != Type::INDEX => value,
        Some(cast) if b.element(cast.operands[0]) == I32 => cast.operands[0],
        _ => b.scalar(ScalarOp::IndexCast, &[value], I32),
    }
}

fn constant(b: &mut Builder, value: Attribute, ty: Type) -> Value {
    b.add(Draft::new(OpKind::SpirvConstant, []).with("value", value).returning(ty))
}

/// An array of the elements, or the only one. SPIR-V has no empty arrays, and no `index`.
fn flatten(b: &mut Builder, dense: &Dense) -> Result<Option<Value>> {
    let length = dense.shape().into_iter().fold(1, usize::saturating_mul);
    let element = dense.ty.element;
    if length == 0 || element == ElementType::Index {
        return Ok(None);
    }
    ensure!(i32::try_from(length).is_ok(), "{:#} is too large for a SPIR-V array", dense.ty);
    let (value, ty) = match length {
        1 => (Attribute::Scalar(dense.tensor()?.get(0)), element.into()),
        _ => (Attribute::Dense(dense.flattened(length)?.into()), Type::Array(length, element)),
    };
    Ok(Some(constant(b, value, ty)))
}

/// Only an array in a variable can be indexed at run time. Each gets one of `variables`.
fn look_up(b: &mut Builder, op: &Op, variables: &mut HashMap<Value, Value>) -> Result<Value> {
    let (array, ty) = (op.operands[0], b.tensor(b.old_operands[0])?.clone());
    if !matches!(b.ty(array), Type::Array(..)) {
        return Ok(array);
    }
    let pointer = |ty: Type| Type::Pointer(ty.into());
    let variable = *variables.entry(array).or_insert_with(|| {
        let variable =
            Draft::new(OpKind::SpirvVariable, []).returning(pointer(b.ty(array).clone()));
        let variable = b.add(variable);
        b.add_all(Draft::new(OpKind::SpirvStore, [variable, array]));
        variable
    });
    let number = |b: &mut Builder, value: usize| {
        constant(b, Attribute::Scalar(Scalar::from_bits(I32, value as u64)), I32.into())
    };
    let zero = number(b, 0);
    let mut position = zero;
    for (dimension, &index) in op.operands[1..].iter().enumerate() {
        let stride = ty.shape[dimension + 1..].iter().flatten().product();
        let (mut step, factor) = (narrow(b, index), number(b, stride));
        if stride != 1 {
            step = b.add(Draft::new(OpKind::SpirvIMul, [step, factor]).returning(I32));
        }
        position = match position == zero {
            true => step,
            false => b.add(Draft::new(OpKind::SpirvIAdd, [step, position]).returning(I32)),
        };
    }
    let address = Draft::new(OpKind::SpirvAccessChain, [variable, position]);
    let address = b.add(address.returning(pointer(ty.element.into())));
    Ok(b.add(Draft::new(OpKind::SpirvLoad, [address]).returning(ty.element)))
}
