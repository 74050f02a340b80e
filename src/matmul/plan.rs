//! A matmul that is planned once, and run on any operands that lie in the same way.

use std::marker::PhantomData;
use std::{fmt, iter};

use tilewright_matmul::{self as matmul, Epilogue, Problem, Tasks};

use super::lhs::IntoLhs;
use super::sealed::ResultOf;
use super::{Rhs, operands, problem, threads};
use crate::buffer::Buffer;
use crate::{Cpu, Element, Error, Operand, Result, Supported};

/// A [`Matmul`](crate::Matmul) without its matrices, from [`Matmul::plan`](crate::Matmul::plan).
///
/// It runs on any matrices that have the shapes, strides and packing of those that it was made for.
/// All else is as it was asked of the `Matmul`: the plan has its own copy of the epilogue's numbers. Any
/// number of threads can use it at once.
///
/// ```
/// use tilewright::{Mat, MatRef, Matmul};
///
/// let quarter_turn = MatRef::<f32>::row_major(&[0.0, 1.0, -1.0, 0.0], 2, 2)?;
/// let (mut from, mut to) = (Mat::zeros(1, 2)?, Mat::zeros(1, 2)?);
/// from.as_mut_slice().copy_from_slice(&[3.0, 4.0]);
///
/// let plan = Matmul::new(&from, quarter_turn).plan(&mut to)?;
/// plan.run(&from, quarter_turn, &mut to)?;
/// plan.run(&to, quarter_turn, &mut from)?;
/// assert_eq!(from.as_slice(), [-3.0, -4.0]);
/// # Ok::<(), tilewright::Error>(())
/// ```
#[derive(Clone)]
pub struct Plan<L: Element, R, O, Y = O> {
    problem: Problem,
    plan: matmul::Plan,
    epilogue: Epilogue<Buffer<u8>>,
    elements: PhantomData<(L, R, O, Y)>,
}

/// A part of one run of a [`Plan`], which can be sent to any thread.
#[must_use = "the result is complete only once every task has run"]
pub struct Task<'a>(Tasks<'a>);

impl<L: Element, R: Element, O: Element, Y: Element> Plan<L, R, O, Y>
where
    (L, R, O): Supported,
{
    pub(super) fn new(
        cpu: Cpu,
        problem: Problem,
        threads: Option<usize>,
        epilogue: &Epilogue<&[u8]>,
    ) -> Result<Self> {
        let plan = threads::plan(cpu, &problem, threads).map_err(Error::of)?;
        plan.check(epilogue).map_err(Error::of)?;
        let epilogue = epilogue.try_map(|_, bytes| {
            let mut copy =
                Buffer::zeros(1, bytes.len()).ok_or(Error::TooLarge { shape: [1, bytes.len()] })?;
            copy.as_mut_slice().copy_from_slice(bytes);
            Ok(copy)
        })?;
        Ok(Self { problem, plan, epilogue, elements: PhantomData })
    }

    /// Computes the product, as [`Matmul::run`](crate::Matmul::run) does.
    ///
    /// # Errors
    ///
    /// [`Error::NotAsPlanned`] for operands that agree with each other but not with the plan, and else
    /// as there.
    #[inline]
    pub fn run<'a>(
        &'a self,
        lhs: impl IntoLhs<'a, L>,
        rhs: impl Into<Rhs<'a, L, R, O>>,
        result: impl ResultOf<'a, L, R, Y>,
    ) -> Result<()> {
        threads::share(self.bind(lhs, rhs, result)?).map_err(Error::of)
    }

    /// The same work as tasks, for threads of your own. They may run in any order, or all at once.
    ///
    /// There are no more than [`Matmul::threads`](crate::Matmul::threads) allowed, and just one if there is little work.
    ///
    /// ```
    /// use tilewright::{Mat, Matmul};
    ///
    /// let (a, mut c) = (Mat::<f32>::zeros(300, 300)?, Mat::zeros(300, 300)?);
    /// let plan = Matmul::new(&a, &a).bias(&[1.0; 300]).threads(4).plan(&mut c)?;
    ///
    /// let tasks = plan.tasks(&a, &a, &mut c)?;
    /// std::thread::scope(|scope| tasks.for_each(|task| _ = scope.spawn(|| task.run())));
    /// assert!(c.as_slice().iter().all(|&sum| sum == 1.0));
    /// # Ok::<(), tilewright::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`run`](Self::run).
    pub fn tasks<'a>(
        &'a self,
        lhs: impl IntoLhs<'a, L>,
        rhs: impl Into<Rhs<'a, L, R, O>>,
        result: impl ResultOf<'a, L, R, Y>,
    ) -> Result<impl Iterator<Item = Task<'a>> + Send> {
        let mut tasks = self.bind(lhs, rhs, result)?;
        Ok(iter::from_fn(move || tasks.split_first().map(Task)))
    }

    #[inline(always)]
    #[allow(unsafe_code)]
    fn bind<'a>(
        &'a self,
        lhs: impl IntoLhs<'a, L>,
        rhs: impl Into<Rhs<'a, L, R, O>>,
        result: impl ResultOf<'a, L, R, Y>,
    ) -> Result<Tasks<'a>> {
        let (lhs, rhs, result) = (lhs.into_lhs(), rhs.into(), result.into());
        let Problem { accumulate, rounding, extras, .. } = self.problem;
        let given = problem(&lhs, &rhs, result.view(), accumulate, rounding, extras)?;
        if given != self.problem {
            return Err(Error::NotAsPlanned(stranger(&given, &self.problem)));
        }
        let operands = operands(&lhs, &rhs, result.first, &given);
        // SAFETY: the plan has the layouts of the views, which are borrowed for as long as the tasks live.
        unsafe { self.plan.bind_raw(operands, &self.epilogue, 0..self.plan.tasks()) }
            .map_err(Error::of)
    }
}

/// The first operand in which two problems differ.
#[cold]
fn stranger(a: &Problem, b: &Problem) -> Operand {
    let differs =
        |operand: usize| a.extras.outer.strides[operand] != b.extras.outer.strides[operand];
    if (a.m, a.k, a.lhs, a.lhs_form) != (b.m, b.k, b.lhs, b.lhs_form) || differs(0) {
        Operand::Lhs
    } else if (a.ty, a.n, a.rhs) != (b.ty, b.n, b.rhs) || differs(1) {
        Operand::Rhs
    } else {
        Operand::Result
    }
}

impl Task<'_> {
    /// Computes its part of the result, on this thread.
    pub fn run(self) {
        threads::run_here(self.0).expect("a thread's workspace grows to fit");
    }
}

impl<L: Element, R, O, Y> fmt::Debug for Plan<L, R, O, Y> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Problem { ty, batch, m, n, k, .. } = self.problem;
        write!(f, "Plan({batch} of {m}x{n}x{k}, {ty}, in {} tasks)", self.plan.tasks())
    }
}

impl fmt::Debug for Task<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Task").finish_non_exhaustive()
    }
}
