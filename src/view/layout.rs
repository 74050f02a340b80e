//! The shape and the strides of a view.

use tilewright_matmul::Strides;

use crate::{Element, Error, Result};

/// Where a matrix's numbers lie. A negative stride has wrapped.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub shape: [usize; 2],
    pub strides: [usize; 2],
}

impl Layout {
    pub fn row_major(rows: usize, cols: usize) -> Self {
        Self { shape: [rows, cols], strides: [cols, 1] }
    }

    pub fn transposed(mut self) -> Self {
        self.shape.reverse();
        self.strides.reverse();
        self
    }

    /// The same with each stride's length in its place.
    #[inline]
    pub fn forwards(self) -> Self {
        Self { strides: self.strides.map(|it| it.cast_signed().unsigned_abs()), ..self }
    }

    /// The strides of a matmul's operand.
    pub fn alone(self) -> Strides {
        Strides { batch: 0, row: self.strides[0], column: self.strides[1] }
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
    pub fn check_within<T: Element>(self, data: &[T]) -> Result<Self> {
        let Self { shape, strides } = self;
        let len = data.len().saturating_mul(T::NUMBERS);
        let fits = self.extent().is_some_and(|extent| extent <= len);
        if fits { Ok(self) } else { Err(Error::OutOfBounds { shape, strides, len }) }
    }

    #[inline]
    pub fn check_disjoint(self) -> Result<Self> {
        let Self { shape: shape @ [rows, cols], strides } = self;
        let separate = self.alone().separate([1, rows, cols]);
        if separate { Ok(self) } else { Err(Error::Overlap { shape, strides }) }
    }
}
