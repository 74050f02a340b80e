//! What each op becomes. Most of those that only move elements become views, and cost nothing.

use super::Builder;
use crate::analysis::{groups, summary};
use crate::data::{Contraction, ElementType, Scalar, Tiling};
use crate::dialects::{Call, Mmt4d, Pad, Planned, Reshape, Slice, Structured};
use crate::error::{Result, error};
use crate::ir::{BlockId, Op, OpKind, Value};
use crate::program::{Arithmetic, Origin, Relation, Size, Sizes, View, Work};

/// A part of a tensor: its offsets, its sizes and its strides, and which of those dimensions it keeps.
#[derive(Clone)]
pub(super) struct Part([Vec<Size>; 3], Vec<usize>);

impl Part {
    pub fn of(&self, sizes: &mut Sizes, whole: &View) -> View {
        whole.part(sizes, &self.0).permuted(&self.1)
    }
}

impl Builder<'_> {
    /// Reads the ops of a block, and gives the operands of its terminator.
    pub(super) fn block(&mut self, block: BlockId) -> Result<Vec<Value>> {
        let ir = self.ir;
        let Some((&last, ops)) = ir[block].ops.split_last() else { return Ok(Vec::new()) };
        for group in groups(ir, block) {
            let joined = group.iter().rev().skip(1).flat_map(|&id| &ir[id].results);
            self.values.joined.extend(joined);
        }
        for &id in ops {
            let op = &ir[id];
            let body = op.regions.first().filter(|_| op.kind == OpKind::Workgroups);
            let summary = summary(ir, body.map_or(&[id][..], |&body| &ir[body].ops));
            self.summary = summary.unwrap_or_else(|| "copy".into());
            self.origin = Origin { op: op.kind.name(), span: op.span };
            self.op(op).map_err(|error| op.blame(error))?;
        }
        self.summary = "copy".into();
        self.origin = Origin { op: ir[last].kind.name(), span: ir[last].span };
        Ok(ir[last].operands.clone())
    }

    fn op(&mut self, op: &Op) -> Result<()> {
        self.require_equal_sizes(op)?;
        if let Some(sizes) = self.integers(op)? {
            self.values.sizes.extend(op.results.iter().copied().zip(sizes));
            return Ok(());
        }
        let first_new = self.buffers.len();
        for (&result, view) in op.results.iter().zip(self.tensors(op)?) {
            if let Ok(ty) = self.ir.tensor(result) {
                let declared = ty.shape.iter().zip(&view.shape);
                let shape: Vec<_> =
                    declared.map(|(fixed, &size)| fixed.map_or(size, Size::from)).collect();
                self.require_shape(&view.shape, &shape)?;
            }
            let is_reused = op.operands.iter().any(|operand| {
                self.values.disposable.contains(operand)
                    && self.values.views[operand].buffer == view.buffer
            });
            let is_own = (view.buffer.0 >= first_new || is_reused)
                && self.buffers[view.buffer.0].literal.is_none()
                && op.results.len() == 1;
            if is_own && self.values.uses.get(&result) == Some(&1) && self.is_whole(&view) {
                self.values.disposable.insert(result);
            }
            self.values.views.insert(result, view);
        }
        Ok(())
    }

    pub(super) fn shape(&self, tensor: Value) -> &[Size] {
        &self.values.views[&tensor].shape
    }

    /// A tensor, or a scalar as a tensor of rank 0.
    pub(super) fn view(&mut self, value: Value) -> Result<View> {
        if let Some(constant) = self.ir.as_constant(value) {
            return self.splat(constant, &[]);
        }
        if let Some(&size) = self.values.sizes.get(&value) {
            if let Size::Fixed(bits) = size {
                return self.splat(Scalar::from_bits(self.ir.element(value), bits as u64), &[]);
            }
            let out = self.allocate(ElementType::Index, &[]);
            self.dispatch(Work::Store(size), Vec::new(), vec![out.clone()], Vec::new());
            return Ok(self.converted(&out, self.ir.element(value)));
        }
        let unknown = || error!("has an operand that cannot be compiled");
        self.values.views.get(&value).cloned().ok_or_else(unknown)
    }

    /// The results of an op that gives data.
    fn tensors(&mut self, op: &Op) -> Result<Vec<View>> {
        let ir = self.ir;
        let view = match op.kind {
            OpKind::Constant => match ir.as_dense(op.results[0]) {
                Some(dense) if let Some(value) = dense.splat() => self
                    .splat(value, &dense.shape().into_iter().map(Size::from).collect::<Vec<_>>())?,
                Some(dense) => self.literal(dense.tensor()?),
                None => return Ok(Vec::new()),
            },
            OpKind::Cast | OpKind::SetEncoding | OpKind::UnsetEncoding => {
                self.view(op.operands[0])?
            }
            OpKind::Empty => {
                let shape = self.list(&ir.empty_sizes(op)?, 0)?;
                self.zeros(ir.element(op.results[0]), &shape)?
            }
            OpKind::Fill => {
                let shape = self.shape(op.operands[1]).to_vec();
                self.filled(op.operands[0], ir.element(op.results[0]), &shape)?
            }
            OpKind::ExtractSlice => {
                let whole = self.view(op.operands[0])?;
                self.part_of(&whole, op)?.of(self.sizes(), &whole)
            }
            OpKind::InsertSlice => {
                let (inserted, whole) =
                    (self.view(op.operands[0])?, self.writable(op.operands[1])?);
                let target = self.part_of(&whole, op)?.of(self.sizes(), &whole);
                self.copy_into(&inserted, target);
                whole
            }
            OpKind::Pad => {
                let pad = Pad::of(ir, op)?;
                let (source, low, high) =
                    (self.view(pad.source)?, self.list(&pad.low, 0)?, self.list(&pad.high, 0)?);
                let size = |i: usize| {
                    let sum = self.sizes().add(source.shape[i], low[i]);
                    self.sizes().add(sum, high[i])
                };
                let shape: Vec<_> = (0..low.len()).map(size).collect();
                let padding = self.filled(pad.padding, source.element, &shape)?;
                self.surround(&source, low, &padding)
            }
            OpKind::ExpandShape | OpKind::CollapseShape => self.reshape(&Reshape::of(op))?,
            OpKind::Extract => self.scalar(op, None)?,
            OpKind::Scalar(it) if ir.tensor(op.results[0]).is_err() => self.scalar(op, Some(it))?,
            OpKind::Pack => self.pack(op, &Tiling::of(ir, op)?, op.padding_value())?,
            OpKind::Unpack => self.unpack(op, &Tiling::of(ir, op)?)?,
            OpKind::Ukernel => {
                let view = match Call::of(ir, op)? {
                    Call::Pack(tiling, padding) => self.pack(op, &tiling, Some(padding))?,
                    Call::Unpack(tiling) => self.unpack(op, &tiling)?,
                    Call::Mmt4d(call) => self.mmt4d(call, [0, 1, 2].map(|i| op.operands[i]))?,
                };
                return Ok(vec![view, self.zeros(ElementType::I32, &[])?]);
            }
            OpKind::Planned => self.matmul(Planned::of(ir, op)?)?,
            OpKind::Workgroups => return self.workgroups(op),
            OpKind::Load | OpKind::Store | OpKind::TieShape => return self.transfer(op),
            _ if let Some((call, tensors)) = Mmt4d::of(ir, op) => self.mmt4d(call, tensors)?,
            _ if let Some(contraction) = Contraction::of(ir, op) => {
                let [lhs, rhs, start] = [0, 1, 2].map(|i| self.view(op.operands[i]));
                self.contract(&contraction, [lhs?, rhs?], start?)
            }
            _ if let Some(nest) = Structured::of(ir, op) => return self.structured(op, &nest),
            _ => return Err(error!("cannot be compiled")),
        };
        Ok(vec![view])
    }

    /// A tensor that is the scalar `value` everywhere, converted to `element`.
    pub(super) fn filled(
        &mut self,
        value: Value,
        element: ElementType,
        shape: &[Size],
    ) -> Result<View> {
        if let Some(constant) = self.ir.as_constant(value) {
            return self.splat(constant.cast(element), shape);
        }
        let scalar = self.view(value)?;
        Ok(self.converted(&scalar, element).spread(self.sizes(), &[], shape))
    }

    /// The part that a slice, a load or a store moves, which must lie within `whole`.
    pub(super) fn part_of(&mut self, whole: &View, op: &Op) -> Result<Part> {
        let slice @ Slice { offsets, sizes, strides, .. } = &Slice::of(op);
        let (kept, least_stride) = (slice.kept(self.ir), (op.results != [slice.part]).into());
        let rank = whole.shape.len();
        if sizes.is_empty() {
            let [zeros, ones] = [Size::ZERO, Size::ONE].map(|it| vec![it; rank]);
            return Ok(Part([zeros, whole.shape.clone(), ones], kept));
        }
        let part =
            [self.list(offsets, 0)?, self.list(sizes, 0)?, self.list(strides, least_stride)?];
        for (i, &available) in whole.shape.iter().enumerate() {
            let ([offset, size, stride], sizes) =
                (part.each_ref().map(|list| list[i]), self.sizes());
            let mut length = size;
            if stride != Size::ONE {
                // The first element, if there is one, and a stride for each of the others.
                let first = sizes.binary(Arithmetic::Min, size, Size::ONE);
                let others = sizes.binary(Arithmetic::Sub, size, first);
                let steps = sizes.mul(others, stride);
                length = sizes.add(first, steps);
            }
            let end = sizes.add(offset, length);
            self.require(Relation::Within, end, available)?;
        }
        Ok(Part(part, kept))
    }

    /// A copy of `background`, with `inner` at `offsets`.
    pub(super) fn surround(&mut self, inner: &View, offsets: Vec<Size>, background: &View) -> View {
        if inner.shape == background.shape {
            return inner.clone();
        }
        let (whole, steps) = (self.copy(background), vec![Size::ONE; offsets.len()]);
        let target = whole.part(self.sizes(), &[offsets, inner.shape.clone(), steps]);
        self.copy_into(inner, target);
        whole
    }

    fn reshape(&mut self, reshape: &Reshape) -> Result<View> {
        let source = self.view(reshape.source)?;
        let Some(sizes) = &reshape.expanded else {
            return Ok(self.collapse(&source, &reshape.groups));
        };
        let shape = self.list(sizes, 0)?;
        let products = self.sizes().products(&shape, &reshape.groups);
        self.require_shape(&source.shape, &products)?;
        Ok(source.expanded(self.sizes(), &reshape.groups, &shape))
    }

    /// `view` with each group of dimensions as one. It is copied only if that takes other strides.
    pub(super) fn collapse(&mut self, view: &View, groups: &[std::ops::Range<usize>]) -> View {
        view.collapsed(self.sizes(), groups).unwrap_or_else(|| {
            let (copy, shape) = (self.copy(view), self.sizes().products(&view.shape, groups));
            View { strides: self.sizes().dense_strides(&shape), shape, ..copy }
        })
    }
}
