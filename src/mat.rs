//! A matrix that owns its memory.

use std::fmt;

use crate::{Batch, Element, Error, MatMut, MatRef, Result, buffer::Buffer, view::Layout};

/// An owned row-major matrix, with no gap between rows, aligned to 64 bytes.
///
/// ```
/// let matrix = tilewright::Mat::from_fn(2, 3, |row, col| (10 * row + col) as i16)?;
/// assert_eq!(matrix.as_slice(), [0, 1, 2, 10, 11, 12]);
/// assert_eq!(matrix.view().get(1, 2), Some(12));
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone)]
pub struct Mat<T> {
    buffer: Buffer<T>,
    layout: Layout,
}

impl<T: Element> Mat<T> {
    /// A matrix of zeros.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn zeros(rows: usize, cols: usize) -> Result<Self> {
        let buffer = Buffer::zeros(rows, cols).ok_or(Error::TooLarge { shape: [rows, cols] })?;
        Ok(Self { buffer, layout: Layout::row_major(rows, cols) })
    }

    /// The matrix that has `number(row, col)` at each place. For a 4-bit type, start from
    /// [`zeros`](Self::zeros) and write pairs.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn from_fn(
        rows: usize,
        cols: usize,
        mut number: impl FnMut(usize, usize) -> T,
    ) -> Result<Self>
    where
        T: Element<Value = T>,
    {
        let mut matrix = Self::zeros(rows, cols)?;
        for (index, place) in matrix.as_mut_slice().iter_mut().enumerate() {
            *place = number(index / cols, index % cols);
        }
        Ok(matrix)
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.layout.shape
    }

    /// The matrix, for reading.
    pub fn view(&self) -> MatRef<'_, T> {
        MatRef::of(self.as_slice(), self.layout)
    }

    /// The matrix, for writing.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut::of(self.buffer.as_mut_slice(), self.layout)
    }

    /// The rows, one after another.
    pub fn as_slice(&self) -> &[T] {
        self.buffer.as_slice()
    }

    /// The rows, one after another.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        self.buffer.as_mut_slice()
    }
}

impl<'a, T: Element> From<&'a Mat<T>> for Batch<MatRef<'a, T>> {
    fn from(matrix: &'a Mat<T>) -> Self {
        matrix.view().into()
    }
}

impl<'a, T: Element> From<&'a mut Mat<T>> for Batch<MatMut<'a, T>> {
    fn from(matrix: &'a mut Mat<T>) -> Self {
        matrix.view_mut().into()
    }
}

impl<T: Element> fmt::Debug for Mat<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::U4x2;

    #[test]
    fn a_matrix_and_its_clone_start_on_a_cache_line() {
        let matrix = Mat::<U4x2>::zeros(3, 3).unwrap();
        for matrix in [matrix.clone(), matrix] {
            assert_eq!(matrix.as_slice(), [U4x2(0); 5]);
            assert_eq!(matrix.as_slice().as_ptr().addr() % 64, 0);
        }
    }

    #[test]
    fn a_size_that_no_memory_holds_is_an_error() {
        for shape @ [rows, cols] in [[usize::MAX, 2], [usize::MAX, 1], [usize::MAX / 9, 1]] {
            assert_eq!(Mat::<f32>::zeros(rows, cols).unwrap_err(), Error::TooLarge { shape });
        }
    }
}
