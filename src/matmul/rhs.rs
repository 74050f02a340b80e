//! The RHS of a whole matmul: as it lies, or packed once for many products.

use std::{fmt, marker::PhantomData, sync::OnceLock};

use bytemuck::{cast_slice, cast_slice_mut};
use tilewright_matmul::{PackedLayout, Problem, RhsLayout};
use tilewright_spec::MatmulType;

use crate::{
    Batch, Cpu, Element, Error, Mat, MatRef, Operand, QuantizedRhs, Result, Supported, Tile,
    buffer::{Buffer, Memory},
    element::sealed,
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
/// Matmul::new(x, &weights).run(&mut y)?;
/// assert_eq!(y.as_slice(), [2.5, 7.0]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone)]
pub struct PackedRhs<'a, L, R, O> {
    memory: Memory<'a, R>,
    layout: PackedLayout,
    /// What products with zero points or unsigned bytes need to know. The first of them finds it.
    summary: OnceLock<Box<[u8]>>,
    elements: PhantomData<(L, O)>,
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
        let mut buffer = Self::room(Self::layout(cpu, rhs.shape())?)?;
        let layout = PackedRhs::<L, R, O>::pack_into(cpu, rhs, buffer.as_mut_slice())?.layout;
        Ok(Self::of(Memory::Owned(buffer), layout))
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
    /// Matmul::new(MatRef::row_major(&[1, 10], 1, 2)?, &weights).run(&mut y)?;
    /// assert_eq!(y.as_slice(), [31, 42]);
    /// # Ok::<(), tilewright::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::WrongLength`] unless `memory` has the [`packed_len`](Self::packed_len), and
    /// [`Error::TooLarge`] as there.
    pub fn pack_into(cpu: Cpu, rhs: MatRef<'_, R>, memory: &'a mut [R]) -> Result<Self> {
        let layout = Self::layout(cpu, rhs.shape())?;
        check_length(layout, memory)?;
        let (data, flat) = rhs.in_slice()?;
        layout
            .pack(cpu, cast_slice(data.as_slice()), flat.alone(), cast_slice_mut(memory))
            .map_err(Error::of)?;
        Ok(Self::of(Memory::Borrowed(memory), layout))
    }

    /// Borrows a matrix that was packed earlier, given its [`as_slice`](Self::as_slice),
    /// [`shape`](Self::shape) and [`tile_shape`](Self::tile_shape). If that may have been on another
    /// CPU, follow it with [`repacked`](Self::repacked).
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTile`] if the tile is empty or splits a byte, [`Error::TooLarge`] if the size
    /// overflows, and [`Error::WrongLength`] if `memory` has another.
    pub fn from_slice(memory: &'a [R], shape: [usize; 2], tile_shape: [usize; 2]) -> Result<Self> {
        let ([k, n], [n0, k0]) = (shape, tile_shape);
        if n0 == 0 || k0 == 0 || k0 % R::NUMBERS != 0 {
            return Err(Error::InvalidTile(Tile::new(1, n0, k0)));
        }
        let layout = PackedLayout::with_tile(R::TYPE, k, n, tile_shape);
        let layout = layout.ok_or(Error::TooLarge { shape })?;
        check_length(layout, memory)?;
        Ok(Self::of(Memory::Borrowed(memory), layout))
    }

    /// The same matrix in the tiles that `cpu` reads. It is copied only if it is in others.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if a copy does not fit in memory.
    pub fn repacked(self, cpu: Cpu) -> Result<Self> {
        let layout = Self::layout(cpu, self.shape())?;
        if layout == self.layout {
            return Ok(self);
        }
        let mut buffer = Self::room(layout)?;
        let (from, to) = (cast_slice(self.as_slice()), cast_slice_mut(buffer.as_mut_slice()));
        layout.repack(&self.layout, from, to).map_err(Error::of)?;
        Ok(Self::of(Memory::Owned(buffer), layout))
    }

    fn of(memory: Memory<'a, R>, layout: PackedLayout) -> Self {
        Self { memory, layout, summary: OnceLock::new(), elements: PhantomData }
    }

    fn room(layout: PackedLayout) -> Result<Buffer<R>> {
        let buffer = Buffer::zeros(layout.bytes() / size_of::<R>(), R::NUMBERS);
        buffer.ok_or(Error::TooLarge { shape: layout.size() })
    }

    fn layout(cpu: Cpu, [k, n]: [usize; 2]) -> Result<PackedLayout> {
        let ty = <(L, R, O) as sealed::Supported>::TYPE;
        PackedLayout::new(cpu.target(), ty, k, n).map_err(Error::of)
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

    /// The tiles, as `[N][K][N0][K0]`, padded with zeros. The top bit of each `u8` is flipped.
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

/// What a [`Matmul`](crate::Matmul) takes as its RHS: a [`&Mat`](Mat), a [`MatRef`], a [`Batch`]
/// of them, or a [`&PackedRhs`](PackedRhs) or [`&QuantizedRhs`](QuantizedRhs), which a whole
/// batch shares.
#[derive(Clone, Copy, Debug)]
pub struct Rhs<'a, L, R, O>(Source<'a, R>, PhantomData<(L, O)>);

#[derive(Clone, Copy, Debug)]
enum Source<'a, R> {
    Strided(Batch<MatRef<'a, R>>),
    /// The type is the matmul's, except for weights whose element is known only at run time.
    Packed {
        ty: MatmulType,
        layout: RhsLayout,
        shape: [usize; 2],
        /// How many matrices of that shape there are.
        count: u32,
        bytes: &'a [u8],
        summary: Option<&'a OnceLock<Box<[u8]>>>,
    },
}

impl<'a, L, R: Element, O> Rhs<'a, L, R, O>
where
    (L, R, O): Supported,
{
    const TYPE: MatmulType = <(L, R, O) as sealed::Supported>::TYPE;

    pub(crate) fn packed(
        ty: MatmulType,
        layout: RhsLayout,
        shape: [usize; 2],
        bytes: &'a [u8],
    ) -> Self {
        Self(Source::Packed { ty, layout, shape, count: 1, bytes, summary: None }, PhantomData)
    }

    /// The columns of quantized weights, as so many matrices.
    pub(crate) fn split(mut self, matrices: usize) -> Result<Self> {
        let Source::Packed { layout: RhsLayout::Quantized(_), shape: [_, n], count, .. } =
            &mut self.0
        else {
            return Err(Error::InvalidCombination(
                "of packed weights, only quantized ones can be a batch",
            ));
        };
        let divisor = u32::try_from(matrices).ok().filter(|_| n.checked_rem(matrices) == Some(0));
        *count = divisor.ok_or(Error::InvalidCombination(
            "the count of matrices does not divide the columns",
        ))?;
        *n /= matrices;
        Ok(self)
    }

    /// How many matrices packed weights are.
    #[inline(always)]
    pub(super) fn count(&self) -> u32 {
        if let Source::Packed { count, .. } = self.0 { count } else { 1 }
    }

    pub(super) fn ty(&self) -> MatmulType {
        match self.0 {
            Source::Strided(_) => Self::TYPE,
            Source::Packed { ty, .. } => ty,
        }
    }

    pub(super) fn shape(&self) -> [usize; 2] {
        match self.0 {
            Source::Strided(batch) => batch.first.shape(),
            Source::Packed { shape, .. } => shape,
        }
    }

    pub(super) fn memory(&self) -> tilewright_matmul::Memory {
        match self.0 {
            Source::Strided(batch) => batch.first.memory(),
            Source::Packed { bytes, .. } => bytes.into(),
        }
    }

    /// The summary of packed bytes, if `problem` has use for one.
    #[inline(always)]
    pub(super) fn summary_for(&self, problem: &Problem) -> Option<&'a [u8]> {
        if size_of::<R>() == 1 && problem.has_offsets() { self.summary() } else { None }
    }

    fn summary(&self) -> Option<&'a [u8]> {
        let Source::Packed { layout: RhsLayout::Packed(layout), bytes, summary, .. } = self.0
        else {
            return None;
        };
        Some(summary?.get_or_init(|| {
            let mut summary = vec![0; layout.summary_bytes()];
            layout.summarize(Cpu::detect(), bytes, &mut summary).expect("both have their lengths");
            summary.into()
        }))
    }

    /// Its stride along the outer axis and its layout, as so many matrices of this shape.
    #[inline(always)]
    pub(super) fn layout_as(
        &self,
        counts: [usize; 2],
        needed: [usize; 2],
    ) -> Result<(usize, RhsLayout)> {
        match self.0 {
            Source::Strided(batch) => batch
                .strides_as(Operand::Rhs, counts, needed)
                .map(|(outer, it)| (outer, RhsLayout::Strided(it))),
            Source::Packed { layout, shape, .. } => {
                Error::check_shape(Operand::Rhs, needed, shape).map(|()| (0, layout))
            }
        }
    }
}

impl<'a, L, R: Element, O> From<MatRef<'a, R>> for Rhs<'a, L, R, O> {
    fn from(matrix: MatRef<'a, R>) -> Self {
        Batch::from(matrix).into()
    }
}

impl<'a, L, R: Element, O> From<&'a Mat<R>> for Rhs<'a, L, R, O> {
    fn from(matrix: &'a Mat<R>) -> Self {
        matrix.view().into()
    }
}

impl<'a, L, R: Element, O> From<Batch<MatRef<'a, R>>> for Rhs<'a, L, R, O> {
    fn from(batch: Batch<MatRef<'a, R>>) -> Self {
        Self(Source::Strided(batch), PhantomData)
    }
}

impl<'a, L, R: Element, O> From<&'a PackedRhs<'_, L, R, O>> for Rhs<'a, L, R, O>
where
    (L, R, O): Supported,
{
    fn from(packed: &'a PackedRhs<'_, L, R, O>) -> Self {
        let (layout, bytes) = (RhsLayout::Packed(packed.layout), cast_slice(packed.as_slice()));
        let (shape, summary) = (packed.shape(), Some(&packed.summary));
        Self(
            Source::Packed { ty: Self::TYPE, layout, shape, count: 1, bytes, summary },
            PhantomData,
        )
    }
}

impl<'a> From<&'a QuantizedRhs<'_>> for Rhs<'a, f32, f32, f32> {
    fn from(weights: &'a QuantizedRhs<'_>) -> Self {
        let layout = RhsLayout::Quantized(weights.layout);
        Self::packed(Self::TYPE, layout, weights.shape(), weights.as_bytes())
    }
}
