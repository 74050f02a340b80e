//! Local simplifications. `canonicalize` applies most; other passes finish with those they need.

use tilewright_spec::Operand;

use super::{cleanup, dispatches};
use crate::analysis::launch;
use crate::data::Tiling;
use crate::dialects::{Pad, Reshape, Slice};
use crate::error::Result;
use crate::ir::{BlockId, Builder, Ir, Mixed, Op, OpId, OpKind, Value};

/// A rule for one kind of op, which may give a simpler value for its only result.
pub(super) type Fold = (OpKind, fn(&mut Builder, &Op) -> Result<Option<Value>>);

pub(super) const DIM: Fold = (OpKind::Dim, known_size);
pub(super) const WHOLE_SLICE: Fold = (OpKind::ExtractSlice, whole_slice);
pub(super) const SLICE_OF_UNPACK: Fold = (OpKind::ExtractSlice, slice_of_unpack);
pub(super) const PAD_OF_FILL: Fold = (OpKind::Pad, pad_of_fill);
pub(super) const EXPANDED_FILL: Fold = (OpKind::ExpandShape, reshaped_fill);
pub(super) const COLLAPSED_FILL: Fold = (OpKind::CollapseShape, reshaped_fill);
pub(super) const ENCODING_OF_FILL: Fold = (OpKind::SetEncoding, encoding_of_fill);

pub(super) const CANONICAL: &[Fold] = &[
    DIM,
    WHOLE_SLICE,
    PAD_OF_FILL,
    EXPANDED_FILL,
    COLLAPSED_FILL,
    (OpKind::Apply, composed_apply),
    (OpKind::Cast, needless_cast),
    (OpKind::Pack, needless_padding),
    (OpKind::Pad, pad_by_nothing),
];

/// A walk sees each op after those that feed it, so few are needed. MLIR stops at the same number.
const MAX_WALKS: usize = 10;

/// `owner` is the function or the dispatch whose body this is.
pub(super) fn canonicalize(ir: &mut Ir, owner: OpId, body: BlockId) -> Result<()> {
    dispatches::fold_processors(ir, body, &launch::static_grid(ir, &ir[owner])?)?;
    run(ir, body, CANONICAL)
}

/// Applies `folds`, and computes ops on constants, until nothing changes, and tidies up.
pub(super) fn run(ir: &mut Ir, body: BlockId, folds: &[Fold]) -> Result<()> {
    for _ in 0..MAX_WALKS {
        let changed = ir.rewrite(body, |b, op| {
            if let OpKind::Scalar(scalar) = op.kind
                && op.operands.iter().all(|&operand| b.as_constant(operand).is_some())
            {
                return Ok(Some(vec![b.scalar(scalar, &op.operands, b.element(op.results[0]))]));
            }
            if op.kind == OpKind::Assert
                && b.as_constant(op.operands[0]).is_some_and(|it| it.bits() == 1)
            {
                return Ok(Some(Vec::new()));
            }
            for (_, fold) in folds.iter().filter(|(kind, _)| *kind == op.kind) {
                if let Some(value) = fold(b, op)? {
                    return Ok(Some(vec![value]));
                }
            }
            Ok(None)
        })?;
        if !changed {
            break;
        }
    }
    cleanup::tidy(ir, body)
}

fn known_size(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let (tensor, dimension) = (op.operands[0], b.queried_dimension(op)?);
    let size = match b.defined_by(tensor, OpKind::Pad) {
        Some(pad) => b.padded_sizes(&Pad::of(b, pad)?)?[dimension],
        None => b.size(tensor, dimension)?,
    };
    let asked_again = size.value().and_then(|size| b.defined_by(size, OpKind::Dim));
    let is_the_same = asked_again.is_some_and(|dim| dim.operands[0] == tensor);
    Ok((!is_the_same).then(|| b.index(size)))
}

fn composed_apply(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let map = op.affine_map()?;
    let operands: Vec<_> = op.operands.iter().copied().map(Mixed::Dynamic).collect();
    let value = b.apply(map, &operands)?;
    let applied = value.value().and_then(|value| b.defined_by(value, OpKind::Apply));
    let is_the_same = applied
        .is_some_and(|new| new.operands == op.operands && new.affine_map().ok() == Some(map));
    Ok((!is_the_same).then(|| b.index(value)))
}

fn needless_cast(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    Ok((b.ty(op.operands[0]) == b.ty(op.results[0])).then_some(op.operands[0]))
}

fn whole_slice(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let (slice, ty) = (Slice::of(op), b.tensor(op.results[0])?);
    let is_whole = slice.is_prefix(b) && !ty.shape.contains(&None) && b.tensor(slice.whole)? == ty;
    Ok(is_whole.then_some(slice.whole))
}

/// An unpack drops whatever its destination has no room for.
fn slice_of_unpack(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let slice = Slice::of(op);
    let Some(unpack) = b.defined_by(slice.whole, OpKind::Unpack).filter(|_| slice.is_prefix(b))
    else {
        return Ok(None);
    };
    let (packed, tiling, tiles) = (unpack.operands[0], Tiling::of(b, unpack)?, unpack.tiles());
    let flat = b.empty_of(b.tensor(op.results[0])?.clone(), &slice.sizes)?;
    Ok(Some(b.retile(OpKind::Unpack, &[packed, flat], &tiling, &tiles)))
}

fn needless_padding(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let (flat, packed) = (b.tensor(op.operands[0])?, b.tensor(op.operands[1])?);
    let tiling = Tiling::of(b, op)?;
    let is_exact = |(&i, count): (&usize, &Option<usize>)| {
        let room = count.zip(tiling.tile(i, &packed.shape).unwrap_or(Some(1)));
        flat.shape[i].is_some()
            && flat.shape[i] == room.and_then(|(count, tile)| count.checked_mul(tile))
    };
    let is_needless =
        op.padding_value().is_some() && tiling.outer.iter().zip(&packed.shape).all(is_exact);
    Ok(is_needless.then(|| b.retile(OpKind::Pack, &op.operands[..2], &tiling, &op.tiles())))
}

fn pad_by_nothing(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let (pad, ty) = (Pad::of(b, op)?, b.tensor(op.results[0])?.clone());
    let adds_nothing =
        pad.low.iter().chain(&pad.high).all(|&amount| b.as_static(amount) == Some(0));
    let source = b.tensor(pad.source)?;
    let may_cast = source.is_compatible(&ty) && source.layout == ty.layout;
    Ok((adds_nothing && may_cast).then(|| b.cast(pad.source, ty)))
}

fn pad_of_fill(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let pad = Pad::of(b, op)?;
    let Some((value, _)) = b.as_fill(pad.source) else { return Ok(None) };
    let constant = b.as_constant(value);
    if value != pad.padding && (constant.is_none() || constant != b.as_constant(pad.padding)) {
        return Ok(None);
    }
    let sizes = b.padded_sizes(&pad)?;
    let empty = b.empty_of(b.tensor(op.results[0])?.clone(), &sizes)?;
    Ok(Some(b.fill(value, empty)))
}

fn reshaped_fill(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let Some((value, source)) = b.as_fill(op.operands[0]) else { return Ok(None) };
    let out = b.reshape(&Reshape { source, ..Reshape::of(op) }, b.tensor(op.results[0])?.clone());
    Ok(Some(b.fill(value, out)))
}

fn encoding_of_fill(b: &mut Builder, op: &Op) -> Result<Option<Value>> {
    let Some((value, _)) =
        b.as_fill(op.operands[0]).filter(|&(value, _)| may_fill_padding(b, value, op.results[0]))
    else {
        return Ok(None);
    };
    let sizes = b.sizes(op.operands[0])?;
    let empty = b.empty_of(b.tensor(op.results[0])?.clone(), &sizes)?;
    Ok(Some(b.fill(value, empty)))
}

/// Whether `value` is harmless in the padding of an encoded tensor. That of the LHS and the RHS
/// goes into the sums, and that of the result is dropped.
pub(super) fn may_fill_padding(ir: &Ir, value: Value, tensor: Value) -> bool {
    ir.is_zero(value) || ir.ty(tensor).encoding().is_some_and(|e| e.operand == Operand::Result)
}
