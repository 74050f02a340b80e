//! The RHS of a whole matmul: as it lies, or packed once for many products.

use std::{fmt, marker::PhantomData};

use bytemuck::{cast_slice, cast_slice_mut};
use tilewright_matmul::{PackedLayout, RhsLayout, Strides};

use crate::{
    Batch, Cpu, Element, Error, MatRef, Operand, QuantizedRhs, Result, Supported, Tile,
    buffer::Buffer, element::sealed,
};

/// The K×N RHS of a [`Matmul<L, R, O>`](crate::Matmul), in the order that its kernels read.
///
/// Any number of threads can multiply by it at once. It knows its tiles, so a CPU that reads others
/// refuses it. One that owns its memory is a `PackedRhs<'static, L, R, O>`.
///
/// ```
/// use tilewright::{Mat, MatRef, Matmul, PackedRhs, f16};
///
/// // Two outputs of three f16 weights each, a row for each output.
/// let w = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0].map(f16::from_f32);
/// let weights = PackedRhs::new(MatRef::row_major(&w, 2, 3)?.transposed())?;
///
/// let x = MatRef::<f32>::row_major(&[1.0, 0.0, 0.5], 1, 3)?;
/// let mut y = Mat::zeros(1, 2)?;
/// Matmul::new(x, &weights).run(y.view_mut())?;
/// assert_eq!(y.as_slice(), [2.5, 7.0]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone)]
pub struct PackedRhs<'a, L, R, O> {
    memory: Memory<'a, R>,
    layout: PackedLayout,
    elements: PhantomData<(L, O)>,
}

#[derive(Clone)]
pub(super) enum Memory<'a, T> {
    Owned(Buffer<T>),
    Borrowed(&'a [T]),
}

impl<T: Element> Memory<'_, T> {
    pub(super) fn as_slice(&self) -> &[T] {
        match self {
            Self::Owned(buffer) => buffer.as_slice(),
            Self::Borrowed(slice) => slice,
        }
    }
}

impl<'a, L: Element, R: Element, O: Element> PackedRhs<'a, L, R, O>
where
    (L, R, O): Supported,
{
    /// Packs a K×N matrix for this CPU. For weights that are stored N×K, pass their
    /// [`transposed`](MatRef::transposed) view.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn new(rhs: MatRef<'_, R>) -> Result<Self> {
        Self::for_cpu(Cpu::detect(), rhs)
    }

    /// As [`new`](Self::new), for a matmul that is [restricted](crate::Matmul::cpu) to `cpu`.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`], as there.
    pub fn for_cpu(cpu: Cpu, rhs: MatRef<'_, R>) -> Result<Self> {
        let shape = rhs.shape();
        let buffer = Buffer::zeros(Self::packed_len(cpu, shape)?, R::NUMBERS);
        let mut buffer = buffer.ok_or(Error::TooLarge { shape })?;
        let layout = PackedRhs::<L, R, O>::pack_into(cpu, rhs, buffer.as_mut_slice())?.layout;
        Ok(Self { memory: Memory::Owned(buffer), layout, elements: PhantomData })
    }

    /// The length of the slice that holds a matrix of this shape once it is packed for `cpu`.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if no slice can be that long.
    pub fn packed_len(cpu: Cpu, shape: [usize; 2]) -> Result<usize> {
        Ok(Self::layout(cpu, shape)?.bytes() / size_of::<R>())
    }

    /// Packs into the caller's memory, which is fastest if it is aligned to 64 bytes.
    ///
    /// ```
    /// use tilewright::{Cpu, Mat, MatRef, Matmul, PackedRhs};
    /// type Weights<'a> = PackedRhs<'a, i8, i8, i32>;
    ///
    /// let (cpu, w) = (Cpu::detect(), MatRef::row_major(&[1, 2, 3, 4], 2, 2)?);
    /// let mut memory = vec![0; Weights::packed_len(cpu, w.shape())?];
    /// let tile_shape = Weights::pack_into(cpu, w, &mut memory)?.tile_shape();
    ///
    /// let weights = Weights::from_slice(&memory, w.shape(), tile_shape)?;
    /// let mut y = Mat::zeros(1, 2)?;
    /// Matmul::new(MatRef::row_major(&[1, 10], 1, 2)?, &weights).run(y.view_mut())?;
    /// assert_eq!(y.as_slice(), [31, 42]);
    /// # Ok::<(), tilewright::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::WrongLength`] unless `memory` has the [`packed_len`](Self::packed_len), and
    /// [`Error::TooLarge`] as there.
    pub fn pack_into(cpu: Cpu, rhs: MatRef<'_, R>, memory: &'a mut [R]) -> Result<Self> {
        let (shape, [row, column]) = (rhs.shape(), rhs.strides());
        let (layout, strides) = (Self::layout(cpu, shape)?, Strides { batch: 0, row, column });
        check_length(layout, memory)?;
        let packing = layout.pack(cpu, cast_slice(rhs.data), strides, cast_slice_mut(memory));
        packing.or(Err(Error::TooLarge { shape }))?;
        Ok(Self { memory: Memory::Borrowed(memory), layout, elements: PhantomData })
    }

    /// Borrows a matrix that was packed earlier, given its [`as_slice`](Self::as_slice),
    /// [`shape`](Self::shape) and [`tile_shape`](Self::tile_shape).
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTile`] if the tile is empty, [`Error::TooLarge`] if the size overflows, and
    /// [`Error::WrongLength`] if `memory` has another.
    pub fn from_slice(memory: &'a [R], shape: [usize; 2], tile_shape: [usize; 2]) -> Result<Self> {
        let ([k, n], [n0, k0]) = (shape, tile_shape);
        if n0 == 0 || k0 == 0 {
            return Err(Error::InvalidTile(Tile::new(1, n0, k0)));
        }
        let layout = PackedLayout::with_tile(R::TYPE, k, n, tile_shape);
        let layout = layout.ok_or(Error::TooLarge { shape })?;
        check_length(layout, memory)?;
        Ok(Self { memory: Memory::Borrowed(memory), layout, elements: PhantomData })
    }

    fn layout(cpu: Cpu, shape @ [k, n]: [usize; 2]) -> Result<PackedLayout> {
        let ty = <(L, R, O) as sealed::Supported>::TYPE;
        PackedLayout::new(cpu, ty, k, n).or(Err(Error::TooLarge { shape }))
    }
}

impl<L, R: Element, O> PackedRhs<'_, L, R, O> {
    /// K and N, without padding.
    pub fn shape(&self) -> [usize; 2] {
        self.layout.size()
    }

    /// The size of a tile: N0×K0.
    pub fn tile_shape(&self) -> [usize; 2] {
        self.layout.tile()
    }

    /// The tiles, as `[N][K][N0][K0]`, padded with zeros.
    pub fn as_slice(&self) -> &[R] {
        self.memory.as_slice()
    }
}

fn check_length<T>(layout: PackedLayout, memory: &[T]) -> Result<()> {
    Error::check_length("packed RHS", layout.bytes() / size_of::<T>(), memory.len())
}

impl<L, R, O> fmt::Debug for PackedRhs<'_, L, R, O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "PackedRhs({})", self.layout)
    }
}

/// What a [`Matmul`](crate::Matmul) takes as its RHS: a [`MatRef`], a [`Batch`] of them, or a
/// [`&PackedRhs`](PackedRhs) or [`&QuantizedRhs`](QuantizedRhs), which a whole batch shares.
#[derive(Clone, Copy, Debug)]
pub struct Rhs<'a, L, R, O>(Source<'a, L, R, O>);

#[derive(Clone, Copy, Debug)]
enum Source<'a, L, R, O> {
    Strided(Batch<MatRef<'a, R>>),
    Packed(&'a PackedRhs<'a, L, R, O>),
    Quantized(&'a QuantizedRhs<'a>),
}

impl<'a, L, R: Element, O> Rhs<'a, L, R, O> {
    pub(super) fn shape(&self) -> [usize; 2] {
        match self.0 {
            Source::Strided(batch) => batch.first.shape(),
            Source::Packed(packed) => packed.shape(),
            Source::Quantized(weights) => weights.shape(),
        }
    }

    pub(super) fn bytes(&self) -> &'a [u8] {
        cast_slice(match self.0 {
            Source::Strided(batch) => batch.first.data,
            Source::Packed(packed) => packed.as_slice(),
            Source::Quantized(weights) => return weights.as_bytes(),
        })
    }

    /// Its layout in `count` products that need an RHS of this shape.
    pub(super) fn layout_as(&self, count: usize, shape: [usize; 2]) -> Result<RhsLayout> {
        match self.0 {
            Source::Strided(batch) => {
                batch.strides_as(Operand::Rhs, count, shape).map(RhsLayout::Strided)
            }
            Source::Packed(packed) => Error::check_shape(Operand::Rhs, shape, packed.shape())
                .map(|()| RhsLayout::Packed(packed.layout)),
            Source::Quantized(weights) => Error::check_shape(Operand::Rhs, shape, weights.shape())
                .map(|()| RhsLayout::Quantized(weights.layout)),
        }
    }
}

impl<'a, L, R: Element, O> From<MatRef<'a, R>> for Rhs<'a, L, R, O> {
    fn from(matrix: MatRef<'a, R>) -> Self {
        Self(Source::Strided(matrix.into()))
    }
}

impl<'a, L, R: Element, O> From<Batch<MatRef<'a, R>>> for Rhs<'a, L, R, O> {
    fn from(batch: Batch<MatRef<'a, R>>) -> Self {
        Self(Source::Strided(batch))
    }
}

impl<'a, L, R: Element, O> From<&'a PackedRhs<'_, L, R, O>> for Rhs<'a, L, R, O> {
    fn from(packed: &'a PackedRhs<'_, L, R, O>) -> Self {
        Self(Source::Packed(packed))
    }
}

impl<'a> From<&'a QuantizedRhs<'_>> for Rhs<'a, f32, f32, f32> {
    fn from(weights: &'a QuantizedRhs<'_>) -> Self {
        Self(Source::Quantized(weights))
    }
}
