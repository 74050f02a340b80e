//! A plan with its data, as tasks that can be handed to threads.

use super::Plan;
use super::pieces::Piece;
use crate::drivers::{Dims, Job};
use crate::memory::Room;
use crate::sink::{Ops, Sink};
use crate::view::View;
use crate::{Epilogue, Error, Memory, Rooms};
use core::marker::PhantomData;
use core::ops::Range;
use tilewright_ukernels::cache::{covering, divide};

/// The data of a matmul, in byte slices or as [`Memory`]. Each starts at its first element.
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
    /// Those of the plan's matrices.
    starts: [*mut u8; 3],
    ops: Ops,
    range: Range<usize>,
    out: PhantomData<&'a mut [u8]>,
}

// SAFETY: the inputs are only read, and no other `Tasks` touches these tasks' part of the result.
unsafe impl Send for Tasks<'_> {}

impl Plan {
    /// Checks the operands against the plan, and gives all of its tasks.
    #[inline]
    pub fn bind<'a>(
        &'a self,
        operands: Operands<&'a [u8], &'a mut [u8]>,
    ) -> Result<Tasks<'a>, Error> {
        // SAFETY: the slices are borrowed for as long as the tasks live.
        unsafe { self.bind_raw(operands, 0..self.tasks()) }
    }

    /// [`bind`](Self::bind) for memory that cannot be borrowed, and some of the tasks.
    ///
    /// # Safety
    /// Each buffer must be null, or as long as it says for `'a`. The result must overlap no input.
    /// The tasks must exist, and not be bound to this result elsewhere.
    #[inline]
    pub unsafe fn bind_raw<'a>(
        &'a self,
        Operands { lhs, rhs, out, epilogue }: Operands<impl Into<Memory>, impl Into<Memory>>,
        range: Range<usize>,
    ) -> Result<Tasks<'a>, Error> {
        let ty = self.ty;
        let lhs = lhs.into().holding("LHS", self.spans[0], ty.lhs())?;
        let rhs = rhs.into().holding("RHS", self.spans[1], ty.rhs())?;
        let out = out.into().holding("result", self.spans[2], ty.out())?;
        let starts = if self.transposed { [rhs, lhs, out] } else { [lhs, rhs, out] };
        let ops = epilogue.ops(ty.sum(), self.columns)?;
        Ok(Tasks { plan: self, starts, ops, range, out: PhantomData })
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

    /// Runs them, one after another.
    #[inline]
    pub fn run(self, workspace: &mut [u8]) -> Result<(), Error> {
        let rooms = self.plan.rooms(workspace.into())?;
        // SAFETY: the rooms are cut from a slice that is borrowed.
        unsafe { self.run_in(rooms) };
        Ok(())
    }

    /// [`run`](Self::run) in memory that cannot be borrowed.
    ///
    /// # Safety
    /// Each room must be as long as it says, aligned for sums, and used by nothing else meanwhile.
    #[inline(always)]
    pub unsafe fn run_in(&self, rooms: Rooms<Memory>) {
        let pieces = self.plan.pieces.of(&self.range);
        // SAFETY: `bind_raw` checked the operands, and the caller vouches for the rooms.
        unsafe {
            match &self.plan.small {
                Some(small) if self.ops.as_slice().is_empty() => small.run(self.starts, pieces),
                _ => self.drive(
                    pieces,
                    Rooms {
                        lhs: Room::new(rooms.lhs),
                        rhs: Room::new(rooms.rhs),
                        sums: Room::new(rooms.sums),
                    },
                ),
            }
        }
    }

    #[inline(never)]
    fn drive(&self, pieces: Range<usize>, rooms: Rooms<Room<'_>>) {
        let Plan { cpu, ty, accumulate, ref matrices, panel, transposed, ref driver, .. } =
            *self.plan;
        for Piece { batch, origin: [i, j], size: [m, n] } in
            pieces.map(|it| self.plan.pieces.get(it))
        {
            // SAFETY: `bind_raw` found the operands to span these matrices, and the ops their columns.
            let ([lhs, rhs], sink) = unsafe {
                let out = View::new(self.starts[2], matrices[2], batch);
                let inputs = [0, 1].map(|it| View::new(self.starts[it], matrices[it], batch));
                (inputs, Sink::new(cpu, out, transposed, accumulate, ty.sum(), self.ops.as_slice()))
            };
            let rhs = match panel {
                Some(n0) => rhs.rows(divide(j, n0).0, covering(n, n0)),
                None => rhs.columns(j, n),
            };
            let (size, sink) = (Dims { m, n, k: lhs.size()[1] }, sink.part([i, j], [m, n]));
            driver.run(&Job {
                cpu,
                size,
                lhs: lhs.rows(i, m),
                rhs,
                is_packed: panel.is_some(),
                sink,
                rooms,
            });
        }
    }
}
