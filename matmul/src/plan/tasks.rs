//! A plan with its data, as tasks that can be handed to threads.

use super::{Plan, Route};
use crate::epilogue::Given;
use crate::rhs::Summary;
use crate::{Epilogue, Error, Memory, Rooms};
use core::marker::PhantomData;
use core::ops::Range;

/// The data of a matmul, in byte slices or as [`Memory`]. Each starts at its first element.
#[derive(Clone, Copy, Debug)]
pub struct Operands<In, Out> {
    /// The LHS.
    pub lhs: In,
    /// The RHS, strided or packed as the problem says.
    pub rhs: In,
    /// The result.
    pub out: Out,
    /// What [`summarize`](crate::PackedLayout::summarize) wrote of a packed RHS, if that is known.
    pub summary: Option<In>,
}

/// Some of a plan's tasks, with sole access to their part of the result.
pub struct Tasks<'a> {
    pub(super) plan: &'a Plan,
    /// Those of the plan's matrices.
    pub(super) starts: [*mut u8; 3],
    /// Unless it is empty.
    pub(super) epilogue: Option<&'a dyn Given>,
    pub(super) summary: Option<Summary>,
    pub(super) range: Range<usize>,
    out: PhantomData<&'a mut [u8]>,
}

// SAFETY: the inputs are only read, and no other `Tasks` touches these tasks' part of the result.
unsafe impl Send for Tasks<'_> {}

impl Plan {
    /// Checks an epilogue alone, as binding does.
    pub fn check(&self, epilogue: &Epilogue<&[u8]>) -> Result<(), Error> {
        // SAFETY: the buffers are slices.
        unsafe { epilogue.tables(&self.extent).map(drop) }
    }

    /// Checks the operands against the plan, and gives all of its tasks.
    #[inline(always)]
    pub fn bind<'a>(
        &'a self,
        operands: Operands<&'a [u8], &'a mut [u8]>,
        epilogue: &'a Epilogue<impl AsRef<[u8]> + Sync>,
    ) -> Result<Tasks<'a>, Error> {
        if self.is_signed {
            return Err(Error::Extras("no slice starts within a matrix whose strides are signed"));
        }
        // SAFETY: the slices are borrowed for as long as the tasks live.
        unsafe { self.bind_raw(operands, epilogue, 0..self.tasks()) }
    }

    /// [`bind`](Self::bind) for memory that cannot be borrowed, and some of the tasks.
    ///
    /// # Safety
    /// Each buffer must be null, or valid for `'a` at each place that the problem has within its length.
    /// The result must overlap no input.
    /// The tasks must exist, and not be bound to this result elsewhere.
    #[inline(always)]
    pub unsafe fn bind_raw<'a, B>(
        &'a self,
        Operands { lhs, rhs, out, summary }: Operands<impl Into<Memory>, impl Into<Memory>>,
        epilogue: &'a Epilogue<B>,
        range: Range<usize>,
    ) -> Result<Tasks<'a>, Error>
    where
        Epilogue<B>: Given,
    {
        let epilogue = (!epilogue.is_empty()).then_some::<&dyn Given>(epilogue);
        if matches!(self.route, Route::Experts(_)) && epilogue.is_none() {
            self.extent.check_routing(false)?;
        }
        let [of_lhs, of_rhs, of_out] = self.elements;
        let lhs = match &self.route {
            // SAFETY: the caller vouches for the buffer.
            Route::Activations(layout) => unsafe { layout.strips_in(lhs.into())? },

            _ => lhs.into().holding("LHS", self.spans[0], of_lhs)?,
        };
        let rhs = rhs.into().holding("RHS", self.spans[1], of_rhs)?;
        let out = out.into().holding("result", self.spans[2], of_out)?;
        let starts = if self.transposed { [rhs, lhs, out] } else { [lhs, rhs, out] };
        // SAFETY: the caller vouches for the buffers.
        epilogue.map_or(Ok(()), |it| unsafe { it.tables(&self.extent) }.map(drop))?;
        let summary = summary
            .filter(|_| self.panel.is_some())
            .map(|it| Summary::checked(it.into(), self.extent.sizes[3]))
            .transpose()?;
        Ok(Tasks { plan: self, starts, epilogue, summary, range, out: PhantomData })
    }
}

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

    /// Takes away the first, if there is one.
    pub fn split_first(&mut self) -> Option<Self> {
        self.range.next().map(|task| Self { range: task..task + 1, ..*self })
    }

    /// Runs them, one after another. `lend` is called if they need a workspace, with its size and with
    /// what is to be done in it.
    #[inline(always)]
    pub fn run(
        self,
        lend: impl FnOnce(usize, &mut dyn FnMut(&mut [u8]) -> Result<(), Error>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if self.run_bare() {
            return Ok(());
        }
        lend(self.plan.workspace_bytes(), &mut |workspace| {
            // SAFETY: the rooms are cut from a slice that is borrowed.
            self.plan.rooms(workspace.into()).map(|rooms| unsafe { self.drive(rooms) })
        })
    }

    /// [`run`](Self::run) in memory that cannot be borrowed.
    ///
    /// # Safety
    /// Each room must be as long as it says, aligned for sums, and used by nothing else meanwhile.
    #[inline(always)]
    pub unsafe fn run_in(&self, rooms: Rooms<Memory>) {
        if !self.run_bare() {
            // SAFETY: the caller vouches for the rooms.
            unsafe { self.drive(rooms) }
        }
    }

    /// Runs them if the kernels are all that it takes, and says so.
    #[inline(always)]
    fn run_bare(&self) -> bool {
        match &self.plan.route {
            Route::Small(small) if self.plan.is_bare && self.epilogue.is_none() => {
                // SAFETY: `bind_raw` checked the operands.
                unsafe { small.run(self.starts, self.plan.pieces.of(&self.range)) };
                true
            }
            _ => false,
        }
    }
}
