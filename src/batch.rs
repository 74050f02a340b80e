//! Matrices of one shape, at even distances in one slice.

use std::fmt;

use tilewright_matmul::Strides;

use crate::{Element, Error, MatMut, MatRef, Operand, Result, view::Layout};

/// Several [`MatRef`]s or [`MatMut`]s of one shape, for a [`Matmul`](crate::Matmul) of each.
///
/// The result says how many products there are. An input of one matrix takes part in all of them.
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
    pub(crate) count: usize,
    pub(crate) stride: usize,
}

impl<M> From<M> for Batch<M> {
    fn from(first: M) -> Self {
        Self { first, count: 1, stride: 0 }
    }
}

impl<'a, T: Element> MatRef<'a, T> {
    /// This matrix as the first of `count`, which start `stride` numbers apart in its slice.
    ///
    /// # Errors
    ///
    /// [`Error::BatchOutOfBounds`] if the slice is too short.
    pub fn batch(self, count: usize, stride: usize) -> Result<Batch<Self>> {
        let len = self.data.len().saturating_mul(T::NUMBERS);
        let whole = |extent| Layout { shape: [count, extent], strides: [stride, 1] };
        match self.layout.extent().and_then(|extent| whole(extent).extent()) {
            Some(extent) if extent <= len => Ok(Batch { first: self, count, stride }),
            _ => Err(Error::BatchOutOfBounds { count, stride, len }),
        }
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
        Self { data, layout: Layout { shape, strides } }.batch(count, stride)
    }
}

impl<'a, T: Element> MatMut<'a, T> {
    /// As [`MatRef::batch`]. A matmul refuses a batch whose matrices overlap.
    ///
    /// # Errors
    ///
    /// [`Error::BatchOutOfBounds`] if the slice is too short.
    pub fn batch(self, count: usize, stride: usize) -> Result<Batch<Self>> {
        self.view().batch(count, stride)?;
        Ok(Batch { first: self, count, stride })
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
        let Batch { first, count, stride } = MatRef::strided_batch(data, shape, strides)?;
        let layout = first.layout.check_disjoint()?;
        Ok(Batch { first: Self { data, layout }, count, stride })
    }
}

impl<T: Element> Batch<MatMut<'_, T>> {
    pub(crate) fn view(&self) -> Batch<MatRef<'_, T>> {
        Batch { first: self.first.view(), count: self.count, stride: self.stride }
    }
}

impl<T: Element> Batch<MatRef<'_, T>> {
    /// Its strides as the `operand` of `count` products, which need matrices of this shape.
    pub(crate) fn strides_as(
        &self,
        operand: Operand,
        count: usize,
        shape: [usize; 2],
    ) -> Result<Strides> {
        Error::check_shape(operand, shape, self.first.shape())?;
        let [row, column] = self.first.strides();
        match self.count {
            1 => Ok(Strides { batch: 0, row, column }),
            found if found == count => Ok(Strides { batch: self.stride, row, column }),
            found => Err(Error::WrongBatch { operand, expected: count, found }),
        }
    }
}

impl<M> fmt::Debug for Batch<M> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { count, stride, .. } = self;
        f.debug_struct("Batch")
            .field("count", count)
            .field("stride", stride)
            .finish_non_exhaustive()
    }
}
