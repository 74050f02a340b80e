//! Strided copies between tensors of one element type: slices and padding.

use super::{Scalar, Tensor, walk};
use crate::error::{Result, ensure};

/// Where a box of elements lies in a tensor.
struct View {
    first: usize,
    strides: Vec<usize>,
}

impl View {
    fn whole(tensor: &Tensor) -> Self {
        Self { first: 0, strides: tensor.strides() }
    }

    /// `shape` elements of `tensor`, from `offsets` and `steps` apart.
    fn part(tensor: &Tensor, offsets: &[usize], steps: &[usize], shape: &[usize]) -> Result<Self> {
        let mut view = Self::whole(tensor);
        for (dimension, &size) in tensor.shape().iter().enumerate() {
            let (offset, count) = (offsets[dimension], shape[dimension]);
            let step = if count > 1 { steps[dimension] } else { 1 };
            let length =
                if count == 0 { 0 } else { (count - 1).saturating_mul(step).saturating_add(1) };
            ensure!(
                offset.saturating_add(length) <= size,
                "{length} elements from {offset} reach past dimension {dimension} of {:#}",
                tensor.ty()
            );
            view.first += offset * view.strides[dimension];
            view.strides[dimension] *= step;
        }
        Ok(view)
    }
}

impl Tensor {
    /// Takes elements of `source` from `offsets` on, `steps` apart.
    pub(crate) fn slice_from(
        &mut self,
        source: &Self,
        offsets: &[usize],
        steps: &[usize],
    ) -> Result<()> {
        let (shape, to) = (self.shape().to_vec(), View::whole(self));
        self.copy(&to, source, &View::part(source, offsets, steps, &shape)?, &shape);
        Ok(())
    }

    /// Puts `source` at `offsets`, with `padding` all around it.
    pub(crate) fn pad_from(
        &mut self,
        source: &Self,
        offsets: &[usize],
        padding: Scalar,
    ) -> Result<()> {
        self.fill(padding);
        self.insert_from(source, offsets, &vec![1; offsets.len()])
    }

    /// Puts the elements of `source` at `offsets` and on, `steps` apart.
    pub(crate) fn insert_from(
        &mut self,
        source: &Self,
        offsets: &[usize],
        steps: &[usize],
    ) -> Result<()> {
        let to = View::part(self, offsets, steps, source.shape())?;
        self.copy(&to, source, &View::whole(source), source.shape());
        Ok(())
    }

    fn copy(&mut self, to: &View, source: &Self, from: &View, shape: &[usize]) {
        let offsets =
            |dimension: usize, i| [i * to.strides[dimension], i * from.strides[dimension]];
        let rows_are_dense = [to, from].iter().all(|view| view.strides.last() == Some(&1));
        match (self.element().bytes(), shape.split_last()) {
            (Some(size), Some((&row @ 1.., outer))) if rows_are_dense => {
                walk(outer, offsets, |[i, j]| {
                    let bytes = &source.bytes()[(from.first + j) * size..][..row * size];
                    self.bytes_mut()[(to.first + i) * size..][..row * size].copy_from_slice(bytes);
                });
            }
            _ => walk(shape, offsets, |[i, j]| self.set(to.first + i, source.get(from.first + j))),
        }
    }
}
