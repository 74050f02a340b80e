//! Matrices in tiles, and the copies to and from them.

use std::fmt;

use tilewright_ukernels::{Packing, Panels, Strided};

use crate::{
    Cpu, Element, Error, MatMut, MatRef, Operand, Result, Tile, buffer::Buffer, view::Layout,
};

/// An operand of an [`Mmt4d`](crate::Mmt4d): an owned matrix, padded to whole tiles and aligned to
/// 64 bytes.
///
/// It knows which operand it is and which tiles it is in, so a kernel that needs others refuses it.
///
/// ```
/// use tilewright::{Cpu, MatRef, Mmt4d, Tile};
///
/// let kernel = Mmt4d::<i8, i8, i32>::with_tile(Cpu::detect(), Tile::new(2, 2, 2))?;
/// let lhs = kernel.pack_lhs(MatRef::row_major(&[1, 2, 3, 4, 5, 6], 2, 3)?)?;
/// assert_eq!(lhs.as_slice(), [1, 2, 4, 5, 3, 0, 6, 0]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone)]
pub struct Packed<T> {
    buffer: Buffer<T>,
    operand: Operand,
    /// Describes the RHS as N×K, which makes all three operands row-major grids of row-major tiles.
    packing: Packing,
    cpu: Cpu,
}

impl<T: Element> Packed<T> {
    pub(crate) fn zeros(cpu: Cpu, tile: Tile, operand: Operand, shape: [usize; 2]) -> Result<Self> {
        let (size, tile) = (as_stored(operand, shape), tile.of(operand));
        let tiles = [0, 1].map(|i| size[i].div_ceil(tile[i]));
        let padded = |i: usize| tiles[i].checked_mul(tile[i]);
        let buffer = padded(0).zip(padded(1)).and_then(|(rows, cols)| Buffer::zeros(rows, cols));
        let (transpose_inner, transpose_outer) = (false, false);
        Ok(Self {
            buffer: buffer.ok_or(Error::TooLarge { shape })?,
            operand,
            packing: Packing {
                element: T::TYPE,
                size,
                tiles,
                tile,
                transpose_inner,
                transpose_outer,
            },
            cpu,
        })
    }

    /// Which of a matmul's matrices this is.
    pub fn operand(&self) -> Operand {
        self.operand
    }

    /// The number of rows and of columns, without padding: M×K, K×N or M×N.
    pub fn shape(&self) -> [usize; 2] {
        as_stored(self.operand, self.packing.size)
    }

    /// The size of a tile as it is stored: M0×K0, N0×K0 or M0×N0.
    pub fn tile_shape(&self) -> [usize; 2] {
        self.packing.tile
    }

    /// The tiles, as IREE lays them out: `[M][K][M0][K0]`, `[N][K][N0][K0]` or `[M][N][M0][N0]`.
    pub fn as_slice(&self) -> &[T] {
        self.buffer.as_slice()
    }

    /// Replaces the contents with `source`. That allocates nothing if it is a view of a slice.
    ///
    /// # Errors
    ///
    /// [`Error::WrongShape`] if `source` has another shape.
    pub fn pack(&mut self, source: MatRef<'_, T>) -> Result<()> {
        let (strides, too_large) = (self.strides(), self.too_large());
        Error::check_shape(self.operand, self.shape(), source.shape())?;
        let (source, layout) = source.in_slice()?;
        let flat = self.flat_side(layout, bytemuck::cast_slice(source.as_slice()));
        let data = bytemuck::cast_slice_mut(self.buffer.as_mut_slice());
        // Padding then multiplies to -0, the only float that changes no sum, not even a sum of -0.
        let negative = self.operand == Operand::Lhs && T::TYPE.is_float();
        let padding = u64::from(negative) << (T::TYPE.bits() - 1);
        self.packing
            .pack(self.cpu, flat, Strided { data, offset: 0, strides }, padding)
            .or(too_large)
    }

    /// Copies the matrix, without its padding, into `destination`.
    ///
    /// # Errors
    ///
    /// [`Error::WrongShape`] if `destination` has another shape.
    pub fn unpack(&self, destination: MatMut<'_, T>) -> Result<()> {
        Error::check_shape(self.operand, self.shape(), destination.view().shape())?;
        let packed = Strided { data: self.panels().data, offset: 0, strides: self.strides() };
        destination.write_in_slice(|data, layout| {
            self.packing.unpack(self.cpu, packed, self.flat_side(layout, data)).or(self.too_large())
        })
    }

    /// Checks that this is the `operand` that a kernel for `tile` needs.
    pub(crate) fn check(&self, operand: Operand, tile: Tile, shape: [usize; 2]) -> Result<()> {
        let (expected, found) = (tile.of(operand), self.tile_shape());
        if self.operand != operand {
            Err(Error::WrongOperand { expected: operand, found: self.operand })
        } else if found != expected {
            Err(Error::WrongTile { operand, expected, found })
        } else {
            Error::check_shape(operand, shape, self.shape())
        }
    }

    /// The number of panels, and of tiles in each.
    pub(crate) fn tiles(&self) -> [usize; 2] {
        self.packing.tiles
    }

    pub(crate) fn panels(&self) -> Panels<&[u8]> {
        Panels {
            data: bytemuck::cast_slice(self.as_slice()),
            offset: 0,
            strides: [self.strides()[0]],
        }
    }

    pub(crate) fn panels_mut(&mut self) -> Panels<&mut [u8]> {
        let [stride, _] = self.strides();
        Panels {
            data: bytemuck::cast_slice_mut(self.buffer.as_mut_slice()),
            offset: 0,
            strides: [stride],
        }
    }

    /// With layouts checked when they are made, a size limit is all that a kernel can object to.
    pub(crate) fn too_large(&self) -> Result<()> {
        Err(Error::TooLarge { shape: self.shape() })
    }

    /// From one panel to the next, and from one tile to the next.
    fn strides(&self) -> [isize; 2] {
        let Packing { tiles, tile, .. } = self.packing;
        let tile_len = tile[0] * tile[1];
        signed(tiles, [tiles[1].saturating_mul(tile_len), tile_len])
    }

    fn flat_side<B>(&self, layout: Layout, data: B) -> Strided<B> {
        let strides = signed(self.packing.size, as_stored(self.operand, layout.strides));
        Strided { data, offset: 0, strides }
    }
}

/// Swaps the rows and columns of the RHS, and leaves those of the other operands.
fn as_stored(operand: Operand, [rows, cols]: [usize; 2]) -> [usize; 2] {
    if operand == Operand::Rhs { [cols, rows] } else { [rows, cols] }
}

/// Strides as the kernels take them. One that is never stepped along may have been anything.
fn signed(shape: [usize; 2], strides: [usize; 2]) -> [isize; 2] {
    [0, 1].map(|i| if shape[i] > 1 && shape[1 - i] > 0 { strides[i].cast_signed() } else { 0 })
}

impl<T: Element> fmt::Debug for Packed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Packed")
            .field("operand", &self.operand)
            .field("shape", &self.shape())
            .field("tile_shape", &self.tile_shape())
            .finish_non_exhaustive()
    }
}
