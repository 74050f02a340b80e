//! A plan with its data, as tasks that can be handed to threads.

use crate::epilogue::Finish;
use crate::error::check;
use crate::job::Job;
use crate::matrix::Matrix;
use crate::plan::{Method, Piece};
use crate::{Epilogue, Error, Plan, RhsLayout};
use core::marker::PhantomData;
use core::ops::Range;
use tilewright_ukernels::cache::LINE;

/// The data of a matmul, in byte slices or behind pointers. Each starts at its first element.
#[derive(Clone, Copy, Debug)]
pub struct Operands<In, Out> {
    /// The LHS.
    pub lhs: In,
    /// The RHS, strided or packed as the problem says.
    pub rhs: In,
    /// The result.
    pub out: Out,
    /// What happens to the sums.
    pub epilogue: Epilogue<In>,
}

/// Some of a plan's tasks, with sole access to their part of the result.
#[derive(Debug)]
pub struct Tasks<'a> {
    plan: &'a Plan,
    operands: Operands<*const u8, *mut u8>,
    range: Range<usize>,
    out: PhantomData<&'a mut [u8]>,
}

// SAFETY: the inputs are only read, and no other `Tasks` touches these tasks' part of the result.
unsafe impl Send for Tasks<'_> {}

impl Tasks<'_> {
    /// How many tasks these are.
    #[inline]
    pub fn count(&self) -> usize {
        self.range.len()
    }

    /// Takes away the later half.
    pub fn split_off(&mut self) -> Self {
        let Range { start, end } = self.range;
        self.range.end = start.midpoint(end);
        Self { range: self.range.end..end, ..*self }
    }

    /// Runs them, one after another.
    #[inline]
    pub fn run(self, workspace: &mut [u8]) -> Result<(), Error> {
        check("workspace", workspace, self.plan.workspace_bytes(), 8)?;
        // SAFETY: `bind` checked the operands, and the workspace was checked just now.
        unsafe { self.plan.run_unchecked(&self.operands, self.range, workspace.as_mut_ptr()) };
        Ok(())
    }
}

impl Plan {
    /// Checks the operands against the plan, and gives all of its tasks.
    #[inline]
    pub fn bind<'a>(
        &'a self,
        operands: Operands<&'a [u8], &'a mut [u8]>,
    ) -> Result<Tasks<'a>, Error> {
        let Operands { lhs, rhs, out, epilogue: Epilogue { scale, bias, clamp } } = operands;
        let (ty, columns) =
            (self.problem.ty, if self.transposed { self.problem.m } else { self.problem.n });
        check("LHS", lhs, self.spans[0], ty.lhs().bits())?;
        check("RHS", rhs, self.spans[1], ty.rhs().bits())?;
        check("result", out, self.spans[2], ty.out().bits())?;
        let per_column = |name, data: Option<&[u8]>| {
            data.map(|data| {
                check(name, data, columns.saturating_mul(4), 32).map(|()| data.as_ptr())
            })
            .transpose()
        };
        let epilogue =
            Epilogue { scale: per_column("scale", scale)?, bias: per_column("bias", bias)?, clamp };
        let operands =
            Operands { lhs: lhs.as_ptr(), rhs: rhs.as_ptr(), out: out.as_mut_ptr(), epilogue };
        Ok(Tasks { plan: self, operands, range: 0..self.tasks(), out: PhantomData })
    }

    /// The bytes that the LHS, the RHS and the result span.
    pub fn operand_bytes(&self) -> [usize; 3] {
        self.spans
    }

    /// Runs some of the tasks on pointers.
    ///
    /// # Safety
    /// The tasks must exist, and not be running elsewhere. The operands must be aligned and hold
    /// what the problem describes, and the result must overlap no input. The workspace must have
    /// [`workspace_bytes`](Self::workspace_bytes) that nothing else uses meanwhile.
    pub unsafe fn run_unchecked(
        &self,
        operands: &Operands<*const u8, *mut u8>,
        tasks: Range<usize>,
        workspace: *mut u8,
    ) {
        let (problem, Operands { lhs, rhs, out, epilogue }) = (&self.problem, *operands);
        let (lhs, rhs) = if self.transposed { (rhs, lhs) } else { (lhs, rhs) };
        let rooms = carve(workspace, self.method.workspace());
        for Piece { batch, origin: origin @ [row, column], size: [m, n] } in self.pieces(tasks) {
            let (rhs_element, rhs_strides) = problem.rhs_strides();
            let job = Job {
                cpu: self.cpu,
                size: [m, n, problem.k],
                lhs: Matrix::new(problem.ty.lhs(), lhs, problem.lhs, batch).at(row, 0),
                rhs: Matrix::new(rhs_element, rhs, rhs_strides, batch).at(0, column),
                prepacked: !matches!(problem.rhs, RhsLayout::Strided(_)),
                out: Matrix::new(problem.ty.out(), out, problem.out, batch).at(row, column),
                accumulate: problem.accumulate,
                finish: Finish { epilogue, transposed: self.transposed, origin },
            };
            // SAFETY: the piece lies within the operands, and is no larger than was planned for.
            unsafe {
                match &self.method {
                    Method::InPlace(method) => method.run(&job, rooms),
                    Method::Tiled(method) => method.run(&job, rooms),
                    Method::Quantized(method) => method.run(&job, rooms),
                }
            }
        }
    }
}

/// Cuts a workspace into parts that each start a cache line.
fn carve(mut rest: *mut u8, parts: [usize; 3]) -> [*mut u8; 3] {
    parts.map(|bytes| {
        let start = rest.map_addr(|address| address.next_multiple_of(LINE));
        rest = start.wrapping_add(bytes);
        start
    })
}
