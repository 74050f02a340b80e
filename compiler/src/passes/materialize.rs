//! Gives encodings their layouts on a target: `set_encoding` becomes a pack, a matmul an mmt4d and
//! `unset_encoding` an unpack. Where the target has no tile, the encodings are just dropped.

use std::collections::HashMap;

use tilewright_spec::Operand;

use super::{
    backend::Backend,
    fold,
    tiles::{Choice, Policy},
};
use crate::{
    TensorType,
    data::{Contraction, Tiling},
    dialects::{OpKind, Pad},
    error::{Error, Result, ensure},
    ir::{BlockId, Builder, Draft, Ir, Mixed, Op, Value},
};

/// Replaces each `upper_bound_tile_size` with the sizes of the tile itself.
pub(super) fn upper_bounds(
    ir: &mut Ir,
    body: BlockId,
    backend: &Backend,
    policy: Policy,
) -> Result<()> {
    let pass = Materializer { backend, policy, sizes: HashMap::new() };
    ir.rewrite(body, |b, op| {
        let Some(ty) = op.bounded_type() else { return Ok(None) };
        let tiling = pass.tiling(ty)?;
        Ok(Some(
            (0..ty.rank()).map(|i| b.index(tiling.as_ref().map_or(1, |t| t.tile(i)))).collect(),
        ))
    })?;
    fold::run(ir, body, &[])
}

pub(super) fn run(ir: &mut Ir, body: BlockId, backend: &Backend, policy: Policy) -> Result<()> {
    let mut pass = Materializer { backend, policy, sizes: HashMap::new() };
    ir.rewrite(body, |b, op| {
        let mut values = b.old_operands.iter().chain(&op.results);
        if !values.any(|&value| b.ty(value).encoding().is_some()) {
            return Ok(None);
        }
        Ok(Some(vec![pass.op(b, op).map_err(|error| op.blame(error))?]))
    })?;
    fold::run(ir, body, &[fold::DIM, fold::SLICE_OF_UNPACK])
}

struct Materializer<'a> {
    backend: &'a Backend,
    policy: Policy,
    /// The sizes of each encoded tensor so far. Its packed form knows them only to a whole tile.
    sizes: HashMap<Value, Vec<Mixed>>,
}

impl Materializer<'_> {
    fn choice(&self, ty: &TensorType) -> Option<Choice> {
        self.policy.choose(self.backend, ty.encoding()?)
    }

    fn tiling(&self, ty: &TensorType) -> Result<Option<Tiling>> {
        self.choice(ty)
            .zip(ty.encoding())
            .map(|(choice, encoding)| choice.tiling(ty, encoding))
            .transpose()
    }

    fn sizes_of(&self, encoded: Value) -> Result<Vec<Mixed>> {
        let sizes = self.sizes.get(&encoded).cloned();
        sizes.ok_or_else(|| Error::new("needs a tensor that was encoded in this function"))
    }

    /// The value that replaces the result of `op`, which takes or gives an encoded tensor.
    fn op(&mut self, b: &mut Builder, op: &Op) -> Result<Value> {
        let old = b.old_operands.clone();
        let (value, sizes) = match op.kind {
            OpKind::Dim => {
                let size = self.sizes_of(old[0])?[b.queried_dimension(op)?];
                return Ok(b.index(size));
            }
            OpKind::UnsetEncoding => return self.unset_encoding(b, op, old[0]),
            OpKind::SetEncoding => self.set_encoding(b, op)?,
            OpKind::Empty => {
                let (ty, sizes) = (b.tensor(op.results[0])?.clone(), b.empty_sizes(op)?);
                (self.empty(b, &ty, &sizes)?, sizes)
            }
            OpKind::Fill => {
                let sizes = self.sizes_of(old[1])?;
                (self.fill(b, op, &sizes)?, sizes)
            }
            kind if kind != OpKind::Mmt4d && Contraction::of(op).is_ok() => {
                (self.matmul(b, op, &old)?, self.sizes_of(old[2])?)
            }
            _ => {
                return Err(Error::new(
                    "cannot take or give an encoded tensor when encodings are materialized",
                ));
            }
        };
        self.sizes.insert(op.results[0], sizes);
        Ok(value)
    }

    /// Room for a tensor of the encoded type `ty` and of `sizes`.
    fn empty(&self, b: &mut Builder, ty: &TensorType, sizes: &[Mixed]) -> Result<Value> {
        let Some(tiling) = self.tiling(ty)? else { return b.empty_of(ty.unencoded(), sizes) };
        let original = ty.encoding().and_then(|e| e.original_type.as_ref()).unwrap_or(ty);
        let known = |(original, &size): (&Option<usize>, _)| original.map_or(size, Mixed::from);
        let sizes: Vec<_> = original.shape.iter().zip(sizes).map(known).collect();
        let packed = b.packed_sizes(&sizes, &tiling)?;
        b.empty(&packed, ty.element)
    }

    /// `flat` in the layout of the encoded type `ty`.
    fn pack(&self, b: &mut Builder, flat: Value, ty: &TensorType) -> Result<Value> {
        let Some(tiling) = self.tiling(ty)? else { return Ok(b.cast(flat, ty.unencoded())) };
        let zero = b.zero(ty.element);
        let (flat, sizes) = without_padding(b, flat)?;
        let packed = self.empty(b, ty, &sizes)?;
        Ok(b.retile(OpKind::Pack, &[flat, packed, zero], &tiling))
    }

    fn set_encoding(&self, b: &mut Builder, op: &Op) -> Result<(Value, Vec<Mixed>)> {
        let ty = b.tensor(op.results[0])?.clone();
        Ok((self.pack(b, op.operands[0], &ty)?, b.sizes(op.operands[0])?))
    }

    fn unset_encoding(&self, b: &mut Builder, op: &Op, encoded: Value) -> Result<Value> {
        let (ty, sizes) = (b.tensor(op.results[0])?.clone(), self.sizes_of(encoded)?);
        let Some(tiling) = self.tiling(b.tensor(encoded)?)? else {
            return Ok(b.cast(op.operands[0], ty));
        };
        let flat = b.empty_of(ty, &sizes)?;
        Ok(b.retile(OpKind::Unpack, &[op.operands[0], flat], &tiling))
    }

    fn fill(&self, b: &mut Builder, op: &Op, sizes: &[Mixed]) -> Result<Value> {
        let (value, ty) = (op.operands[0], b.tensor(op.results[0])?.clone());
        if fold::may_fill_padding(b, value, op.results[0]) {
            return Ok(b.fill(value, op.operands[1]));
        }
        let empty = b.empty_of(ty.unencoded(), sizes)?;
        let flat = b.fill(value, empty);
        self.pack(b, flat, &ty)
    }

    fn matmul(&self, b: &mut Builder, op: &Op, encoded: &[Value]) -> Result<Value> {
        let contraction = Contraction::of(op)?;
        let choice = self.choice(b.tensor(encoded[2])?);
        for (operand, &value) in Operand::ALL.into_iter().zip(encoded) {
            let ty = b.tensor(value)?;
            let describes_op = ty.encoding().is_some_and(|encoding| {
                encoding.operand == operand
                    && (choice.is_none() || encoding.maps == Some(contraction.maps()))
            });
            ensure!(
                describes_op && self.choice(ty) == choice,
                "does not match the encoding of its {operand}"
            );
            self.sizes_of(value)?;
        }
        let mut operands = op.operands.clone();
        let Some(choice) = choice else {
            return Ok(b.linalg(Draft {
                attributes: op.attributes.clone(),
                ..Draft::new(op.kind, operands)
            }));
        };
        let are_floats = operands[..2].iter().all(|&input| b.element(input).is_float());
        ensure!(are_floats || !contraction.unsigned, "with `cast_unsigned` cannot become an mmt4d");
        if choice.transposed {
            operands.swap(0, 1);
        }
        Ok(b.linalg(Draft::new(OpKind::Mmt4d, operands)))
    }
}

/// What to pack in place of `flat`, and the sizes to make room for. Packing adds zeros by itself,
/// so it can do without a `tensor.pad` that puts some at the end.
fn without_padding(b: &mut Builder, flat: Value) -> Result<(Value, Vec<Mixed>)> {
    let pad = b.defined_by(flat, OpKind::Pad).map(|op| Pad::of(b, op)).transpose()?;
    let is_implied = |pad: &Pad| {
        b.is_zero(pad.padding) && pad.low.iter().all(|&low| b.as_static(low) == Some(0))
    };
    let Some(mut pad) = pad.filter(is_implied) else { return Ok((flat, b.sizes(flat)?)) };
    for high in &mut pad.high {
        // Padding to a bound on the tile size needs no room beyond the last tile.
        let apply = high.value().and_then(|value| b.defined_by(value, OpKind::Apply));
        let is_bound = |&value: &Value| b.defined_by(value, OpKind::UpperBoundTileSize).is_some();
        if apply.is_some_and(|apply| apply.operands.iter().any(is_bound)) {
            *high = Mixed::Static(0);
        }
    }
    Ok((pad.source, b.padded_sizes(&pad)?))
}
