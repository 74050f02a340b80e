//! A strided matrix behind a pointer, and moving parts of it into and out of tiles.

use crate::Strides;
use tilewright_spec::Element;
use tilewright_ukernels::{Cpu, Packing, Strided};

/// A matrix that has been checked to lie within its buffer. Offset and strides count elements.
#[derive(Clone, Copy)]
pub struct Matrix {
    pub element: Element,
    data: *mut u8,
    offset: usize,
    pub row: usize,
    pub column: usize,
}

impl Matrix {
    /// One matrix of a batch.
    pub fn new(element: Element, data: *const u8, strides: Strides, index: usize) -> Self {
        let Strides { batch, row, column } = strides;
        Self { element, data: data.cast_mut(), offset: index.wrapping_mul(batch), row, column }
    }

    pub fn row_major(element: Element, data: *mut u8, row: usize) -> Self {
        Self { element, data, offset: 0, row, column: 1 }
    }

    /// The part from (`row`, `column`) on.
    #[inline]
    pub fn at(self, row: usize, column: usize) -> Self {
        let skipped = row.wrapping_mul(self.row).wrapping_add(column.wrapping_mul(self.column));
        Self { offset: self.offset.wrapping_add(skipped), ..self }
    }

    pub fn transposed(self) -> Self {
        Self { row: self.column, column: self.row, ..self }
    }

    /// The first element, which must start a byte.
    #[inline]
    pub fn pointer(self) -> *mut u8 {
        self.data.wrapping_add(self.element.bytes(self.offset))
    }

    /// The bytes from one row to the next.
    #[inline]
    pub fn row_bytes(self) -> usize {
        self.element.bytes(self.row)
    }

    /// Copies the first rows and columns of a matrix of 32-bit sums.
    ///
    /// # Safety
    /// They must be valid in both matrices, and writable in `to`.
    pub unsafe fn copy_sums(self, to: Self, [rows, columns]: [usize; 2]) {
        let [source, target] = [self, to].map(|it| it.pointer().cast::<u32>());
        // A result whose columns lie apart mostly has each of them contiguous.
        for j in 0..columns {
            // SAFETY: the caller vouches for both matrices.
            (0..rows).for_each(|i| unsafe {
                target
                    .add(i * to.row + j * to.column)
                    .write(source.add(i * self.row + j * self.column).read())
            });
        }
    }

    /// Packs the first `size` rows and columns, panel after panel, and pads them with `padding`.
    ///
    /// # Safety
    /// They must be valid, as must aligned room for the tiles at `to`.
    pub unsafe fn pack(
        self,
        cpu: Cpu,
        size: [usize; 2],
        tile: [usize; 2],
        to: *mut u8,
        padding: u64,
    ) {
        let (packing, flat, packed) = self.sides(size, tile, to);
        // SAFETY: the caller vouches for both sides.
        let done =
            unsafe { packing.pack_unchecked(cpu, flat.map(|it| it.cast_const()), packed, padding) };
        debug_assert_eq!(done, Ok(()));
    }

    /// Undoes `pack`.
    ///
    /// # Safety
    /// As for `pack`, and the matrix must be writable.
    pub unsafe fn unpack(self, cpu: Cpu, size: [usize; 2], tile: [usize; 2], from: *mut u8) {
        let (packing, flat, packed) = self.sides(size, tile, from);
        // SAFETY: the caller vouches for both sides.
        let done = unsafe { packing.unpack_unchecked(cpu, packed.map(|it| it.cast_const()), flat) };
        debug_assert_eq!(done, Ok(()));
    }

    fn sides(
        self,
        size: [usize; 2],
        tile: [usize; 2],
        tiles_at: *mut u8,
    ) -> (Packing, Strided<*mut u8>, Strided<*mut u8>) {
        let (tiles, len) = ([0, 1].map(|i| size[i].div_ceil(tile[i])), tile[0] * tile[1]);
        let packing = Packing {
            element: self.element,
            size,
            tiles,
            tile,
            transpose_inner: false,
            transpose_outer: false,
        };
        let flat = Strided {
            data: self.data,
            offset: self.offset as isize,
            strides: [self.row as isize, self.column as isize],
        };
        let strides = [tiles[1] * len, len].map(usize::cast_signed);
        (packing, flat, Strided { data: tiles_at, offset: 0, strides })
    }
}
