//! Turns the pieces of some tasks into jobs, each with its ops, and hands those to the driver.

use super::pieces::Piece;
use super::{Route, Tasks};
use crate::drivers::{Dims, Job};
use crate::epilogue::{Position, Table};
use crate::memory::Room;
use crate::problem::Matrix;
use crate::sink::{Ops, Sink};
use crate::view::View;
use crate::{Epilogue, Memory, Rooms};
use core::ops::Range;
use tilewright_ukernels::cache::divide;

/// One repeat of the batch of a plan's matrices.
struct Batch<'a> {
    tasks: &'a Tasks<'a>,
    epilogue: &'a Epilogue<Table>,
    starts: [*mut u8; 3],
    /// Where it starts along the user's outer axis, and in the user's batch.
    first: [usize; 2],
    rooms: Rooms<Room<'a>>,
}

impl Tasks<'_> {
    /// # Safety
    /// As for [`run_in`](Self::run_in).
    #[inline(never)]
    pub(super) unsafe fn drive(&self, Rooms { lhs, rhs, sums }: Rooms<Memory>) {
        let (plan, mut pieces) = (self.plan, self.plan.pieces.of(&self.range));
        // SAFETY: the caller vouches for the rooms.
        let rooms =
            unsafe { Rooms { lhs: Room::new(lhs), rhs: Room::new(rhs), sums: Room::new(sums) } };
        // SAFETY: the buffers are those that were bound.
        let tables = self.epilogue.map(|it| unsafe { it.tables(&plan.extent) });
        let epilogue =
            tables.as_ref().map_or(&Epilogue::NONE, |it| it.as_ref().expect("binding checked it"));
        let _mode = plan.driver.enter();
        while !pieces.is_empty() {
            let ([groups, axis], (repeat, first)) =
                (&plan.axes, divide(pieces.start, plan.pieces.each));
            let (outer, group) = divide(repeat, groups.count);
            let starts = [0, 1, 2].map(|it| {
                let skipped = outer
                    .wrapping_mul(axis.strides[it])
                    .wrapping_add(group.wrapping_mul(groups.strides[it]));
                self.starts[it].wrapping_add(plan.matrices[it].element.bytes(skipped))
            });
            let count = pieces.len().min(plan.pieces.each - first);
            let products = group * divide(plan.extent.sizes[1], groups.count).0;
            Batch { tasks: self, epilogue, starts, first: [outer, products], rooms }
                .run(first..first + count);
            pieces.start += count;
        }
    }
}

impl<'a> Batch<'a> {
    #[inline(always)]
    fn run(&self, pieces: Range<usize>) {
        let (plan, epilogue) = (self.tasks.plan, self.epilogue);
        let m = plan.extent.sizes[2];
        let follows_on = epilogue.follows_on(m);
        // The user's columns would not repeat down a stack of transposed results.
        let stacks = follows_on && (!plan.transposed || epilogue.is_empty());
        if let Route::Small(small) = &plan.route
            && small.stacks
            && (stacks || small.together == 1 && follows_on)
        {
            for first in pieces.clone().step_by(small.together) {
                let (count, mut ops) = (small.together.min(pieces.end - first), Ops::none());
                // SAFETY: these matrices lie within those of the pieces, and the numbers follow on.
                unsafe {
                    let mut job = self.job(&small.stacked(plan.matrices, count), first);
                    epilogue.add_to(
                        &mut ops,
                        &plan.extent,
                        self.position(first, [0, 0]),
                        job.sink.out(),
                    );
                    job.sink = job.sink.with_ops(&ops);
                    small.run_stacked(&plan.driver, &job, count);
                }
            }
            return;
        }
        // The user's rows may be those of several products, which the epilogue may have to take in turn.
        let side = usize::from(plan.transposed);
        for Piece { batch, mut origin, mut size } in pieces.map(|it| plan.pieces.get(it)) {
            let end = origin[side] + size[side];
            while origin[side] < end {
                let next = if follows_on { end } else { end.min((origin[side] / m + 1) * m) };
                size[side] = next - origin[side];
                // SAFETY: these are the plan's matrices.
                let job = unsafe { self.job(&plan.matrices, batch) };
                let job = match plan.route {
                    Route::Experts(_) => Job { sink: job.sink.part(origin, size), ..job },
                    _ => job.piece(origin, size),
                };
                self.run_job(job, self.position(batch, origin));
                origin[side] = next;
            }
        }
    }

    #[inline(always)]
    fn run_job(&self, mut job: Job<'a>, position: Position) {
        let (plan, epilogue) = (self.tasks.plan, self.epilogue);
        let (mut ops, mut driver) = (Ops::none(), &plan.driver);
        if let Route::Offsets(offsets) = &plan.route {
            let more = epilogue.more.as_ref();
            let zero_points = [0, 1].map(|side| Some(more?.zero_points[side]?.at(position)));
            let summary = self.tasks.summary.map(|it| it.from(position.indices[3]));
            // SAFETY: both were checked for the extent, in which the job lies.
            driver = unsafe { offsets.correct(&mut job, zero_points, summary, &mut ops) }
                .unwrap_or(driver);
        }
        epilogue.add_to(&mut ops, &plan.extent, position, job.sink.out());
        // SAFETY: the ops were made for this job.
        let job = Job { sink: unsafe { job.sink.with_ops(&ops) }, ..job };
        match plan.route {
            Route::Sections(sections) => sections.run(driver, &job),
            Route::Experts(routing) => {
                let named = epilogue.more.as_ref().and_then(|it| Some(it.experts?.at(position)));
                // SAFETY: they were checked for the extent, in which the job lies.
                unsafe { routing.run(driver, &job, position.indices, named) }
            }
            _ => driver.run(&job),
        }
    }

    /// Where a place in one of the plan's results is to the user.
    #[inline(always)]
    fn position(&self, batch: usize, origin: [usize; 2]) -> Position {
        let (transposed, m) = (self.tasks.plan.transposed, self.tasks.plan.extent.sizes[2]);
        let [row, column] = if transposed { [origin[1], origin[0]] } else { origin };
        let (later, row) = if row < m { (0, row) } else { divide(row, m) };
        Position {
            indices: [self.first[0], self.first[1] + batch + later, row, column],
            transposed,
        }
    }

    /// One whole product, with no ops.
    ///
    /// # Safety
    /// The matrices must lie within those that `bind_raw` checked.
    #[inline(always)]
    unsafe fn job(&self, matrices: &[Matrix; 3], batch: usize) -> Job<'a> {
        let plan = self.tasks.plan;
        // SAFETY: the caller vouches for the matrices.
        let ([lhs, rhs], out) = unsafe {
            let inputs = [0, 1].map(|it| View::new(self.starts[it], matrices[it], batch));
            (inputs, View::new(self.starts[2], matrices[2], batch))
        };
        let sink = Sink::new(
            plan.cpu,
            out,
            plan.accumulate,
            plan.extent.ty.sum(),
            plan.extent.reads_result,
        );
        let ([m, n], strip, panel) =
            (sink.size(), plan.strip.map(usize::from), plan.panel.map(|it| it.map(usize::from)));
        Job {
            cpu: plan.cpu,
            size: Dims { m, n, k: plan.k },
            lhs,
            rhs,
            strip,
            panel,
            sink,
            rooms: self.rooms,
        }
    }
}
