//! Matrices of one shape, at even distances in one slice.

use std::fmt;

use tilewright_matmul::Strides;

use crate::{Element, Error, MatMut, MatRef, Operand, Result, view::Layout};

/// Several [`MatRef`]s or [`MatMut`]s of one shape, for a [`Matmul`](crate::Matmul) of each.
///
/// The result says how many products there are. An input of one matrix takes part in all of them.
/// A batch can be [repeated](Batch::batch) in turn, and then the same holds along each of the two axes.
///
/// ```
/// use tilewright::{MatMut, MatRef, Matmul};
///
/// let columns = MatRef::<f32>::row_major(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 2, 1)?.batch(3, 2)?;
/// let row = MatRef::row_major(&[10.0, 1.0], 1, 2)?;
/// let mut dots = [0.0; 3];
/// Matmul::new(row, columns).run(MatMut::row_major(&mut dots, 1, 1)?.batch(3, 1)?)?;
/// assert_eq!(dots, [12.0, 34.0, 56.0]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct Batch<M> {
    /// In a batch of none, this may reach past its slice.
    pub(crate) first: M,
    /// Along the outer axis, and along the inner one.
    pub(crate) counts: [usize; 2],
    pub(crate) strides: [usize; 2],
}

impl<M> From<M> for Batch<M> {
    fn from(first: M) -> Self {
        Self { first, counts: [1, 1], strides: [0, 0] }
    }
}

impl<'a, T: Element> MatRef<'a, T> {
    /// This matrix as the first of `count`, which start `stride` numbers apart in its slice.
    ///
    /// # Errors
    ///
    /// [`Error::BatchOutOfBounds`] if the slice is too short, and [`Error::NotContiguous`] if there is none.
    pub fn batch(self, count: usize, stride: usize) -> Result<Batch<Self>> {
        Batch { first: self, counts: [1, count], strides: [0, stride] }.within_bounds(1)
    }

    /// A batch in one step: `shape` and `strides` are of its matrices, their rows and their columns.
    /// It needs no first matrix, so a batch of none may have an empty slice.
    ///
    /// ```
    /// use tilewright::{MatMut, MatRef, Matmul};
    ///
    /// let none = MatRef::<f32>::strided_batch(&[], [0, 2, 2], [4, 2, 1])?;
    /// Matmul::new(none, none).run(MatMut::strided_batch(&mut [], [0, 2, 2], [4, 2, 1])?)?;
    /// # Ok::<(), tilewright::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::BatchOutOfBounds`] if `data` is too short.
    pub fn strided_batch(
        data: &'a [T],
        shape: [usize; 3],
        strides: [usize; 3],
    ) -> Result<Batch<Self>> {
        let ([count, shape @ ..], [stride, strides @ ..]) = (shape, strides);
        Self::of(data, Layout { shape, strides }).batch(count, stride)
    }
}

impl<'a, T: Element> MatMut<'a, T> {
    /// As [`MatRef::batch`]. A matmul refuses a batch whose matrices overlap.
    ///
    /// # Errors
    ///
    /// [`Error::BatchOutOfBounds`] if the slice is too short.
    pub fn batch(self, count: usize, stride: usize) -> Result<Batch<Self>> {
        let Batch { counts, strides, .. } = self.view().batch(count, stride)?;
        Ok(Batch { first: self, counts, strides })
    }

    /// As [`MatRef::strided_batch`].
    ///
    /// # Errors
    ///
    /// As there, and [`Error::Overlap`] as for [`strided`](Self::strided).
    pub fn strided_batch(
        data: &'a mut [T],
        shape: [usize; 3],
        strides: [usize; 3],
    ) -> Result<Batch<Self>> {
        let Batch { first, counts, strides } = MatRef::strided_batch(data, shape, strides)?;
        let layout = first.layout().check_disjoint()?;
        Ok(Batch { first: Self::of(data, layout), counts, strides })
    }
}

impl<T: Element> Batch<MatMut<'_, T>> {
    /// As for a batch of [`MatRef`]s.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn batch(self, count: usize, stride: usize) -> Result<Self> {
        let Batch { counts, strides, .. } = self.view().batch(count, stride)?;
        Ok(Self { counts, strides, ..self })
    }

    pub(crate) fn view(&self) -> Batch<MatRef<'_, T>> {
        Batch { first: self.first.view(), counts: self.counts, strides: self.strides }
    }
}

impl<T: Element> Batch<MatRef<'_, T>> {
    /// This batch as the first of `count`, which start `stride` numbers apart in its slice. So heads
    /// make a batch, and sequences a batch of those.
    ///
    /// # Errors
    ///
    /// [`Error::BatchOutOfBounds`] if the slice is too short, and [`Error::InvalidCombination`] if it
    /// has two axes already.
    pub fn batch(mut self, count: usize, stride: usize) -> Result<Self> {
        if self.counts[0] != 1 {
            return Err(Error::InvalidCombination("a batch has at most two axes"));
        }
        (self.counts[0], self.strides[0]) = (count, stride);
        self.within_bounds(0)
    }

    /// Checks it, and blames `axis`.
    #[inline]
    fn within_bounds(self, axis: usize) -> Result<Self> {
        let Self { first, counts, strides } = self;
        let len = first.slice().ok_or(Error::NotContiguous)?.len().saturating_mul(T::NUMBERS);
        let repeated = |extent, axis: usize| {
            Layout { shape: [counts[axis], extent], strides: [strides[axis], 1] }.extent()
        };
        match first.layout().extent().and_then(|it| repeated(it, 1)).and_then(|it| repeated(it, 0))
        {
            Some(extent) if extent <= len => Ok(self),
            _ => Err(Error::BatchOutOfBounds { count: counts[axis], stride: strides[axis], len }),
        }
    }

    /// Its strides as the `operand` of so many products, which need matrices of this shape. The first
    /// is along the outer axis.
    #[inline(always)]
    pub(crate) fn strides_as(
        &self,
        operand: Operand,
        counts: [usize; 2],
        shape: [usize; 2],
    ) -> Result<(usize, Strides)> {
        Error::check_shape(operand, shape, self.first.shape())?;
        let [row, column] = self.first.strides();
        let stride = |axis: usize| match self.counts[axis] {
            1 => Ok(0),
            found if found == counts[axis] => Ok(self.strides[axis]),
            found => Err(Error::WrongBatch { operand, expected: counts[axis], found }),
        };
        Ok((stride(0)?, Strides { batch: stride(1)?, row, column }))
    }
}

impl<M> fmt::Debug for Batch<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self { counts: [outer, count], strides: [apart, stride], .. }, f) =
            (self, &mut f.debug_struct("Batch"));
        f.field("count", count).field("stride", stride);
        if *outer != 1 {
            f.field("outer_count", outer).field("outer_stride", apart);
        }
        f.finish_non_exhaustive()
    }
}
