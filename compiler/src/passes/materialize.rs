//! Gives encodings their layouts on a target: `set_encoding` becomes a pack, a contraction an mmt4d
//! and `unset_encoding` an unpack. Where the target has no tile, the encodings are just dropped.
//!
//! The padding of a packed LHS or RHS goes into the sums, so it always holds zeros. An op that has
//! no packed form, or would put something else there, works on unpacked tensors.

use std::collections::HashMap;

use tilewright_encoding::{Materialized, Tiles};
use tilewright_spec::Operand;

use super::backend::Backend;
use super::fold;
use super::tiles::{Choice, Layout};
use crate::data::{Contraction, Node, Role, Scalar, ScalarOp};
use crate::dialects::{Pad, Position, Slice, Structured};
use crate::error::{Result, ensure, error};
use crate::ir::{Binding, BlockId, Builder, Draft, Ir, Mixed, Op, OpKind, TensorType, Type, Value};

/// Replaces each `upper_bound_tile_size` with the sizes of the tile itself. A pack pads by itself,
/// so 1 will do for a tile that is not known yet.
pub(super) fn upper_bounds(
    ir: &mut Ir,
    body: BlockId,
    backend: &Backend,
    tiles: Tiles,
) -> Result<()> {
    let pass = Materializer { backend, tiles, sizes: HashMap::new() };
    ir.rewrite(body, |b, op| {
        let Some(ty) = op.subject().ok().filter(|_| op.kind == OpKind::UpperBoundTileSize) else {
            return Ok(None);
        };
        let layout = pass.layout(ty).map_err(|error| op.blame(error))?;
        let tile = |i| layout.as_ref().and_then(|it| it.tiling.tile(i, it.tiles.as_ref()?));
        Ok(Some((0..ty.rank()).map(|i| b.index(tile(i).unwrap_or(1))).collect()))
    })?;
    fold::run(ir, body, &[])
}

pub(super) fn run(ir: &mut Ir, body: BlockId, backend: &Backend, tiles: Tiles) -> Result<()> {
    let mut pass = Materializer { backend, tiles, sizes: HashMap::new() };
    ir.rewrite(body, |b, op| {
        let mut values = b.old_operands.iter().chain(&op.results);
        if !values.any(|&value| b.ty(value).encoding().is_some()) {
            return Ok(None);
        }
        pass.op(b, op).map(Some).map_err(|error| op.blame(error))
    })?;
    fold::run(ir, body, &[fold::DIM, fold::SLICE_OF_UNPACK])
}

/// Resolves the padding, materializes, and simplifies what is left of both.
pub(super) fn wholly(ir: &mut Ir, body: BlockId, backend: &Backend, tiles: Tiles) -> Result<()> {
    upper_bounds(ir, body, backend, tiles)?;
    run(ir, body, backend, tiles)?;
    fold::run(ir, body, fold::CANONICAL)
}

struct Materializer<'a> {
    backend: &'a Backend,
    tiles: Tiles,
    /// The sizes of each encoded value so far. Its packed form knows them only to a whole tile.
    sizes: HashMap<Value, Vec<Mixed>>,
}

impl Materializer<'_> {
    fn choice(&self, ty: &TensorType) -> Option<Choice> {
        Choice::of(ty.encoding()?, self.backend, self.tiles)
    }

    fn layout(&self, ty: &TensorType) -> Result<Option<Layout>> {
        let chosen = self.choice(ty).zip(ty.encoding());
        chosen.map(|(choice, encoding)| choice.layout(ty, encoding)).transpose()
    }

    /// The values that replace the results of `op`, which takes or gives an encoded value.
    fn op(&mut self, b: &mut Builder, op: &Op) -> Result<Vec<Value>> {
        let old = b.old_operands.clone();
        let is_known =
            |&value: &Value| b.ty(value).encoding().is_none() || self.sizes.contains_key(&value);
        ensure!(old.iter().all(is_known), "needs a tensor that was encoded in this function");
        let is_last = matches!(op.kind.definition().position, Position::EndOf(_));
        ensure!(!is_last, "cannot give an encoded tensor when encodings are materialized");
        let (value, sizes) = match op.kind {
            OpKind::Dim => return Ok(vec![b.index(self.sizes[&old[0]][b.queried_dimension(op)?])]),
            OpKind::UnsetEncoding => {
                let ty = b.tensor(op.results[0])?.clone();
                return Ok(vec![self.unpack(b, old[0], op.operands[0], ty)?]);
            }
            OpKind::SetEncoding => {
                (self.pack(b, op.operands[0], op.results[0])?, b.sizes(op.operands[0])?)
            }
            OpKind::Empty => {
                let (ty, sizes) = (b.tensor(op.results[0])?.clone(), b.empty_sizes(op)?);
                let (ty, room) = self.room(b, &ty, &sizes)?;
                (b.empty_of(ty, &room)?, sizes)
            }
            OpKind::Subspan => self.subspan(b, op)?,
            OpKind::Load | OpKind::Store => return self.transfer(b, op, &old),
            _ => match self.on_packed(b, op, &old)? {
                Some(value) => (value, self.sizes[&old[old.len() - 1]].clone()),
                None => return self.on_unpacked(b, op, &old),
            },
        };
        self.sizes.insert(op.results[0], sizes);
        Ok(vec![value])
    }

    /// The type and the sizes of what holds a tensor of the encoded type `ty` and of `sizes`.
    fn room(
        &self,
        b: &mut Builder,
        ty: &TensorType,
        sizes: &[Mixed],
    ) -> Result<(TensorType, Vec<Mixed>)> {
        let Some(layout) = self.layout(ty)? else { return Ok((ty.unencoded(), sizes.to_vec())) };
        let original = ty.encoding().and_then(|e| e.original_type.as_ref()).unwrap_or(ty);
        let known = |(original, &size): (&Option<usize>, _)| original.map_or(size, Mixed::from);
        let sizes: Vec<_> = original.shape.iter().zip(sizes).map(known).collect();
        let tiles = layout.tiles(b, ty);
        let packed = b.packed_sizes(&sizes, &layout.tiling, &tiles)?;
        Ok((TensorType::sized(&packed, ty.element), packed))
    }

    /// `flat` in the layout of `encoded`.
    fn pack(&self, b: &mut Builder, flat: Value, encoded: Value) -> Result<Value> {
        let ty = b.tensor(encoded)?.clone();
        let Some(layout) = self.layout(&ty)? else { return Ok(b.cast(flat, ty.unencoded())) };
        let zero = b.zero(ty.element);
        let (flat, sizes) = without_padding(b, flat)?;
        let (packed_type, room) = self.room(b, &ty, &sizes)?;
        let packed = b.empty_of(packed_type, &room)?;
        Ok(b.retile(OpKind::Pack, &[flat, packed, zero], &layout.tiling, &room[ty.rank()..]))
    }

    /// The contents of `encoded`, which has become `packed`, as a value of type `ty`.
    fn unpack(
        &self,
        b: &mut Builder,
        encoded: Value,
        packed: Value,
        ty: TensorType,
    ) -> Result<Value> {
        let from = b.tensor(encoded)?.clone();
        let Some(layout) = self.layout(&from)? else { return Ok(b.cast(packed, ty)) };
        let (tiles, flat) = (layout.tiles(b, &from), b.empty_of(ty, &self.sizes[&encoded])?);
        Ok(b.retile(OpKind::Unpack, &[packed, flat], &layout.tiling, &tiles))
    }

    fn subspan(&self, b: &mut Builder, op: &Op) -> Result<(Value, Vec<Mixed>)> {
        let (binding, (offset, dims)) = (b.binding(op.results[0])?.clone(), op.offset_and_dims());
        let sizes = binding.tensor.with_dims(dims)?;
        let (tensor, room) = self.room(b, &binding.tensor, &sizes)?;
        let operands = offset.iter().copied().chain(room.iter().filter_map(|size| size.value()));
        let ty = Type::Binding(Binding { tensor, ..binding });
        Ok((b.add(op.draft(operands).returning(ty)), sizes))
    }

    fn transfer(&mut self, b: &mut Builder, op: &Op, old: &[Value]) -> Result<Vec<Value>> {
        let (slice, count) =
            (Slice::of(&Op { operands: old.to_vec(), ..op.clone() }), 2 - op.results.len());
        let (bound, moved) =
            (b.binding(slice.whole)?.tensor.clone(), b.tensor(slice.part)?.clone());
        let layout = self.layout(&bound)?;
        ensure!(layout == self.layout(&moved)?, "cannot change the layout of a tensor");
        let (mut draft, mut ty) = (op.draft(op.operands.clone()), moved.unencoded());
        let sizes = self.sizes.get(&slice.whole).cloned().unwrap_or_default();
        if layout.is_some() {
            let is_whole = slice.is_prefix(b)
                && slice.sizes.iter().zip(&sizes).all(|(&x, &y)| b.is_same_size(x, y));
            ensure!(is_whole, "cannot move only a part of a tensor that is packed");
            let room;
            (ty, room) = self.room(b, &bound, &sizes)?;
            draft = op.draft(op.operands[..count].to_vec()).prefix(&room);
            draft.operands.extend(room.iter().filter_map(|size| size.value()));
        }
        let Some(&result) = op.results.first() else { return Ok(b.add_all(draft)) };
        let loaded = b.add(draft.returning(ty));
        self.sizes.insert(result, if layout.is_some() { sizes } else { b.sizes(loaded)? });
        Ok(vec![loaded])
    }

    /// The result of `op` where it can work on packed tensors, and has only its `outs` to fill.
    fn on_packed(&self, b: &mut Builder, op: &Op, old: &[Value]) -> Result<Option<Value>> {
        let ([result], [.., out]) = (&op.results[..], old) else { return Ok(None) };
        let (Ok(ty), Ok(packed)) = (b.tensor(*result), b.tensor(op.operands[old.len() - 1])) else {
            return Ok(None);
        };
        let (Some(choice), rank) = (self.choice(ty), packed.rank()) else { return Ok(None) };
        let as_written = Op { operands: old.to_vec(), ..op.clone() };
        if let Some(sum) = Contraction::of(b, &as_written) {
            self.check_encodings(b, &sum, &choice, old)?;
            return mmt4d(b, &sum, &op.operands, &choice.matmul).map(Some);
        }
        Ok(match op.kind {
            OpKind::Fill if fold::may_fill_padding(b, old[0], *out) => {
                Some(b.fill(op.operands[0], op.operands[1]))
            }
            OpKind::Generic if self.ignores_layout(b, &as_written)? => {
                let loops = vec![Vec::from_iter(0..rank); old.len()];
                Some(b.linalg(op.draft(op.operands.clone()).with_loops(&loops)))
            }
            _ => None,
        })
    }

    fn check_encodings(
        &self,
        ir: &Ir,
        sum: &Contraction,
        choice: &Choice,
        operands: &[Value],
    ) -> Result<()> {
        let roles = sum.encodable();
        for (operand, &value) in Operand::ALL.into_iter().zip(operands) {
            let ty = ir.tensor(value)?;
            let describes_op = ty.encoding().is_some_and(|encoding| encoding.operand == operand)
                && roles.as_ref().map(|roles| &roles[operand as usize]) == Some(&ty.roles()?);
            let agrees = self.choice(ty).is_some_and(|own| own.agrees(choice));
            ensure!(describes_op && agrees, "does not match the encoding of its {operand}");
        }
        Ok(())
    }

    /// Whether `op` is elementwise on tensors of one layout, and leaves their padding harmless.
    fn ignores_layout(&self, ir: &Ir, op: &Op) -> Result<bool> {
        let Some(Structured { nest, .. }) = Structured::of(ir, op) else { return Ok(false) };
        let out = ir.tensor(op.results[0])?;
        let role = |ty: &TensorType| ty.encoding().map(|encoding| encoding.operand);
        for (i, &operand) in op.operands.iter().enumerate() {
            let Ok(ty) = ir.tensor(operand) else { return Ok(false) };
            if !nest.is_identity(i)
                || role(ty) != role(out)
                || self.layout(ty)? != self.layout(out)?
            {
                return Ok(false);
            }
        }
        let is_local = |(node, _): &(Node, _)| {
            !matches!(node, Node::Index(_) | Node::Extract { .. } | Node::Check(..))
        };
        let zero = |i: usize| Scalar::zero(ir.element(op.operands[i]));
        let is_result = role(out) == Some(Operand::Result);
        Ok(nest.body.nodes.iter().all(is_local)
            && (is_result || nest.body.evaluate(&[], zero, &[])?[nest.body.results[0]].bits() == 0))
    }

    /// The results of `op` as it is, between an unpack of each operand and a pack of each result.
    fn on_unpacked(&mut self, b: &mut Builder, op: &Op, old: &[Value]) -> Result<Vec<Value>> {
        let plain = |b: &Builder, value| b.tensor(value).map(TensorType::unencoded);
        let mut operands = op.operands.clone();
        for (operand, &old) in operands.iter_mut().zip(old) {
            if b.ty(old).encoding().is_some() {
                *operand = self.unpack(b, old, *operand, plain(b, old)?)?;
            }
        }
        let mut draft = op.draft(operands);
        for &result in &op.results {
            let flat = b.ty(result).encoding().map(|_| plain(b, result)).transpose()?;
            draft.types.push(flat.map_or(b.ty(result).clone(), Type::from));
        }
        let mut results = b.add_all(draft);
        for (result, &old) in results.iter_mut().zip(&op.results) {
            if b.ty(old).encoding().is_some() {
                self.sizes.insert(old, b.sizes(*result)?);
                *result = self.pack(b, *result, old)?;
            }
        }
        Ok(results)
    }
}

/// `sum` on its packed operands. A vector gets tiles of one row.
fn mmt4d(
    b: &mut Builder,
    sum: &Contraction,
    packed: &[Value],
    choice: &Materialized,
) -> Result<Value> {
    let roles = sum.roles().ok_or_else(|| error!("is not a matmul"))?;
    let [batch, rows, columns, _] = choice.order().map(|role| roles.contains(&role));
    let (m, n) = (roles.contains(&Role::M), roles.contains(&Role::N));
    // Which packed dimensions are missing from an operand that has these two of its matrix.
    let units = |first: bool, second: bool| {
        let matrix = [!first, !second, !first, !second];
        Vec::from_iter(batch.then_some(false).into_iter().chain(matrix))
    };
    let mut operands = Vec::new();
    for (i, units) in [units(m, true), units(n, true)].into_iter().enumerate() {
        let (from, to) = (b.element(packed[i]), b.element(packed[2]));
        let widen = if to.is_float() { ScalarOp::UIToFP } else { ScalarOp::ExtUI };
        // An mmt4d would widen a signless input as signed.
        let must_widen = sum.unsigned[i] && !from.is_unsigned() && widen.accepts(&[from], to);
        let input = if must_widen { b.convert(widen, packed[i], to)? } else { packed[i] };
        operands.push(b.add_units(input, &units)?);
    }
    if choice.is_transposed() {
        operands.swap(0, 1);
    }
    operands.push(b.add_units(packed[2], &units(rows, columns))?);
    let kind = if batch { OpKind::BatchMmt4d } else { OpKind::Mmt4d };
    let product = b.linalg(Draft::new(kind, operands));
    b.drop_units(product, &units(rows, columns))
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
