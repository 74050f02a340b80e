//! Whole matmuls: what to compute, and the checks on it.

mod epilogue;
mod integers;
mod lhs;
mod plan;
mod quantized;
mod rhs;
pub(crate) mod threads;

use std::marker::PhantomData;

use tilewright_matmul::{Axis, Experts, Extras, Memory, Operands, Problem, RhsLayout, Strides};

use self::epilogue::Steps;
pub use self::lhs::QuantizedLhs;
use self::lhs::{IntoLhs, Lhs};
pub use self::plan::{Plan, Task};
pub use self::quantized::QuantizedRhs;
pub use self::rhs::{PackedRhs, Rhs};
use self::sealed::ResultOf;
use crate::{
    Batch, Cpu, Element, Error, MatMut, MatRef, Operand, Result, Rounding, Supported,
    element::sealed::Sum,
};

/// The product of an M×K matrix of `L` and a K×N matrix of `R`, as an M×N matrix of `O`.
///
/// An *epilogue* takes each sum into the result. Its steps are all optional, and are done in this order
/// however they were asked for:
///
/// `clamp(function(sum × alpha × scale + bias + beta × result) × times + plus)`
///
/// Its numbers are of `N`, and the result's of `Y`. Those are [`Element::Sum`] and `O`, unless
/// [`narrow`](Self::narrow), [`dequantize`](Self::dequantize) or [`requantize`](Self::requantize)
/// has changed them.
///
/// Integers are exact, and wrap at 32 bits. By default a float sum is one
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
pub struct Matmul<'a, L: Element, R, O, Y = O, N = <L as Element>::Sum> {
    lhs: Lhs<'a, L>,
    rhs: Rhs<'a, L, R, O>,
    accumulate: bool,
    group: usize,
    steps: Steps<'a>,
    rounding: Rounding,
    cpu: Cpu,
    threads: Option<usize>,
    elements: PhantomData<(Y, N)>,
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
            group: 1,
            steps: Steps::default(),
            rounding: Rounding::Reproducible,
            cpu: Cpu::detect(),
            threads: None,
            elements: PhantomData,
        }
    }
}

impl<'a, L: Element, R: Element, O: Element, Y: Element, N: Sum> Matmul<'a, L, R, O, Y, N>
where
    (L, R, O): Supported,
{
    /// Starts each sum from the number that is in the result. Otherwise the result is never read.
    pub fn accumulate(self) -> Self {
        Self { accumulate: true, ..self }
    }

    /// Has each matrix of the RHS's batch serve `size` products in a row, as a head of keys serves a
    /// group of heads of queries. With two axes, this is along the inner one.
    pub fn grouped(self, size: usize) -> Self {
        Self { group: size, ..self }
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
    /// - [`Error::WrongShape`], [`Error::WrongBatch`], [`Error::WrongLength`] or
    ///   [`Error::WrongBroadcast`] if the operands and the epilogue's numbers do not agree.
    /// - [`Error::WrongTile`] if the RHS was packed for another CPU.
    /// - [`Error::InvalidClamp`] if a bound is NaN, or they are out of order.
    /// - [`Error::BatchOverlap`] if the result's matrices run into each other.
    /// - [`Error::WrongActivations`] if a quantized LHS does not suit the RHS.
    /// - [`Error::InvalidRounding`] for [`Rounding::EachStep`] with a 16-bit result.
    /// - [`Error::InvalidScale`] for a scale of quantized numbers that is not finite.
    /// - [`Error::InvalidExpert`] for an expert that there is not.
    /// - [`Error::InvalidCombination`] for steps that cannot go together.
    #[inline]
    #[allow(unsafe_code)]
    pub fn run<'b>(&self, result: impl ResultOf<'b, L, R, Y>) -> Result<()> {
        let result = result.into();
        let problem = self.problem(result.view())?;
        let operands = operands(&self.lhs, &self.rhs, result.first, &problem);
        let epilogue = self.steps.epilogue(&problem)?;
        // SAFETY: the problem has the layouts of the views, which are borrowed.
        unsafe { threads::run(self.cpu, &problem, self.threads, operands, epilogue) }
            .map_err(Error::of)
    }

    /// Checks and plans the product into a result that lies as this one does, which is left as it is.
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn plan<'b>(&self, result: impl ResultOf<'b, L, R, Y>) -> Result<Plan<L, R, O, Y>> {
        let problem = self.problem(result.into().view())?;
        Plan::new(self.cpu, problem, self.threads, self.steps.epilogue(&problem)?)
    }

    #[inline(always)]
    fn problem(&self, result: Batch<MatRef<'_, Y>>) -> Result<Problem> {
        let extras = Extras { group: self.group, ..self.steps.extras(self.lhs.shape()[0])? };
        problem(&self.lhs, &self.rhs, result, self.accumulate, self.rounding, extras)
    }

    /// The same with another result, and other numbers in its epilogue.
    fn with_elements<Z, M>(self) -> Matmul<'a, L, R, O, Z, M> {
        let Self { lhs, rhs, accumulate, group, steps, rounding, cpu, threads, .. } = self;
        Matmul { lhs, rhs, accumulate, group, steps, rounding, cpu, threads, elements: PhantomData }
    }
}

/// The memory of the operands that `problem` was made of.
#[inline(always)]
fn operands<L: Element, R: Element, O: Element, Y: Element>(
    lhs: &Lhs<'_, L>,
    rhs: &Rhs<'_, L, R, O>,
    result: MatMut<'_, Y>,
    problem: &Problem,
) -> Operands<Memory, Memory>
where
    (L, R, O): Supported,
{
    let summary = rhs.summary_for(problem).map(Into::into);
    Operands { lhs: lhs.memory(), rhs: rhs.memory(), out: result.view().memory(), summary }
}

/// The problem of some operands, if their shapes agree.
#[inline(always)]
fn problem<L: Element, R: Element, O: Element, Y: Element>(
    lhs: &Lhs<'_, L>,
    rhs: &Rhs<'_, L, R, O>,
    result: Batch<MatRef<'_, Y>>,
    accumulate: bool,
    rounding: Rounding,
    extras: Extras,
) -> Result<Problem>
where
    (L, R, O): Supported,
{
    let ([m, k], [_, n], counts @ [count, batch], ty) =
        (lhs.shape(), rhs.shape(), result.counts, rhs.ty());
    let experts = Experts { count: rhs.count(), ..extras.experts };
    let m = m.saturating_mul(experts.rows());
    let groups = match extras.group {
        1 => batch,
        size if batch.checked_rem(size) == Some(0) => batch / size,
        _ => return Err(Error::InvalidCombination("the group does not divide the batch")),
    };
    if experts.count > 1 && experts.choices == 0 && experts.count as usize != groups {
        return Err(Error::WrongBatch {
            operand: Operand::Rhs,
            expected: groups,
            found: experts.count as usize,
        });
    }
    let (lhs_form, (of_lhs, lhs)) = lhs.layout_as(counts)?;
    let (of_rhs, rhs) = rhs.layout_as([count, groups], [k, n])?;
    let (of_result, out) = result.strides_as(Operand::Result, counts, [m, n])?;
    let outer = Axis { count, strides: [of_lhs, of_rhs, of_result] };
    let is_signed = |Strides { batch, row, column }| (batch | row | column).cast_signed() < 0;
    let signed =
        is_signed(lhs) || is_signed(out) || matches!(rhs, RhsLayout::Strided(it) if is_signed(it));
    let result = (Y::TYPE != O::TYPE).then_some(Y::TYPE);
    let extras = Extras { result, outer, experts, signed, ..extras };
    Ok(Problem { ty, batch, m, n, k, lhs, lhs_form, rhs, out, accumulate, rounding, extras })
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
