//! The ops that models come with, as those that we have.

use super::Foreign;
use crate::data::ElementType::{self, F64, I8, I16, I32, I64, Index};
use crate::data::{Scalar, ScalarOp, ScalarOp::*};
use crate::dialects::{Reshape, op};
use crate::error::{Result, ensure};
use crate::ir::{
    AffineExpr, AffineMap, Attribute, Builder, Draft, Mixed, Op, OpKind, Operator, TensorType,
    Value,
};

const FROM_ELEMENTS: &str = "tensor.from_elements";
const POWER: &str = " {0}, {1}{custom}{attributes} : {type 0}, {type 1}{gives 0}";
const RESHAPE: &str = " {0}({1}){attributes} : ({type 0}, {type 1}) -> {result}";
const SOFTMAX: &str =
    "{attributes} dimension({size dimension}) ins({0} : {type 0}) outs({1} : {type 1}) -> {result}";

pub(super) fn foreign(name: &str) -> Option<Foreign> {
    let (definition, rewrite): (_, fn(&mut Builder, &Op) -> _) = match name {
        "math.fpowi" => {
            (op("any any -> any", POWER).parse(|p, op| p.skip_flags().map(|()| op)), power)
        }
        "linalg.softmax" => (op("tensor tensor -> tensor", SOFTMAX), softmax),
        "tensor.reshape" => (op("tensor tensor -> tensor", RESHAPE), reshape),
        "tensor.concat" => {
            let concat =
                op("tensor tensor* -> tensor", " dim({size dim}) {rest}{attributes} : {custom}");
            (concat.parse(|p, op| p.functional_type(op)), self::concat)
        }
        "flow.tensor.bitcast" | "flow.tensor.reshape" => (
            op("tensor index* -> tensor", " {0} : {type 0}{dims} -> {result}{dims}{attributes}"),
            bitcast,
        ),
        FROM_ELEMENTS => (op("scalar* -> tensor", " {rest}{attributes} : {result}"), from_elements),
        _ => return None,
    };
    // A reshape has to see the sizes that its shape is made of.
    Some(Foreign { definition, is_kept: name == FROM_ELEMENTS, rewrite })
}

type Rewritten = Result<Option<Vec<Value>>>;

/// A small exponent multiplies. Any other is a `powf` in f64, which knows whether it is odd.
fn power(b: &mut Builder, op: &Op) -> Rewritten {
    let ([base, exponent], element) = ([0, 1].map(|i| op.operands[i]), b.element(op.results[0]));
    ensure!(
        element.is_float() && b.ty(base) == b.ty(op.results[0]),
        "must give its first operand's floats"
    );
    let known = b.as_constant(exponent).or_else(|| b.as_dense(exponent)?.splat());
    let mut apply = |op, operands: &[Value], to| {
        b.add(Draft::new(OpKind::Scalar(op), operands.to_vec()).returning(b.ty(base).of(to)))
    };
    if let Some(count @ 1..=4) = known.and_then(Scalar::to_size) {
        return Ok(Some(vec![(1..count).fold(base, |it, _| apply(MulF, &[it, base], element))]));
    }
    let wide = [
        if element == F64 { base } else { apply(ExtF, &[base], F64) },
        apply(SIToFP, &[exponent], F64),
    ];
    let power = apply(PowF, &wide, F64);
    Ok(Some(vec![if element == F64 { power } else { apply(TruncF, &[power], element) }]))
}

fn softmax(b: &mut Builder, op: &Op) -> Rewritten {
    let ([x, out], ty) = ([0, 1].map(|i| op.operands[i]), b.tensor(op.operands[0])?.clone());
    let (axis, element) = (op.attributes.size("dimension").unwrap_or(usize::MAX), ty.element);
    ensure!(axis < ty.rank() && element.is_float(), "needs floats, and one of their dimensions");
    ensure!(b.ty(out) == b.ty(op.results[0]), "must have the type of its destination");
    let (all, mut sizes) = (Vec::from_iter(0..ty.rank()), b.sizes(x)?);
    let others = Vec::from_iter(all.iter().copied().filter(|&i| i != axis));
    sizes.remove(axis);
    let reduce = |b: &mut Builder, op, start, input| {
        let (start, empty) = (
            b.constant(Scalar::from_f64(element, start)),
            b.empty_of(TensorType::sized(&sizes, element), &sizes)?,
        );
        let start = b.fill(start, empty);
        Result::Ok(b.generic(&[(input, &all), (start, &others)], |b, it| b.scalar(op, it, element)))
    };
    let most = reduce(b, MaxNumF, f64::NEG_INFINITY, x)?;
    let powers = b.generic(&[(x, &all), (most, &others), (out, &all)], |b, it| {
        let difference = b.scalar(SubF, &it[..2], element);
        b.scalar(Exp, &[difference], element)
    });
    let sums = reduce(b, AddF, 0.0, powers)?;
    Ok(Some(vec![b.generic(&[(powers, &all), (sums, &others), (out, &all)], |b, it| {
        b.scalar(DivF, &it[..2], element)
    })]))
}

fn reshape(b: &mut Builder, op: &Op) -> Rewritten {
    let ([source, shape], ty) = ([0, 1].map(|i| op.operands[i]), b.tensor(op.results[0])?.clone());
    ensure!(b.tensor(shape)?.shape == [Some(ty.rank())], "needs a shape of {} sizes", ty.rank());
    let listed = b
        .definition(shape)
        .filter(|it| it.name() == FROM_ELEMENTS && it.operands.len() == ty.rank());
    let (listed, constant) =
        (listed.map(|it| it.operands.clone()), b.as_dense(shape).map(|it| it.tensor()));
    let (constant, mut dims) = (constant.and_then(Result::ok), Vec::new());
    for i in (0..ty.rank()).filter(|&i| ty.shape[i].is_none()) {
        let size = match (&listed, &constant) {
            (Some(sizes), _) => sizes[i],
            (_, Some(sizes)) => b.constant(sizes.get(i)),
            _ => {
                let extract = Draft::new(OpKind::Extract, [shape, b.index(i)]);
                b.add(extract.returning(b.element(shape)))
            }
        };
        dims.push(if b.element(size) == Index {
            size
        } else {
            b.scalar(IndexCast, &[size], Index)
        });
    }
    let flat = flattened(b, source)?;
    Ok(Some(vec![unflattened(b, flat, ty, &dims)?]))
}

fn flattened(b: &mut Builder, tensor: Value) -> Result<Value> {
    match b.tensor(tensor)?.rank() {
        0 => b.add_units(tensor, &[true]),
        1 => Ok(tensor),
        rank => b.collapse(tensor, std::iter::once(0..rank).collect()),
    }
}

/// A vector as a tensor of type `ty`, whose dynamic sizes are `dims`.
fn unflattened(b: &mut Builder, flat: Value, ty: TensorType, dims: &[Value]) -> Result<Value> {
    if ty.rank() == 0 {
        let one = b.cast(flat, TensorType::fixed(&[1], ty.element));
        return b.drop_units(one, &[true]);
    }
    let (groups, expanded) = (std::iter::once(0..ty.rank()).collect(), Some(ty.with_dims(dims)?));
    Ok(b.reshape(&Reshape { source: flat, groups, expanded }, ty))
}

fn concat(b: &mut Builder, op: &Op) -> Rewritten {
    let (ty, axis) =
        (b.tensor(op.results[0])?.clone(), op.attributes.size("dim").unwrap_or(usize::MAX));
    let has_rank = |&part: &Value| b.tensor(part).is_ok_and(|it| it.rank() == ty.rank());
    ensure!(
        axis < ty.rank() && op.operands.iter().all(has_rank),
        "needs tensors like {ty:#}, and one of their dimensions"
    );
    let [start, length] = [0, 1].map(AffineExpr::symbol);
    let (sum, mut starts) =
        (AffineMap::of_symbols(2, start.plus(1, length)?), vec![Mixed::Static(0)]);
    for (i, &part) in op.operands.iter().enumerate() {
        let length = b.size(part, axis)?;
        starts.push(b.apply(&sum, &[starts[i], length])?);
    }
    let mut sizes = b.sizes(op.operands[0])?;
    sizes[axis] = starts[op.operands.len()];
    let mut whole = b.empty_of(TensorType::sized(&sizes, ty.element), &sizes)?;
    for (&part, start) in op.operands.iter().zip(starts) {
        let mut offsets = vec![Mixed::Static(0); ty.rank()];
        (offsets[axis], sizes[axis]) = (start, b.size(part, axis)?);
        let part = b.cast(part, TensorType::sized(&sizes, ty.element));
        whole = b.insert(Draft::new(OpKind::InsertSlice, [part, whole]).at(&offsets, &sizes));
    }
    Ok(Some(vec![b.cast(whole, ty)]))
}

fn from_elements(b: &mut Builder, op: &Op) -> Rewritten {
    let (ty, count) = (b.tensor(op.results[0])?.clone(), op.operands.len());
    ensure!(op.operands.iter().all(|&it| b.element(it) == ty.element), "needs elements of {ty:#}");
    let [one, mut flat] = [1, count].map(|size| {
        b.add(Draft::new(OpKind::Empty, []).returning(TensorType::fixed(&[size], ty.element)))
    });
    for (i, &element) in op.operands.iter().enumerate() {
        let insert = Draft::new(OpKind::InsertSlice, [b.fill(element, one), flat]);
        flat = b.insert(insert.at(&[i.into()], &[1.into()]));
    }
    Ok(Some(vec![unflattened(b, flat, ty, &[])?]))
}

/// The same bytes as other elements. A wide one is several narrow ones, the lowest first.
fn bitcast(b: &mut Builder, op: &Op) -> Rewritten {
    let (ty, from) = (b.tensor(op.results[0])?.clone(), b.element(op.operands[0]));
    let dims = &op.operands[op.operands.len().saturating_sub(ty.dynamic_count()).max(1)..];
    let (mut flat, to) = (flattened(b, op.operands[0])?, ty.element);
    if from.bits() != to.bits() {
        ensure!(from.bits().min(to.bits()) > 1, "cannot take an i1 for a part of anything");
        let (narrow, wide) =
            (integer(from.bits().min(to.bits())), integer(from.bits().max(to.bits())));
        let (ratio, [whole, parts]) = (i64::from(wide.bits() / narrow.bits()), [&[0][..], &[0, 1]]);
        let shift = |b: &mut Builder, op, value| {
            let part = b.add(
                Draft::new(OpKind::Index, []).with("dim", Attribute::from_size(1)).returning(Index),
            );
            let factors = [
                b.scalar(IndexCast, &[part], wide),
                b.constant(Scalar::from_bits(wide, narrow.bits().into())),
            ];
            let places = b.scalar(MulI, &factors, wide);
            b.scalar(op, &[value, places], wide)
        };
        let count = b.size(flat, 0)?;
        flat = if from.bits() > to.bits() {
            let (sizes, words) = ([count, Mixed::Static(ratio)], same_bits(b, flat, wide));
            let out = b.empty_of(TensorType::sized(&sizes, narrow), &sizes)?;
            let split = b.generic(&[(words, whole), (out, parts)], |b, it| {
                let shifted = shift(b, ShRUI, it[0]);
                b.scalar(TruncI, &[shifted], narrow)
            });
            flattened(b, split)?
        } else {
            let map =
                AffineExpr::symbol(0).binary(Operator::FloorDiv, AffineExpr::constant(ratio))?;
            let sizes = [b.apply(&AffineMap::of_symbols(1, map), &[count])?, Mixed::Static(ratio)];
            let pieces = same_bits(b, flat, narrow);
            let pieces = unflattened(
                b,
                pieces,
                TensorType::sized(&sizes, narrow),
                sizes[0].value().as_slice(),
            )?;
            let (zero, out) =
                (b.zero(wide), b.empty_of(TensorType::sized(&sizes[..1], wide), &sizes)?);
            let out = b.fill(zero, out);
            b.generic(&[(pieces, parts), (out, whole)], |b, it| {
                let piece = b.scalar(ExtUI, &it[..1], wide);
                let shifted = shift(b, ShLI, piece);
                b.scalar(OrI, &[shifted, it[1]], wide)
            })
        };
    }
    let flat = same_bits(b, flat, to);
    Ok(Some(vec![unflattened(b, flat, ty, dims)?]))
}

fn integer(bits: u32) -> ElementType {
    [ElementType::I4, I8, I16, I32].into_iter().find(|it| it.bits() == bits).unwrap_or(I64)
}

fn same_bits(b: &mut Builder, tensor: Value, to: ElementType) -> Value {
    let cast =
        Draft::new(OpKind::Scalar(ScalarOp::Bitcast), [tensor]).returning(b.ty(tensor).of(to));
    if b.element(tensor) == to { tensor } else { b.add(cast) }
}
