//! The LHS of a whole matmul: as it lies, or quantized once for many products.

use std::fmt;

use bytemuck::{cast_slice, cast_slice_mut};
use tilewright_matmul::{ActivationLayout, LhsForm, Memory, Strides};

use crate::{Batch, Cpu, Element, Error, MatRef, Operand, QuantizedRhs, Result, buffer::Buffer};

/// M×K activations that have been rounded to 8 bits, for products with [quantized](QuantizedRhs) weights.
///
/// Each task of such a product otherwise rounds the rows that it needs. This does it once, for all
/// tasks and for any weights of the same K and format. The results have the same bits.
///
/// ```
/// use tilewright::{Mat, MatRef, Matmul, Quantization, QuantizedLhs, QuantizedRhs};
///
/// let quantize = |w: &[f32]| QuantizedRhs::quantize(MatRef::row_major(w, 64, 1)?, Quantization::Q4_0);
/// let (gate, up) = (quantize(&[0.5; 64])?, quantize(&[-2.0; 64])?);
///
/// let x = QuantizedLhs::new(MatRef::row_major(&[1.0; 64], 1, 64)?, &gate)?;
/// let mut y = Mat::zeros(1, 1)?;
/// Matmul::new(&x, &gate).run(&mut y)?;
/// Matmul::new(&x, &up).accumulate().run(&mut y)?;
/// assert_eq!(y.as_slice(), [-96.0]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone)]
pub struct QuantizedLhs {
    buffer: Buffer<i8>,
    shape: [usize; 2],
}

impl QuantizedLhs {
    /// Quantizes `lhs` for products with `weights`, and with others like them.
    ///
    /// # Errors
    ///
    /// [`Error::WrongShape`] unless it has the weights' K, and [`Error::TooLarge`] if it does not fit
    /// in memory.
    pub fn new(lhs: MatRef<'_, f32>, weights: &QuantizedRhs<'_>) -> Result<Self> {
        Self::for_cpu(Cpu::detect(), lhs, weights)
    }

    /// As [`new`](Self::new), for a matmul that is [restricted](crate::Matmul::cpu) to `cpu`.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn for_cpu(cpu: Cpu, lhs: MatRef<'_, f32>, weights: &QuantizedRhs<'_>) -> Result<Self> {
        let shape @ [rows, _] = lhs.shape();
        Error::check_shape(Operand::Lhs, [rows, weights.shape()[0]], shape)?;
        let layout = ActivationLayout::new(cpu, weights.layout, rows).map_err(Error::of)?;
        let mut buffer = Buffer::zeros(layout.bytes(), 1).ok_or(Error::TooLarge { shape })?;
        let ((data, flat), room) = (lhs.in_slice()?, buffer.as_mut_slice());
        layout
            .quantize(cast_slice(data.as_slice()), flat.alone(), cast_slice_mut(room))
            .map_err(Error::of)?;
        Ok(Self { buffer, shape })
    }
}

impl fmt::Debug for QuantizedLhs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "QuantizedLhs({}x{})", self.shape[0], self.shape[1])
    }
}

/// Either kind.
#[derive(Clone, Copy, Debug)]
pub enum Lhs<'a, L> {
    Strided(Batch<MatRef<'a, L>>),
    Quantized(&'a QuantizedLhs),
}

/// What a matmul takes as its LHS. Only this crate can name it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an LHS of `{L}`",
    label = "expected a `&Mat`, a `MatRef`, a `Batch` or a `&QuantizedLhs`"
)]
pub trait IntoLhs<'a, L> {
    fn into_lhs(self) -> Lhs<'a, L>;
}

impl<'a, L: 'a, T: Into<Batch<MatRef<'a, L>>>> IntoLhs<'a, L> for T {
    fn into_lhs(self) -> Lhs<'a, L> {
        Lhs::Strided(self.into())
    }
}

impl<'a> IntoLhs<'a, f32> for &'a QuantizedLhs {
    fn into_lhs(self) -> Lhs<'a, f32> {
        Lhs::Quantized(self)
    }
}

impl<L: Element> Lhs<'_, L> {
    pub(super) fn shape(&self) -> [usize; 2] {
        match self {
            Self::Strided(batch) => batch.first.shape(),
            Self::Quantized(quantized) => quantized.shape,
        }
    }

    pub(super) fn memory(&self) -> Memory {
        match *self {
            Self::Strided(batch) => batch.first.memory(),
            Self::Quantized(quantized) => cast_slice::<_, u8>(quantized.buffer.as_slice()).into(),
        }
    }

    /// Its form and its strides, in so many products.
    #[inline(always)]
    pub(super) fn layout_as(&self, counts: [usize; 2]) -> Result<(LhsForm, (usize, Strides))> {
        Ok(match self {
            Self::Strided(batch) => {
                (LhsForm::Plain, batch.strides_as(Operand::Lhs, counts, self.shape())?)
            }
            Self::Quantized(_) => (LhsForm::Quantized, Default::default()),
        })
    }
}
