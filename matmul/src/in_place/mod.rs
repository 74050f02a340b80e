//! Matmuls on kernels that read the LHS, and write the result, where they lie.
//!
//! A slab of the RHS stays in L2 while strips of a few LHS rows pass over it. The slab is packed,
//! unless it is used too few times for that to pay.

mod block;
mod blocking;
mod rows;

use crate::job::Job;
use block::{Block, Columns, Panels};
use rows::Rows;
use tilewright_spec::Tile;
use tilewright_ukernels::strips::{Strips, Upcoming};

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct InPlace {
    strips: Strips,
    /// The most rows, columns and elements along K that are worked on together.
    block: [usize; 3],
    /// Whether whole panels of a strided RHS are read where they lie.
    direct: bool,
    /// Whether a single strip goes far along a few rows of the RHS at a time. Each block of columns
    /// is then finished before the next, so that its sums stay in cache.
    streamed: bool,
    /// Whether there is one row, which goes along the rows of the RHS within one kernel.
    sweeps: bool,
    /// Whether blocks of the LHS are copied.
    copies_lhs: bool,
    /// Bytes for a copy of the LHS, for a slab, and for sums that cannot be written in place.
    pub workspace: [usize; 3],
}

impl InPlace {
    /// Computes `job`.
    ///
    /// # Safety
    /// It must be a valid piece of the problem that was planned, with that workspace.
    pub unsafe fn run(&self, job: &Job, [lhs_room, rhs_room, out_room]: [*mut u8; 3]) {
        let ([m, n, k], [most_rows, most_columns, most_steps]) = (job.size, self.block);
        let mut origin = [0; 3];
        while origin[0] < m {
            let [i, j, p] = origin;
            let size @ [rows, columns, depth] =
                [most_rows.min(m - i), most_columns.min(n - j), most_steps.min(k - p)];
            origin = self.after(origin, job.size);
            let steps = depth.div_ceil(self.strips.tile().k0);
            let mut lhs = Rows::from(job.lhs.at(i, p));
            if self.copies_lhs {
                lhs = Rows { data: lhs_room, stride: 4 * Self::pitch(steps) };
                if j == 0 || self.streamed {
                    // SAFETY: the block lies within the LHS, and fits its room.
                    unsafe {
                        lhs.fill_from(job.cpu, &self.strips, job.lhs.at(i, p), [rows, depth])
                    };
                }
            }
            let block = Block {
                strips: &self.strips,
                size: [rows, columns, steps],
                lhs,
                // SAFETY: the slab lies within the RHS, and fits its room.
                rhs: unsafe { self.slab(job, [p, j], size, rhs_room) },
                out: job.out.at(i, j),
                sweeps: self.sweeps,
                accumulate: job.accumulate || p > 0,
                finish: (p + depth == k && job.finish.is_needed()).then(|| job.finish.at(i, j)),
                room: out_room,
            };
            let prefetches = origin[0] < m && !self.direct;
            let next = if prefetches { self.upcoming(job, origin, steps) } else { Upcoming::NONE };
            // SAFETY: the block lies within the job, and a strip's sums fit their room.
            unsafe { block.run(next) };
        }
    }

    /// The row, column and step at which the next block starts. After the last, the row is past M.
    #[inline]
    fn after(&self, [i, j, p]: [usize; 3], [_, n, k]: [usize; 3]) -> [usize; 3] {
        let (right, deeper) = (j + self.block[1], p + self.block[2]);
        match (right < n, deeper < k, self.streamed) {
            (_, true, true) => [i, j, deeper],
            (true, _, true) => [i, right, 0],
            (true, _, false) => [i, right, p],
            (_, true, false) => [i, 0, deeper],
            (false, false, _) => [i + self.block[0], 0, 0],
        }
    }

    /// Where the slab of the block at an origin is now, for blocks of `steps` to prefetch.
    #[inline(never)]
    fn upcoming(&self, job: &Job, [_, n, k]: [usize; 3], steps: usize) -> Upcoming {
        let (element, n0) = (self.strips.ty().rhs(), self.strips.tile().n0);
        let (depth, columns) =
            (self.block[2].min(job.size[2] - k), self.block[1].min(job.size[1] - n));
        let (runs, len, stride) = match job.rhs.column {
            column if job.prepacked => (columns.div_ceil(n0), depth * n0, column * n0),
            1 => (depth, columns, job.rhs.row),
            column => (columns, depth, column),
        };
        let start = job.rhs.at(k, n).pointer();
        Upcoming::new(start, runs, element.bytes(len), element.bytes(stride), steps)
    }

    /// The slab from row `k` and column `n` of the RHS on, for a block of `size`.
    #[inline(always)]
    unsafe fn slab(
        &self,
        job: &Job,
        [k, n]: [usize; 2],
        [rows, columns, depth]: [usize; 3],
        room: *mut u8,
    ) -> Columns {
        let (Tile { m0, n0, k0 }, element) = (self.strips.tile(), self.strips.ty().rhs());
        let (panels, edge_columns, step) = (columns / n0, columns % n0, element.bytes(n0 * k0));
        let packed = |data, stride| Panels { first: Rows { data, stride: step }, stride };
        let past = |all: Panels| all.first.at(0, panels * all.stride);
        let packs_on_the_way =
            !job.prepacked && job.rhs.column == 1 && rows >= m0 && self.strips.can_pack();
        if !self.direct && !packs_on_the_way {
            // SAFETY: the caller vouches for the slab and its room.
            let slab = unsafe { job.slab([k, n], [depth, columns], [n0, k0], room) };
            let whole = packed(slab.data.cast_mut(), slab.stride);
            return Columns { whole, source: None, panels, edge: past(whole), edge_columns };
        }

        let source = Panels { first: job.rhs.at(k, n).into(), stride: step };
        let (copy, mut edge) = (packed(room, depth * step), past(source));
        if edge_columns > 0 && !(self.direct && self.strips.computes_exactly(edge_columns)) {
            let padded = if self.direct { copy.first } else { past(copy) };
            // SAFETY: as above.
            unsafe { edge.pad_into(padded, depth, element.bytes(edge_columns)) };
            edge = padded;
        }
        let (whole, source) = if self.direct { (source, None) } else { (copy, Some(source)) };
        Columns { whole, source, panels, edge, edge_columns }
    }
}
