//! Borrowed matrices with any strides, which are checked once, when a view is made.

use std::fmt;

use tilewright_matmul::Strides;

use crate::{Element, Error, Result};

/// Where a matrix's numbers lie in a slice.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub shape: [usize; 2],
    pub strides: [usize; 2],
}

impl Layout {
    pub fn row_major(rows: usize, cols: usize) -> Self {
        Self { shape: [rows, cols], strides: [cols, 1] }
    }

    fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The distance from the first number to just past the last, unless that overflows.
    #[inline]
    pub fn extent(self) -> Option<usize> {
        let Self { shape: [rows, cols], strides: [down, right] } = self;
        if rows == 0 || cols == 0 {
            return Some(0);
        }
        (rows - 1).checked_mul(down)?.checked_add((cols - 1).checked_mul(right)?)?.checked_add(1)
    }

    #[inline]
    fn check_within<T: Element>(self, data: &[T]) -> Result<Self> {
        let Self { shape, strides } = self;
        let len = data.len().saturating_mul(T::NUMBERS);
        let fits = self.extent().is_some_and(|extent| extent <= len);
        if fits { Ok(self) } else { Err(Error::OutOfBounds { shape, strides, len }) }
    }

    #[inline]
    pub fn check_disjoint(self) -> Result<Self> {
        let Self { shape: shape @ [rows, cols], strides: strides @ [row, column] } = self;
        let separate = Strides { batch: 0, row, column }.separate([1, rows, cols]);
        if separate { Ok(self) } else { Err(Error::Overlap { shape, strides }) }
    }
}

/// A matrix in a borrowed slice.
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
    pub(crate) data: &'a [T],
    pub(crate) layout: Layout,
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
        Ok(Self { data, layout: Layout { shape: [rows, cols], strides }.check_within(data)? })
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

    /// The distance from a row to the next, and from a column to the next.
    pub fn strides(&self) -> [usize; 2] {
        self.layout.strides
    }

    /// The number at (`row`, `col`), if that is inside the matrix.
    pub fn get(&self, row: usize, col: usize) -> Option<T::Value> {
        let Layout { shape: [rows, cols], strides: [down, right] } = self.layout;
        (row < rows && col < cols).then(|| T::read(self.data, row * down + col * right))
    }
}

impl<T: Element> fmt::Debug for MatRef<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [rows, cols] = self.shape();
        let row = |row| (0..cols).filter_map(|col| self.get(row, col)).collect::<Vec<_>>();
        f.debug_list().entries((0..rows).map(row)).finish()
    }
}

/// A matrix in a mutably borrowed slice. No two of its numbers share a place, and whatever lies
/// between them is never written.
pub struct MatMut<'a, T> {
    pub(crate) data: &'a mut [T],
    pub(crate) layout: Layout,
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
        Ok(Self { data, layout })
    }

    /// The same numbers with rows and columns swapped. Nothing is copied.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self { layout: self.layout.transposed(), ..self }
    }

    /// The matrix, for reading.
    pub fn view(&self) -> MatRef<'_, T> {
        MatRef { data: self.data, layout: self.layout }
    }

    /// A shorter borrow, to pass to a function and keep `self`.
    pub fn view_mut(&mut self) -> MatMut<'_, T> {
        MatMut { data: self.data, layout: self.layout }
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
