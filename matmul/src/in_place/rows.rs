//! Contiguous rows behind a pointer, in bytes: what the loops around the kernels count in.

use crate::matrix::Matrix;
use tilewright_spec::Element;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::strips::Strips;

#[derive(Clone, Copy)]
pub struct Rows {
    pub data: *mut u8,
    /// Bytes from one row to the next.
    pub stride: usize,
}

impl From<Matrix> for Rows {
    #[inline]
    fn from(matrix: Matrix) -> Self {
        Self { data: matrix.pointer(), stride: matrix.row_bytes() }
    }
}

impl Rows {
    /// The part from `bytes` into `row` on.
    #[inline]
    pub fn at(self, row: usize, bytes: usize) -> Self {
        Self {
            data: self.data.wrapping_add(row.wrapping_mul(self.stride)).wrapping_add(bytes),
            ..self
        }
    }

    /// Fills rows with `size` of the LHS, as `strips` read it.
    ///
    /// # Safety
    /// Both sides must be valid, and apart. The rows must be whole cache lines, with a step to spare.
    pub unsafe fn fill_from(self, cpu: Cpu, strips: &Strips, lhs: Matrix, size: [usize; 2]) {
        if lhs.element != Element::S8 {
            // SAFETY: the caller vouches for both.
            return unsafe { lhs.pack(cpu, size, [1, self.stride / 4], self.data, 0) };
        }
        let (from, [rows, depth]) = (Self::from(lhs), size);
        for (from, to) in (0..rows).map(|row| (from.at(row, 0).data, self.at(row, 0).data)) {
            // SAFETY: the caller vouches for both.
            unsafe { strips.write_steps(from.cast(), lhs.column, depth, to) };
        }
    }

    /// Fills `count` whole rows of `to` with the first `bytes` of these, and then zeros. Anything
    /// else could be subnormal, which is slow to multiply.
    ///
    /// # Safety
    /// Both sides must be valid, and apart.
    pub unsafe fn pad_into(self, to: Self, count: usize, bytes: usize) {
        // SAFETY: the caller vouches for both.
        unsafe {
            to.data.write_bytes(0, count * to.stride);
            self.copy_to(to, count, bytes);
        }
    }

    /// Copies the first `bytes` of `count` rows. They are short, so a call of `memcpy` for each
    /// would cost more than multiplying it.
    ///
    /// # Safety
    /// Both sides must be valid, and apart. `bytes` must be at least 2.
    #[inline]
    pub unsafe fn copy_to(self, to: Self, count: usize, bytes: usize) {
        // SAFETY: the caller vouches for both, and no move is longer than a row.
        unsafe {
            match bytes {
                ..4 => self.move_by::<2>(to, count, bytes),
                4..8 => self.move_by::<4>(to, count, bytes),
                8..16 => self.move_by::<8>(to, count, bytes),
                16..32 => self.move_by::<16>(to, count, bytes),
                32..64 => self.move_by::<32>(to, count, bytes),
                _ => (0..count).for_each(|row| {
                    to.at(row, 0).data.copy_from_nonoverlapping(self.at(row, 0).data, bytes)
                }),
            }
        }
    }

    /// Copies rows of `N` to `2 * N` bytes, by one move from each end.
    #[inline(always)]
    unsafe fn move_by<const N: usize>(self, to: Self, count: usize, bytes: usize) {
        for row in 0..count {
            for offset in [0, bytes - N] {
                // SAFETY: the caller vouches for the rows.
                unsafe {
                    to.at(row, offset).data.copy_from_nonoverlapping(self.at(row, offset).data, N)
                };
            }
        }
    }
}
