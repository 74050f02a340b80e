//! Whole matmuls: what to compute, and the checks on it.

mod lhs;
mod plan;
mod quantized;
mod rhs;
pub(crate) mod threads;

use bytemuck::{cast_slice, cast_slice_mut};
use num_traits::Zero;
use tilewright_matmul::{Epilogue, Operands, Problem};

pub use self::lhs::QuantizedLhs;
use self::lhs::{IntoLhs, Lhs};
pub use self::plan::{Plan, Task};
pub use self::quantized::QuantizedRhs;
pub use self::rhs::{PackedRhs, Rhs};
use self::sealed::ResultOf;
use crate::{
    Batch, Cpu, Element, Error, MatRef, Operand, Result, Rounding, Supported, element::sealed::Sum,
};

/// The product of an M×K matrix of `L` and a K×N matrix of `R`, as an M×N matrix of `O`.
///
/// Each number of the result is `clamp(sum × scale + bias)`, where every step is optional and is
/// done in [`Element::Sum`]. Integers are exact, and wrap at 32 bits. By default a float sum is one
/// chain of fused multiply-adds, so its bits do not depend on the strides, the batch, the threads or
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
    lhs: Lhs<'a, L>,
    rhs: Rhs<'a, L, R, O>,
    accumulate: bool,
    scale: Option<&'a [L::Sum]>,
    bias: Option<&'a [L::Sum]>,
    clamp: Option<[L::Sum; 2]>,
    rounding: Rounding,
    cpu: Cpu,
    threads: Option<usize>,
}

impl<'a, L: Element, R: Element, O: Element> Matmul<'a, L, R, O>
where
    (L, R, O): Supported,
{
    /// `lhs · rhs`. Each is a [`&Mat`](crate::Mat), a [`MatRef`] or a [`Batch`] of them, and `rhs`
    /// may be a [`&PackedRhs`](PackedRhs) or a [`&QuantizedRhs`](QuantizedRhs). With the last, `lhs`
    /// may be a [`&QuantizedLhs`](QuantizedLhs).
    pub fn new(lhs: impl IntoLhs<'a, L>, rhs: impl Into<Rhs<'a, L, R, O>>) -> Self {
        Self {
            lhs: lhs.into_lhs(),
            rhs: rhs.into(),
            accumulate: false,
            scale: None,
            bias: None,
            clamp: None,
            rounding: Rounding::Reproducible,
            cpu: Cpu::detect(),
            threads: None,
        }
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

    /// Lets float sums be rounded in another way than as one chain.
    ///
    /// With [`Rounding::Fast`] the bits depend on the CPU's features, the shapes, the strides and
    /// prepacking. They still do not depend on the threads or the caches.
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// Cuts the work into at most `count` tasks, so that no more threads take part. With 1, or 0, it
    /// all stays on the calling thread and rayon is never started.
    pub fn threads(self, count: usize) -> Self {
        Self { threads: Some(count), ..self }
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
    /// - [`Error::WrongActivations`] if a quantized LHS does not suit the RHS.
    /// - [`Error::InvalidRounding`] for [`Rounding::EachStep`] with a 16-bit result.
    #[inline]
    pub fn run<'b>(&self, result: impl ResultOf<'b, L, R, O>) -> Result<()> {
        let result = result.into();
        let problem = problem(&self.lhs, &self.rhs, result.view(), self.accumulate, self.rounding)?;
        let operands = Operands {
            lhs: self.lhs.bytes(),
            rhs: self.rhs.bytes(),
            out: cast_slice_mut(result.first.data),
            epilogue: self.epilogue(problem.n)?,
        };
        threads::run(self.cpu, &problem, self.threads, operands).map_err(Error::of)
    }

    /// Checks and plans the product into a result that lies as this one does, which is left as it is.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn plan<'b>(&self, result: impl ResultOf<'b, L, R, O>) -> Result<Plan<L, R, O>> {
        let (accumulate, rounding) = (self.accumulate, self.rounding);
        Plan::new(self, problem(&self.lhs, &self.rhs, result.into().view(), accumulate, rounding)?)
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

/// The problem of some operands, if their shapes agree.
#[inline(always)]
fn problem<L: Element, R: Element, O: Element>(
    lhs: &Lhs<'_, L>,
    rhs: &Rhs<'_, L, R, O>,
    result: Batch<MatRef<'_, O>>,
    accumulate: bool,
    rounding: Rounding,
) -> Result<Problem>
where
    (L, R, O): Supported,
{
    let ([m, k], [_, n], batch) = (lhs.shape(), rhs.shape(), result.count);
    let (ty, (lhs, lhs_form), rhs) =
        (rhs.ty(), lhs.layout_as(batch)?, rhs.layout_as(batch, [k, n])?);
    let out = result.strides_as(Operand::Result, batch, [m, n])?;
    Ok(Problem { ty, batch, m, n, k, lhs, lhs_form, rhs, out, accumulate, rounding })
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
