//! An RHS that is packed once, for any number of matmuls.

use crate::memory::{Memory, Room, check_length};
use crate::problem::Matrix;
use crate::select;
use crate::view::View;
use crate::{Error, Strides};
use core::fmt;
use tilewright_spec::{Element, MatmulType, Operand, Target, choice};
use tilewright_ukernels::Cpu;

/// How a K×N matrix is packed: as `[N / n0][K / k0][n0][k0]`, rounded up and padded with zeros.
/// Unsigned bytes are stored as signed ones, which are 128 less.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedLayout {
    element: Element,
    size: [usize; 2],
    tile: [usize; 2],
}

impl PackedLayout {
    /// The layout in which matmuls of type `ty` read a `k`×`n` RHS on `target`.
    pub fn new(target: Target, ty: MatmulType, k: usize, n: usize) -> Result<Self, Error> {
        let tile = select::for_packing(target, ty)
            .map_or(choice::PORTABLE, |(_, it)| it.tile_on(target))
            .of(Operand::Rhs);
        Self::with_tile(ty.rhs(), k, n, tile).ok_or(Error::TooLarge(Operand::Rhs, [k, n]))
    }

    /// A layout from its parts, as they were stored. There is none with an empty tile, with one
    /// that ends inside a byte, or with more bytes than a pointer can span.
    pub fn with_tile(element: Element, k: usize, n: usize, tile: [usize; 2]) -> Option<Self> {
        if element.bits() == 4 && !tile[1].is_multiple_of(2) {
            return None;
        }
        let len = n
            .checked_next_multiple_of(tile[0])?
            .checked_mul(k.checked_next_multiple_of(tile[1])?)?;
        element.checked_bytes(len).map(|_| Self { element, size: [k, n], tile })
    }

    /// The element type.
    pub fn element(&self) -> Element {
        self.element
    }

    /// K and N.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// `n0` and `k0`.
    pub fn tile(&self) -> [usize; 2] {
        self.tile
    }

    /// The size of the packed matrix. Its buffer is fastest if aligned to 64 bytes.
    pub fn bytes(&self) -> usize {
        self.element.bytes(self.size[1].next_multiple_of(self.tile[0]) * self.padded_k())
    }

    pub(crate) fn panels(&self) -> Matrix {
        let panels = self.size[1].div_ceil(self.tile[0]);
        Matrix::dense(self.element, [panels, panels.min(1) * self.tile[0] * self.padded_k()])
    }

    /// K, in whole tiles.
    fn padded_k(&self) -> usize {
        self.size[0].next_multiple_of(self.tile[1])
    }

    /// Packs the matrix that `rhs` holds with the given strides, of which `batch` is unused.
    pub fn pack(
        &self,
        cpu: Cpu,
        rhs: &[u8],
        strides: Strides,
        packed: &mut [u8],
    ) -> Result<(), Error> {
        let (Self { element, size: size @ [k, n], tile }, packed) = (*self, Memory::from(packed));
        let matrix = Matrix { element, size, strides: strides.simplified(k, n) };
        let start = Memory::from(rhs).holding("RHS", matrix.span(Operand::Rhs)?, element)?;
        packed.holding("packed RHS", self.bytes(), element)?;
        // SAFETY: both slices were just found to be aligned and long enough.
        let (rhs, room): (View<'_>, _) =
            unsafe { (View::new(start, matrix, 0), Room::new(packed)) };
        if self.bytes() > 0 {
            rhs.transposed().pack_signed(cpu, tile, 1, room, 0);
        }
        Ok(())
    }

    /// Where each of a column's K elements is, counted in elements.
    pub fn places(&self, column: usize) -> impl Iterator<Item = usize> + use<> {
        let [n0, k0] = self.tile;
        let (mut row, mut k) = (column / n0 * n0 * self.padded_k() + column % n0 * k0, 0);
        (0..self.size[0]).map(move |_| {
            if k == k0 {
                (row, k) = (row + n0 * k0, 0);
            }
            k += 1;
            row + k - 1
        })
    }

    /// Packs the matrix that `source` holds in other tiles. Neither buffer need be aligned.
    pub fn repack(&self, from: &Self, source: &[u8], packed: &mut [u8]) -> Result<(), Error> {
        if (from.element, from.size) != (self.element, self.size) {
            return Err(Error::Packing { needed: self.tile, found: from.tile });
        }
        check_length("RHS", source, from.bytes())?;
        check_length("packed RHS", packed, self.bytes())?;
        packed[..self.bytes()].fill(0);
        let columns = (0..self.size[1]).take_while(|_| self.size[0] > 0);
        let moves = columns.flat_map(|column| from.places(column).zip(self.places(column)));
        match self.element.bits() {
            4 => moves.for_each(|(from, to)| {
                packed[to / 2] |= (source[from / 2] >> (from % 2 * 4) & 15) << (to % 2 * 4);
            }),
            8 => copy::<1>(source, packed, moves),
            16 => copy::<2>(source, packed, moves),
            32 => copy::<4>(source, packed, moves),
            _ => copy::<8>(source, packed, moves),
        }
        Ok(())
    }
}

/// Copies elements of `BYTES`, each from one place to another.
fn copy<const BYTES: usize>(
    source: &[u8],
    packed: &mut [u8],
    moves: impl Iterator<Item = (usize, usize)>,
) {
    let (source, packed) = (source.as_chunks::<BYTES>().0, packed.as_chunks_mut().0);
    moves.for_each(|(from, to)| packed[to] = source[from]);
}

impl fmt::Display for PackedLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { element, size: [k, n], tile: [n0, k0] } = self;
        write!(f, "{k}x{n}x{element} in tiles of {n0}x{k0}")
    }
}
