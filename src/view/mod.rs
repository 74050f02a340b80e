//! Borrowed matrices with any strides, which are checked once, when a view is made.

mod layout;
#[allow(unsafe_code)]
mod memory;

use std::fmt;
use std::marker::PhantomData;

pub(crate) use self::layout::Layout;
use self::memory::Span;
#[cfg(doc)]
use crate::Error;
use crate::{Element, Result};

/// A matrix in borrowed memory.
///
/// ```
/// use tilewright::MatRef;
///
/// let data = [1, 2, 3, 4, 5, 6];
/// let matrix = MatRef::row_major(&data, 2, 3)?;
/// assert_eq!(matrix.get(1, 0), Some(4));
/// assert_eq!(matrix.transposed().get(1, 0), Some(2));
///
/// let last_column = MatRef::strided(&data[2..], 2, 1, [3, 1])?;
/// assert_eq!(format!("{last_column:?}"), "[[3], [6]]");
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone, Copy)]
pub struct MatRef<'a, T> {
    span: Span,
    layout: Layout,
    borrowed: PhantomData<&'a [T]>,
}

impl<'a, T: Element> MatRef<'a, T> {
    /// The matrix whose rows follow each other from the start of `data`.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfBounds`] if `data` is too short.
    #[inline]
    pub fn row_major(data: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        Self::strided(data, rows, cols, [cols, 1])
    }

    /// The matrix that has number `row * strides[0] + col * strides[1]` of `data` at (`row`,
    /// `col`). A stride of 0 repeats a row or a column.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfBounds`] if `data` is too short.
    #[inline]
    pub fn strided(data: &'a [T], rows: usize, cols: usize, strides: [usize; 2]) -> Result<Self> {
        Ok(Self::of(data, Layout { shape: [rows, cols], strides }.check_within(data)?))
    }

    /// The same numbers with rows and columns swapped. Nothing is copied.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// The number of rows and of columns.
    pub fn shape(&self) -> [usize; 2] {
        self.layout.shape
    }

    /// The distance from a row to the next, and from a column to the next. Of a view with signed
    /// strides, [`cast_signed`](usize::cast_signed) gives those.
    pub fn strides(&self) -> [usize; 2] {
        self.layout.strides
    }

    /// The number at (`row`, `col`), if that is inside the matrix.
    pub fn get(&self, row: usize, col: usize) -> Option<T::Value> {
        let (data, index) = self.place([row, col])?;
        Some(T::read(data, index))
    }
}

impl<T: Element> fmt::Debug for MatRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, cols] = self.shape();
        let row = |row| (0..cols).filter_map(|col| self.get(row, col)).collect::<Vec<_>>();
        f.debug_list().entries((0..rows).map(row)).finish()
    }
}

/// A matrix in mutably borrowed memory. No two of its numbers share a place, and whatever lies
/// between them is never written.
pub struct MatMut<'a, T> {
    span: Span,
    layout: Layout,
    borrowed: PhantomData<&'a mut [T]>,
}

impl<'a, T: Element> MatMut<'a, T> {
    /// The matrix whose rows follow each other from the start of `data`.
    ///
    /// # Errors
    ///
    /// [`Error::OutOfBounds`] if `data` is too short.
    #[inline]
    pub fn row_major(data: &'a mut [T], rows: usize, cols: usize) -> Result<Self> {
        Self::strided(data, rows, cols, [cols, 1])
    }

    /// As [`MatRef::strided`].
    ///
    /// # Errors
    ///
    /// [`Error::OutOfBounds`] if `data` is too short, and [`Error::Overlap`] unless the larger
    /// stride steps over all that the smaller one reaches.
    #[inline]
    pub fn strided(
        data: &'a mut [T],
        rows: usize,
        cols: usize,
        strides: [usize; 2],
    ) -> Result<Self> {
        let layout = MatRef::strided(data, rows, cols, strides)?.layout.check_disjoint()?;
        Ok(Self::of(data, layout))
    }

    /// The same numbers with rows and columns swapped. Nothing is copied.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// The matrix, for reading.
    pub fn view(&self) -> MatRef<'_, T> {
        MatRef { span: self.span, layout: self.layout, borrowed: PhantomData }
    }

    /// A shorter borrow, to pass to a function and keep `self`.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut { span: self.span, layout: self.layout, borrowed: PhantomData }
    }
}

impl<T: Element<Value = T>> MatMut<'_, T> {
    /// The rows before `row`, and the others. Each part can be written by a thread of its own.
    ///
    /// ```
    /// let mut data = [1, 2, 3, 4, 5, 6];
    /// let (top, bottom) = tilewright::MatMut::row_major(&mut data, 3, 2)?.split_at_row(1)?;
    /// let (left, right) = bottom.split_at_col(1)?;
    /// assert_eq!(format!("{top:?} {left:?} {right:?}"), "[[1, 2]] [[3], [5]] [[4], [6]]");
    /// # Ok::<(), tilewright::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSplit`] if it has fewer rows.
    pub fn split_at_row(self, row: usize) -> Result<(Self, Self)> {
        self.split(0, row)
    }

    /// The columns before `col`, and the others.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidSplit`] if it has fewer columns.
    pub fn split_at_col(self, col: usize) -> Result<(Self, Self)> {
        self.split(1, col)
    }
}

impl<T: Element> fmt::Debug for MatMut<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.view().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::I4x2;

    #[test]
    fn a_view_ends_inside_its_slice() {
        assert!(MatRef::strided(&[0; 12], 3, 2, [5, 1]).is_ok());
        assert_eq!(
            MatRef::strided(&[0; 11], 3, 2, [5, 1]).unwrap_err().to_string(),
            "a 3x2 matrix with strides [5, 1] does not fit in a slice of 11 numbers"
        );
    }

    #[test]
    fn an_extent_that_overflows_is_out_of_bounds() {
        for strides in [[usize::MAX / 2 + 1, 0], [1, usize::MAX - 1], [0, usize::MAX]] {
            assert!(MatRef::strided(&[0; 8], 3, 2, strides).is_err(), "{strides:?}");
        }
    }

    #[test]
    fn an_empty_view_needs_no_memory() {
        let view = MatMut::<f32>::strided(&mut [], 0, usize::MAX, [usize::MAX, 0]).unwrap();
        assert_eq!(view.view().get(0, 0), None);
    }

    #[test]
    fn a_view_of_pairs_counts_nibbles() {
        let pairs = I4x2::from_bytes(&[0x21, 0x43, 0xF5]);
        let view = MatRef::row_major(pairs, 2, 3).unwrap();
        assert_eq!(format!("{view:?}"), "[[1, 2, 3], [4, 5, -1]]");
        assert!(MatRef::row_major(pairs, 1, 7).is_err());
    }

    #[test]
    fn a_mutable_view_is_refused_exactly_when_it_overlaps_or_interleaves() {
        for case in 0..7usize.pow(4) {
            let [rows, cols, down, right] = [1, 7, 49, 343].map(|place| case / place % 7);
            let by_rows = (0..rows * cols).map(|index| index / cols * down + index % cols * right);
            let by_cols = (0..rows * cols).map(|index| index % rows * down + index / rows * right);
            let ascends = by_rows.is_sorted_by(|a, b| a < b) || by_cols.is_sorted_by(|a, b| a < b);
            let accepted = MatMut::strided(&mut [0; 64], rows, cols, [down, right]).is_ok();
            assert_eq!(accepted, ascends, "{rows}x{cols} by {down}, {right}");
        }
    }
}
