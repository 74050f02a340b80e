//! Tensors as strided views of buffers, so that a transpose, a slice or a broadcast copies nothing.

use std::ops::Range;

use super::{BufferId, Size, Sizes};
use crate::data::ElementType;

/// Where a tensor's elements are. The offset and the strides count elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct View {
    pub buffer: BufferId,
    pub element: ElementType,
    pub offset: Size,
    pub shape: Vec<Size>,
    pub strides: Vec<Size>,
}

impl View {
    /// The view whose dimension `i` is `order[i]` of this one, or a new one of size 1 for `None`.
    pub fn arranged(&self, order: impl IntoIterator<Item = Option<usize>>) -> Self {
        let axis = |i: Option<usize>| {
            i.map_or((Size::ONE, Size::ZERO), |i| (self.shape[i], self.strides[i]))
        };
        let (shape, strides) = order.into_iter().map(axis).unzip();
        Self { shape, strides, ..*self }
    }

    /// The view whose dimension `i` is `order[i]` of this one.
    pub fn permuted(&self, order: &[usize]) -> Self {
        self.arranged(order.iter().copied().map(Some))
    }

    /// The same elements with dimensions of size 1 in front, to make `rank` in all.
    pub fn with_rank(&self, rank: usize) -> Self {
        let missing = rank - self.shape.len();
        self.arranged((0..rank).map(|i| i.checked_sub(missing)))
    }

    /// The view over loops of the sizes `shape`, where dimension `i` follows the loop `loops[i]`.
    /// It repeats along the other loops.
    pub fn spread(&self, sizes: &mut Sizes, loops: &[usize], shape: &[Size]) -> Self {
        let mut strides = vec![Size::ZERO; shape.len()];
        for (&index, &stride) in loops.iter().zip(&self.strides) {
            strides[index] = sizes.add(strides[index], stride);
        }
        Self { shape: shape.to_vec(), strides, ..*self }
    }

    /// `shape` elements from `offsets` on, `steps` apart.
    pub fn part(&self, sizes: &mut Sizes, [offsets, shape, steps]: &[Vec<Size>; 3]) -> Self {
        let mut part = Self { shape: shape.to_vec(), ..self.clone() };
        for (i, stride) in part.strides.iter_mut().enumerate() {
            let skipped = sizes.mul(offsets[i], *stride);
            part.offset = sizes.add(part.offset, skipped);
            *stride = sizes.mul(*stride, steps[i]);
        }
        part
    }

    /// Whether the dimensions from `first` on are known to be row-major, with no gaps.
    pub fn is_dense_from(&self, sizes: &mut Sizes, first: usize) -> bool {
        let dense = sizes.dense_strides(&self.shape);
        (first..dense.len()).all(|i| self.shape[i] == Size::ONE || self.strides[i] == dense[i])
    }

    /// Each dimension cut into one of the `groups` of the dimensions of `shape`.
    pub fn expanded(&self, sizes: &mut Sizes, groups: &[Range<usize>], shape: &[Size]) -> Self {
        let mut strides = vec![Size::ZERO; shape.len()];
        for (group, &stride) in groups.iter().zip(&self.strides) {
            for (i, dense) in group.clone().zip(sizes.dense_strides(&shape[group.clone()])) {
                strides[i] = sizes.mul(dense, stride);
            }
        }
        Self { shape: shape.to_vec(), strides, ..*self }
    }

    /// Each group of dimensions as one, if it is known to have even steps.
    pub fn collapsed(&self, sizes: &mut Sizes, groups: &[Range<usize>]) -> Option<Self> {
        let axis = |group: &Range<usize>| {
            let mut walked = group.clone().rev().filter(|&i| self.shape[i] != Size::ONE).peekable();
            let stride = walked.peek().map_or(Size::ZERO, |&i| self.strides[i]);
            let mut next = stride;
            for i in walked {
                (self.strides[i] == next).then_some(())?;
                next = sizes.mul(next, self.shape[i]);
            }
            Some((sizes.product(&self.shape[group.clone()]), stride))
        };
        let (shape, strides) = groups.iter().map(axis).collect::<Option<_>>()?;
        Some(Self { shape, strides, ..*self })
    }

    /// Every size that the view depends on.
    pub fn sizes(&self) -> impl Iterator<Item = Size> {
        self.shape.iter().chain(&self.strides).chain([&self.offset]).copied()
    }
}
