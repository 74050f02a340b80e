//! The product of packed matrices, and the choice of their tile.

use std::marker::PhantomData;

use tilewright_spec::{MatmulType, choice};
use tilewright_ukernels::{self as ukernels, Kernel};

use crate::{
    Cpu, Element, Error, MatRef, Operand, Packed, Result, Rounding, Supported, Tile,
    element::sealed,
};

/// The kernel that multiplies an M×K matrix of `L` by a K×N matrix of `R`, into an M×N matrix of
/// `O`, with all three [`Packed`] in one [`Tile`].
///
/// Integer results are exact, and wrap at 32 bits. [`Rounding`] describes floats. IREE has no mmt4d
/// of `u8`, and ours is only the portable kernel: use a [`Matmul`](crate::Matmul) for those.
///
/// ```
/// use tilewright::{Cpu, I4x2, Mat, MatRef, Mmt4d};
///
/// // Two outputs of four 4-bit weights each, a row for each output.
/// let weights = MatRef::row_major(I4x2::from_bytes(&[0x21, 0x43, 0xFF, 0xFF]), 2, 4)?;
///
/// let kernel = Mmt4d::<i8, I4x2, i32>::for_rows(Cpu::detect(), 1);
/// let rhs = kernel.pack_rhs(weights.transposed())?;
/// let lhs = kernel.pack_lhs(MatRef::row_major(&[1, 1, 10, 100], 1, 4)?)?;
/// // A row stride of 0 gives every row the same bias.
/// let mut sums = kernel.pack_result(MatRef::strided(&[1000, 2000], 1, 2, [0, 1])?)?;
/// kernel.accumulate(&lhs, &rhs, &mut sums)?;
///
/// let mut y = Mat::zeros(1, 2)?;
/// sums.unpack(y.view_mut())?;
/// assert_eq!(y.as_slice(), [1433, 1888]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Mmt4d<L, R, O>
where
    (L, R, O): Supported,
{
    cpu: Cpu,
    kernel: Kernel,
    elements: PhantomData<(L, R, O)>,
}

impl<L: Element, R: Element, O: Element> Mmt4d<L, R, O>
where
    (L, R, O): Supported,
{
    const TYPE: MatmulType = <(L, R, O) as sealed::Supported>::TYPE;

    /// The kernel that is fastest on `cpu` for large matrices.
    pub fn new(cpu: Cpu) -> Self {
        Self::for_rows(cpu, usize::MAX)
    }

    /// The kernel that is fastest on `cpu` when M is `rows`. It takes any other M as well.
    pub fn for_rows(cpu: Cpu, rows: usize) -> Self {
        let tile = choice::tuned(cpu.target(), Self::TYPE, Some(rows));
        Self::with_tile(cpu, tile).expect("the catalog's tiles are valid")
    }

    /// The tile that `iree_uk_query_tile_sizes_2d` gives on `cpu`.
    pub fn query_tile(cpu: Cpu) -> Tile {
        choice::query(cpu.target(), Self::TYPE)
    }

    /// The kernel for `tile`: a generated one if `cpu` has it, or else the portable one.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTile`] if a size is 0 or over 32767, or `R` has 4 bits and K0 is odd.
    pub fn with_tile(cpu: Cpu, tile: Tile) -> Result<Self> {
        Self::with_rounding(cpu, tile, Rounding::default())
    }

    /// As [`with_tile`](Self::with_tile), with floats rounded in another way than the default.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidTile`], as there.
    pub fn with_rounding(cpu: Cpu, tile: Tile, rounding: Rounding) -> Result<Self> {
        let kernel =
            Kernel::new(cpu, Self::TYPE, tile, rounding).or(Err(Error::InvalidTile(tile)))?;
        Ok(Self { cpu, kernel, elements: PhantomData })
    }

    /// The tile that this kernel's operands are packed in.
    pub fn tile(&self) -> Tile {
        self.kernel.tile()
    }

    /// Packs an M×K matrix.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn pack_lhs(&self, lhs: MatRef<'_, L>) -> Result<Packed<L>> {
        self.pack(Operand::Lhs, lhs)
    }

    /// Packs a K×N matrix. For weights that are stored N×K, pass their
    /// [`transposed`](MatRef::transposed) view.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn pack_rhs(&self, rhs: MatRef<'_, R>) -> Result<Packed<R>> {
        self.pack(Operand::Rhs, rhs)
    }

    /// Packs an M×N matrix, to [`accumulate`](Self::accumulate) into.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn pack_result(&self, result: MatRef<'_, O>) -> Result<Packed<O>> {
        self.pack(Operand::Result, result)
    }

    /// A packed M×N result of zeros.
    ///
    /// # Errors
    ///
    /// [`Error::TooLarge`] if it does not fit in memory.
    pub fn zeros(&self, rows: usize, cols: usize) -> Result<Packed<O>> {
        Packed::zeros(self.cpu, self.tile(), Operand::Result, [rows, cols])
    }

    /// Computes `result = lhs · rhs`, without allocating and without reading `result`.
    ///
    /// # Errors
    ///
    /// [`Error::WrongOperand`] or [`Error::WrongTile`] if a matrix was packed for another place or
    /// kernel, and [`Error::WrongShape`] if the shapes do not agree.
    pub fn multiply(&self, lhs: &Packed<L>, rhs: &Packed<R>, result: &mut Packed<O>) -> Result<()> {
        self.run(lhs, rhs, result, false)
    }

    /// Computes `result += lhs · rhs`, without allocating.
    ///
    /// # Errors
    ///
    /// Those of [`multiply`](Self::multiply).
    pub fn accumulate(
        &self,
        lhs: &Packed<L>,
        rhs: &Packed<R>,
        result: &mut Packed<O>,
    ) -> Result<()> {
        self.run(lhs, rhs, result, true)
    }

    fn pack<T: Element>(&self, operand: Operand, source: MatRef<'_, T>) -> Result<Packed<T>> {
        let mut packed = Packed::zeros(self.cpu, self.tile(), operand, source.shape())?;
        packed.pack(source)?;
        Ok(packed)
    }

    fn run(
        &self,
        lhs: &Packed<L>,
        rhs: &Packed<R>,
        result: &mut Packed<O>,
        accumulate: bool,
    ) -> Result<()> {
        let ([rows, depth], [_, cols]) = (lhs.shape(), rhs.shape());
        lhs.check(Operand::Lhs, self.tile(), [rows, depth])?;
        rhs.check(Operand::Rhs, self.tile(), [depth, cols])?;
        result.check(Operand::Result, self.tile(), [rows, cols])?;

        let ([m, k], [n, _]) = (lhs.tiles(), rhs.tiles());
        let op = ukernels::Mmt4d { m, n, k, accumulate };
        let too_large = if n > m.max(k) { rhs.too_large() } else { lhs.too_large() };
        self.kernel.run(op, lhs.panels(), rhs.panels(), result.panels_mut()).or(too_large)
    }
}
