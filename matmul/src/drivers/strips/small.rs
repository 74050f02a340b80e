//! A shortcut for products that are one band of one part, and whose operands the kernels take as they
//! are. It has nothing left to decide when it runs.

use super::{InStrips, RhsAccess, Sums};
use crate::{Caches, Problem};
use core::ops::Range;
use tilewright_ukernels::strips::{Call, Cover, Prefetch};

#[derive(Clone, Copy, Debug)]
pub struct Small {
    cover: Cover,
    /// The fields of the call that have these names.
    lhs_row: usize,
    rhs_step: usize,
    rhs_panel: usize,
    out_row: usize,
    steps: usize,
    accumulate: bool,
    /// The bytes from each matrix of the LHS, the RHS and the result to the next.
    apart: [usize; 3],
    /// How many products of a batch fit in L1 together.
    together: usize,
}

impl InStrips {
    /// The shortcut, if this is the driver for all of `problem`, and that is so small.
    pub fn small(&self, caches: Caches, problem: &Problem) -> Option<Small> {
        let (Problem { m, n, k, accumulate, .. }, tile) = (*problem, self.strips.tile());
        let matrices @ [lhs, rhs, out] = problem.matrices();
        let step = rhs.element.bytes(tile.n0 * tile.k0);
        let [rhs_step, rhs_panel] = match self.access {
            RhsAccess::Prepacked => [step, rhs.element.bytes(rhs.strides.row)],
            RhsAccess::Direct if self.strips.reads_exactly(n % tile.n0) => {
                [rhs.element.bytes(rhs.strides.row), step]
            }
            _ => return None,
        };
        let is_ready = self.sums == Sums::InPlace
            && !self.copies_lhs
            && self.strips.writes_exactly(n % tile.n0);
        let is_one_band = m <= self.band.min(self.part.m) && n <= self.part.n && k <= self.part.k;
        if !(is_ready && is_one_band) {
            return None;
        }
        let bytes: usize =
            matrices.iter().map(|it| it.element.bytes(it.size[0] * it.size[1])).sum();
        let (cover, together) = (self.strips.cover([m, n]), caches.l1 / 2 / bytes.max(1));
        let [lhs_row, out_row] = [lhs, out].map(|it| it.element.bytes(it.strides.row));
        let (apart, steps) = (matrices.map(|it| it.element.bytes(it.strides.batch)), k / tile.k0);
        let small = Small {
            cover,
            lhs_row,
            rhs_step,
            rhs_panel,
            out_row,
            steps,
            accumulate,
            apart,
            together,
        };
        (bytes <= 2 * caches.l1).then_some(small)
    }
}

impl Small {
    /// Computes some products of the batch.
    ///
    /// # Safety
    /// The LHS, the RHS and the result must be those of the problem.
    #[inline(always)]
    pub unsafe fn run(&self, starts: [*mut u8; 3], Range { mut start, end }: Range<usize>) {
        let Self { lhs_row, rhs_step, rhs_panel, out_row, steps, apart, .. } = *self;
        let accumulate = self.accumulate.into();
        let mut call =
            Call { lhs_row, rhs_step, rhs_panel, out_row, steps, accumulate, ..Call::default() };
        while start < end {
            let at = |index: usize| starts[index].wrapping_add(start.wrapping_mul(apart[index]));
            (call.lhs, call.rhs, call.out) = (at(0), at(1), at(2));
            let count = self.together.clamp(1, end - start);
            // SAFETY: the cover and the strides are the problem's.
            unsafe {
                match count {
                    1 => self.cover.run(&mut call, &mut Prefetch::default()),
                    _ => self.cover.run_batch(&mut call, count, apart),
                }
            }
            start += count;
        }
    }
}
