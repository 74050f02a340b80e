//! A shortcut for products that are one part, and whose RHS the kernels take as it is. It
//! has nothing left to decide when it runs, and its kernels loop over a batch.

use super::access::{is_near, reads_lhs_in_place};
use super::part::Walk;
use super::{InStrips, RhsAccess, Sums};
use crate::drivers::{Dims, Driver, Job};
use crate::problem::Matrix;
use crate::{Caches, Problem, Rooms, Strides};
use core::ops::Range;
use core::ptr;
use tilewright_spec::catalog::Lhs;
use tilewright_ukernels::cache::divide;
use tilewright_ukernels::strips::{Call, Settled, Strips};

#[derive(Clone, Copy, Debug)]
pub struct Small {
    kernels: Settled,
    /// The bytes from each matrix that the kernels read or write to the next.
    apart: [usize; 3],
    /// How many products of a batch fit in L1 together.
    pub together: usize,
    /// Whether the LHS is widened into the workspace first, with the strides that it has.
    widens: bool,
    /// Whether the sums are written there.
    stages: bool,
    /// Whether the sink can take many results at once.
    pub stacks: bool,
}

/// Whether the shortcut can take `problem`, if it is one part.
pub fn suits(strips: &Strips, caches: Caches, problem: &Problem, access: RhsAccess) -> bool {
    let (Problem { batch, m, n, k, .. }, tile) = (*problem, strips.tile());
    let ([reads, ..], [lhs, rhs, out]) = (strips.reads(), problem.matrices());
    let most = 2 * caches.l1;
    if [lhs, rhs, out].iter().any(|it| it.len() > most) || problem.lhs_panel().is_some() {
        return false;
    }
    let (size, edge) = (Dims { m, n, k }, divide(n, tile.n0).1);
    let takes_rhs = match access {
        RhsAccess::Prepacked => true,
        RhsAccess::Direct | RhsAccess::Columns => strips.reads_exactly(edge),
        _ => false,
    };
    let is_dense = (lhs.strides.row, lhs.strides.column) == (if m > 1 { k } else { 1 }, 1)
        || (lhs.strides.row, lhs.strides.column) == (1, m)
            && is_near(strips, caches, problem, size);
    let widens = !reads_lhs_in_place(strips, caches, problem, size);
    let can_widen = is_dense
        && (batch == 1 || lhs.strides.batch == m * k)
        && lhs.element != reads
        && strips.lhs() != Lhs::Summed
        && k.is_multiple_of(tile.k0);
    let stages = problem.stages() || out.strides.column != 1;
    takes_rhs
        && !problem.has_offsets()
        && strips.writes_exactly(edge)
        && footprint(strips, problem) <= most
        && (!widens || can_widen)
        && (!(widens || stages) || stacks(problem))
}

/// The bytes that the kernels read and write for one product.
fn footprint(strips: &Strips, problem: &Problem) -> usize {
    let each = strips.reads().into_iter().zip(problem.matrices());
    each.map(|(element, matrix)| element.bytes(matrix.len())).sum()
}

/// Whether the results of the batch make one tall matrix.
fn stacks(&Problem { batch, m, out, .. }: &Problem) -> bool {
    batch == 1 || m == 1 || out.row.checked_mul(m) == Some(out.batch)
}

impl InStrips {
    /// The shortcut, if this is the driver for all of `problem`, and that is so small.
    pub fn small(&self, caches: Caches, problem: &Problem) -> Option<(Small, Rooms<usize>)> {
        let (Problem { batch, m, n, k, accumulate, .. }, strips) = (*problem, &self.strips);
        let (tile, [reads, _, sum], [lhs, rhs, out]) =
            (strips.tile(), strips.reads(), problem.matrices());
        let is_one_part = m <= self.part.m && n <= self.part.n && k <= self.part.k;
        if !(is_one_part && suits(strips, caches, problem, self.access)) {
            return None;
        }
        let Strides { row, column, .. } = rhs.strides;
        let walk = if self.access == RhsAccess::Prepacked {
            let [step, panel] = [tile.n0 * tile.k0, row].map(|len| rhs.element.bytes(len));
            Walk::packed(ptr::null_mut(), step, panel)
        } else {
            Walk::over(ptr::null_mut(), rhs.element, [row, column], tile)
        };
        let (widens, stages) = (lhs.element != reads, self.sums != Sums::InPlace);
        let together = (caches.l1 / 2 / footprint(strips, problem).max(1)).clamp(1, batch.max(1));
        let sums = if stages { Strides { batch: m * n, row: n, column: 1 } } else { out.strides };
        let call = Call {
            lhs_row: reads.bytes(lhs.strides.row),
            lhs_step: reads.bytes(lhs.strides.column.wrapping_mul(tile.k0)),
            rhs_step: walk.step,
            rhs_column: walk.column,
            rhs_panel: walk.panel,
            out_row: sum.bytes(sums.row),
            steps: k / tile.k0,
            accumulate: accumulate.into(),
            ..Call::default()
        };
        let small = Small {
            kernels: strips.cover([m, n]).settled(call),
            apart: [
                reads.bytes(lhs.strides.batch),
                rhs.element.bytes(rhs.strides.batch),
                sum.bytes(sums.batch),
            ],
            together,
            widens,
            stages,
            stacks: stacks(problem),
        };
        let lhs = if widens { reads.bytes(self.pitch(together * m * k)) } else { 0 };
        Some((
            small,
            Rooms { lhs, rhs: 0, sums: if stages { sum.bytes(together * m * n) } else { 0 } },
        ))
    }
}

impl Small {
    /// Whether the kernels do all the work, unless there is an epilogue.
    #[inline(always)]
    pub fn is_bare(&self) -> bool {
        !(self.widens || self.stages)
    }

    /// Computes some products of the batch, on the kernels alone.
    ///
    /// # Safety
    /// The LHS, the RHS and the sums must be where the kernels were told to find them.
    #[inline(always)]
    pub unsafe fn run(&self, starts: [*mut u8; 3], products: Range<usize>) {
        // SAFETY: the cover and the strides are the problem's.
        unsafe {
            match products {
                Range { start: 0, end: 1 } => self.kernels.run(starts, 1, &self.apart),
                _ => self.run_batch(starts, products),
            }
        }
    }

    /// Its loop is kept apart, since one tiny product would notice setting that up.
    #[inline(never)]
    unsafe fn run_batch(&self, starts: [*mut u8; 3], products: Range<usize>) {
        for first in products.clone().step_by(self.together) {
            let at =
                |index: usize| starts[index].wrapping_add(first.wrapping_mul(self.apart[index]));
            let count = self.together.min(products.end - first);
            // SAFETY: as for `run`.
            unsafe { self.kernels.run([at(0), at(1), at(2)], count, &self.apart) };
        }
    }

    /// The matrices of `count` products as those of one: the result is tall, and an LHS that is
    /// widened is one long row.
    pub fn stacked(&self, [mut lhs, rhs, mut out]: [Matrix; 3], count: usize) -> [Matrix; 3] {
        if self.widens {
            (lhs.size, lhs.strides.column) = ([1, count * lhs.len()], 1);
        }
        if out.size[0] == 1 {
            out.strides.row = out.strides.batch;
        }
        out.size[0] *= count;
        [lhs, rhs, out]
    }

    /// Computes `count` products through the workspace and the sink.
    ///
    /// # Safety
    /// The job's matrices must be the [`stacked`](Self::stacked) ones, and `driver` the one that made this.
    pub unsafe fn run_stacked(&self, driver: &Driver, job: &Job<'_>, count: usize) {
        let Driver::Strips(driver) = driver else { unreachable!("only strips have a shortcut") };
        let ([reads, _, sum], mut lhs) = (driver.strips.reads(), job.lhs);
        if self.widens {
            let copy = job.rooms.lhs.matrix(reads, [1, driver.pitch(lhs.size()[1])]);
            driver.rewrite(job.cpu, lhs, copy);
            lhs = copy.read_only();
        }
        let in_place = job.sink.in_place().filter(|_| !self.stages);
        let sums = in_place.unwrap_or_else(|| job.rooms.sums.matrix(sum, job.sink.size()));
        if self.stages {
            job.sink.load(sums);
        }
        // SAFETY: the copy has the strides of the LHS, and the sums those that were planned.
        unsafe { self.run([lhs.pointer(), job.rhs.pointer(), sums.pointer()], 0..count) };
        if self.stages { job.sink.store(sums.read_only()) } else { job.sink.finish() }
    }
}
