//! pack and unpack: validation, padding, and the split into whole and partial tiles.

mod copy;
mod nibbles;
mod table;
mod tiles;

use crate::view::{distance, size_in_bytes};
use crate::{Cpu, Error, Strided, place};
pub use copy::{Axis, Direction, copy};
use tiles::Tiles;
use tilewright_spec::Element;

/// How a matrix corresponds to `[tiles[0]][tiles[1]][tile[0]][tile[1]]`.
///
/// Every pair here is (rows, columns) of the flat matrix, before any transposition. The strides
/// of the packed side are those of its first two dimensions as stored, after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Packing {
    /// The element type, of which only the width matters.
    pub element: Element,
    /// The size of the matrix.
    pub size: [usize; 2],
    /// The number of tiles. They must cover the matrix, and may go past it.
    pub tiles: [usize; 2],
    /// The size of a tile.
    pub tile: [usize; 2],
    /// Whether each tile is stored column by column.
    pub transpose_inner: bool,
    /// Whether the tiles are stored column by column.
    pub transpose_outer: bool,
}

impl Packing {
    /// Copies a matrix into tiles, and fills what lies outside it with the low bits of `padding`.
    pub fn pack(
        &self,
        cpu: Cpu,
        flat: Strided<&[u8]>,
        packed: Strided<&mut [u8]>,
        padding: u64,
    ) -> Result<(), Error> {
        self.check(&flat, &packed)?;
        let (flat, packed) =
            (flat.map(|it| it.as_ptr().cast_mut()), packed.map(<[u8]>::as_mut_ptr));
        // SAFETY: both slices were just found to be aligned and to hold their sides.
        unsafe { self.run(cpu, Direction::Pack, flat, packed, padding) }
    }

    /// Copies tiles back into a matrix, dropping the padding.
    pub fn unpack(
        &self,
        cpu: Cpu,
        packed: Strided<&[u8]>,
        flat: Strided<&mut [u8]>,
    ) -> Result<(), Error> {
        self.check(&flat, &packed)?;
        let (flat, packed) =
            (flat.map(<[u8]>::as_mut_ptr), packed.map(|it| it.as_ptr().cast_mut()));
        // SAFETY: both slices were just found to be aligned and to hold their sides.
        unsafe { self.run(cpu, Direction::Unpack, flat, packed, 0) }
    }

    fn check(
        &self,
        flat: &Strided<impl AsRef<[u8]>>,
        packed: &Strided<impl AsRef<[u8]>>,
    ) -> Result<(), Error> {
        self.validate()?;
        flat.check(self.element, self.size, 1)?;
        packed.check(
            self.element,
            swap_if(self.transpose_outer, self.tiles),
            self.tile[0] * self.tile[1],
        )
    }

    fn validate(&self) -> Result<(), Error> {
        let padded = [0, 1].map(|i| self.tiles[i].saturating_mul(self.tile[i]));
        let tile_len = self.tile[0].saturating_mul(self.tile[1]);
        let lens = [
            self.size,
            self.tiles,
            self.tile,
            padded,
            [tile_len, padded[0].saturating_mul(padded[1])],
        ];
        size_in_bytes(
            self.element,
            lens.as_flattened().iter().fold(0, |most, &len| len.max(most)),
        )?;
        if tile_len == 0 {
            Err(Error::TileSize)
        } else if padded[0] < self.size[0] || padded[1] < self.size[1] {
            Err(Error::Uncovered)
        } else {
            Ok(())
        }
    }

    /// Packs or unpacks on pointers, which may lie anywhere until their offsets are added. The
    /// strides of a flat side of whole bytes may be negative.
    ///
    /// # Safety
    /// Every element of both sides must be valid and aligned, and the sides must not overlap.
    pub unsafe fn run(
        &self,
        cpu: Cpu,
        direction: Direction,
        flat: Strided<*mut u8>,
        packed: Strided<*mut u8>,
        padding: u64,
    ) -> Result<(), Error> {
        self.validate()?;

        // SAFETY: the sizes are valid, and the caller vouches for both sides.
        unsafe {
            match self.element.bits() {
                _ if self.tiles.contains(&0) => {}
                4 => nibbles::run(self, cpu, direction, flat, packed, padding),
                _ => self.run_bytes(cpu, direction, flat, packed, padding),
            }
        }
        Ok(())
    }

    /// Runs a valid packing of elements that are whole bytes.
    unsafe fn run_bytes(
        &self,
        cpu: Cpu,
        direction: Direction,
        flat: Strided<*mut u8>,
        packed: Strided<*mut u8>,
        padding: u64,
    ) {
        let bytes = |count| distance(self.element, count).cast_unsigned();
        let (width, flat_strides) = (bytes(1), flat.strides.map(bytes));
        let outer = swap_if(self.transpose_outer, packed.strides).map(bytes);
        let inner = self.inner_strides().map(|stride| stride * width);
        let flat = flat.data.wrapping_add(bytes(flat.offset));
        let packed = packed.data.wrapping_add(bytes(packed.offset));
        let tile_at = |[i, j]: [usize; 2]| packed.wrapping_add(i * outer[0] + j * outer[1]);
        let whole = [0, 1].map(|i| self.size[i] / self.tile[i]);

        if direction == Direction::Pack {
            for i in 0..self.tiles[0] {
                for j in (if i < whole[0] { whole[1] } else { 0 })..self.tiles[1] {
                    // SAFETY: the tile is one of the packed side's.
                    unsafe {
                        copy::fill(tile_at([i, j]), width, self.tile[0] * self.tile[1], padding)
                    };
                }
            }
        }

        // Each dimension is a run of whole tiles and then one partial tile: (first, count, size).
        let runs =
            |i: usize| [(0, whole[i], self.tile[i]), (whole[i], 1, self.size[i] % self.tile[i])];
        for rows in runs(0) {
            for columns in runs(1) {
                let region = [rows, columns];
                if region.iter().any(|&(_, count, size)| count == 0 || size == 0) {
                    continue;
                }
                let tile_strides = [0, 1].map(|i| self.tile[i].wrapping_mul(flat_strides[i]));
                let tiles = Tiles {
                    direction,
                    flat: flat.wrapping_add(place([rows.0, columns.0], tile_strides)),
                    packed: tile_at([rows.0, columns.0]),
                    width,
                    outer: [0, 1].map(|i| Axis {
                        len: region[i].1,
                        flat: tile_strides[i],
                        packed: outer[i],
                    }),
                    inner: [0, 1].map(|i| Axis {
                        len: region[i].2,
                        flat: flat_strides[i],
                        packed: inner[i],
                    }),
                };
                // SAFETY: the region lies within both sides.
                unsafe { tiles.run(cpu) };
            }
        }
    }

    /// Elements from one row of a tile to the next, and from one column to the next.
    fn inner_strides(&self) -> [usize; 2] {
        if self.transpose_inner { [1, self.tile[0]] } else { [self.tile[1], 1] }
    }
}

fn swap_if<T>(swap: bool, [a, b]: [T; 2]) -> [T; 2] {
    if swap { [b, a] } else { [a, b] }
}
