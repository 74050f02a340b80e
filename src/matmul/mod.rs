//! Whole matmuls: what to compute, and the checks on it.

mod quantized;
mod rhs;
pub(crate) mod threads;

use bytemuck::{cast_slice, cast_slice_mut};
use num_traits::Zero;
use tilewright_matmul::{Epilogue, Operands, Problem};

pub use self::quantized::QuantizedRhs;
pub use self::rhs::{PackedRhs, Rhs};
use self::sealed::ResultOf;
use crate::{
    Batch, Cpu, Element, Error, MatRef, Operand, Result, Rounding, Supported, element::sealed::Sum,
};

/// The product of an M×K matrix of `L` and a K×N matrix of `R`, as an M×N matrix of `O`.
///
/// Each number of the result is `clamp(sum × scale + bias)`, where every step is optional and is
/// done in [`Element::Sum`]. Integers are exact, and wrap at 32 bits. A float sum is one chain of
/// fused multiply-adds, so its bits do not depend on the strides, the batch, the threads or
/// prepacking, nor on the CPU if that has such an instruction.
///
/// ```
/// use tilewright::{Mat, MatRef, Matmul};
///
/// let a = MatRef::<i8>::row_major(&[1, 2, 3, -4, -5, -6], 2, 3)?;
/// let mut c = Mat::zeros(2, 2)?;
/// Matmul::new(a, a.transposed()).run(&mut c)?;
/// assert_eq!(c.as_slice(), [14, -32, -32, 77]);
///
/// Matmul::new(a, a.transposed()).accumulate().scale(&[1, 10]).relu().run(&mut c)?;
/// assert_eq!(c.as_slice(), [28, 0, 0, 1540]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use = "nothing is computed until `run`"]
pub struct Matmul<'a, L: Element, R, O> {
    lhs: Batch<MatRef<'a, L>>,
    rhs: Rhs<'a, L, R, O>,
    accumulate: bool,
    scale: Option<&'a [L::Sum]>,
    bias: Option<&'a [L::Sum]>,
    clamp: Option<[L::Sum; 2]>,
    cpu: Cpu,
}

impl<'a, L: Element, R: Element, O: Element> Matmul<'a, L, R, O>
where
    (L, R, O): Supported,
{
    /// `lhs · rhs`. Each is a [`&Mat`](crate::Mat), a [`MatRef`] or a [`Batch`] of them, and `rhs`
    /// may be a [`&PackedRhs`](PackedRhs) or a [`&QuantizedRhs`](QuantizedRhs).
    pub fn new(lhs: impl Into<Batch<MatRef<'a, L>>>, rhs: impl Into<Rhs<'a, L, R, O>>) -> Self {
        let (lhs, rhs, cpu) = (lhs.into(), rhs.into(), Cpu::detect());
        Self { lhs, rhs, accumulate: false, scale: None, bias: None, clamp: None, cpu }
    }

    /// Starts each sum from the number that is in the result. Otherwise the result is never read.
    pub fn accumulate(self) -> Self {
        Self { accumulate: true, ..self }
    }

    /// Multiplies each of the N columns by its own factor.
    pub fn scale(self, scale: &'a [L::Sum]) -> Self {
        Self { scale: Some(scale), ..self }
    }

    /// Adds its own term to each of the N columns, after any scale.
    pub fn bias(self, bias: &'a [L::Sum]) -> Self {
        Self { bias: Some(bias), ..self }
    }

    /// Keeps the results from `min` to `max`, after any scale and bias. A NaN result stays one.
    pub fn clamp(self, min: L::Sum, max: L::Sum) -> Self {
        Self { clamp: Some([min, max]), ..self }
    }

    /// A [`clamp`](Self::clamp) from zero up, in place of any other.
    pub fn relu(self) -> Self {
        self.clamp(L::Sum::zero(), L::Sum::GREATEST)
    }

    /// Uses no features but those of `cpu`. A [`PackedRhs`] must have been packed for it too.
    pub fn cpu(self, cpu: Cpu) -> Self {
        Self { cpu, ..self }
    }

    /// Computes the product into a [`&mut Mat`](crate::Mat), a [`MatMut`](crate::MatMut) or a
    /// [`Batch`] of them.
    ///
    /// A large product is shared among the threads of the current rayon pool, and a small one
    /// stays on this thread. Each thread keeps its workspace for the next call.
    ///
    /// # Errors
    ///
    /// - [`Error::WrongShape`], [`Error::WrongBatch`] or [`Error::WrongLength`] if the operands,
    ///   the scale and the bias do not agree.
    /// - [`Error::WrongTile`] if the RHS was packed for another CPU.
    /// - [`Error::InvalidClamp`] if a bound is NaN, or they are out of order.
    /// - [`Error::BatchOverlap`] if the result's matrices run into each other.
    pub fn run<'b>(&self, result: impl ResultOf<'b, L, R, O>) -> Result<()> {
        let result = result.into();
        let problem = self.problem(result.view())?;
        let operands = Operands {
            lhs: cast_slice(self.lhs.first.data),
            rhs: self.rhs.bytes(),
            out: cast_slice_mut(result.first.data),
            epilogue: self.epilogue(problem.n)?,
        };
        threads::run(self.cpu, &problem, operands).map_err(Error::of)
    }

    fn problem(&self, result: Batch<MatRef<'_, O>>) -> Result<Problem> {
        let ([m, k], [_, n], batch) = (self.lhs.first.shape(), self.rhs.shape(), result.count);
        Ok(Problem {
            ty: self.rhs.ty(),
            batch,
            m,
            n,
            k,
            lhs: self.lhs.strides_as(Operand::Lhs, batch, [m, k])?,
            rhs: self.rhs.layout_as(batch, [k, n])?,
            out: result.strides_as(Operand::Result, batch, [m, n])?,
            accumulate: self.accumulate,
            rounding: Rounding::Reproducible,
        })
    }

    fn epilogue(&self, columns: usize) -> Result<Epilogue<&'a [u8]>> {
        let per_column = |slice, numbers: &'a [L::Sum]| {
            Error::check_length(slice, columns, numbers.len()).map(|()| cast_slice(numbers))
        };
        Ok(Epilogue {
            scale: self.scale.map(|scale| per_column("scale", scale)).transpose()?,
            bias: self.bias.map(|bias| per_column("bias", bias)).transpose()?,
            clamp: self.clamp.map(|bounds| bounds.map(bytemuck::cast)),
        })
    }
}

mod sealed {
    use crate::{Batch, MatMut};

    /// What converts into a batch of results. It is a trait only for the sake of its message.
    #[diagnostic::on_unimplemented(
        message = "no kernel has the (LHS, RHS, result) types `{L}`, `{R}` and those of `{Self}`",
        label = "expected a `&mut Mat`, a `MatMut` or a `Batch` of `{O}`"
    )]
    pub trait ResultOf<'a, L, R, O>: Into<Batch<MatMut<'a, O>>>
    where
        O: 'a,
    {
    }

    #[diagnostic::do_not_recommend]
    impl<'a, L, R, O: 'a, T: Into<Batch<MatMut<'a, O>>>> ResultOf<'a, L, R, O> for T {}
}
