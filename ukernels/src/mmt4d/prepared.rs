//! Large calls whose recipe rewrites both operands into scratch on the stack first.

use super::table::{Call, Entry, Prepared};
use super::{Job, Stack, blocking};
use crate::cache::{Aligned, LINE, even, parts};
use core::mem::MaybeUninit;
use tilewright_spec::Recipe;

impl Prepared {
    /// Whether `job` uses each prepared panel often enough to repay the rewriting.
    pub(super) fn pays_for(&self, job: &Job) -> bool {
        job.m >= 2 && job.n >= 4 && job.first.steps >= 4 * self.depth
    }
}

/// Computes `job`, leaving to the entry's other kernels what does not fill a block.
///
/// # Safety
/// The CPU must run `entry`, which `prepared` must be part of, and the job's panels must be valid.
pub unsafe fn run(entry: &Entry, prepared: &Prepared, job: &Job, stack: Stack) {
    let (steps, panels) = (job.first.steps, prepared.kernel.block.panels);
    let (whole_steps, whole_panels) = (steps - steps % prepared.depth, job.n - job.n % panels);
    let blocks = Job { n: whole_panels, ..job.part(0, whole_steps) };
    // SAFETY: these are parts of the job, which the caller vouches for.
    unsafe {
        match stack {
            // Merely widening the operands does not repay such short panels.
            Stack::Small if matches!(entry.member.preparation(), Some((Recipe::WordDot, _))) => {
                return blocking::run(entry, job);
            }
            Stack::Small => run_with::<{ 13 << 10 }>(prepared, &blocks, 2560),
            Stack::Large => run_with::<{ 56 << 10 }>(prepared, &blocks, 4 << 10),
        }
    }

    // The scratch is gone by now, so these kernels have the whole stack.
    let last_steps = Job { n: whole_panels, ..job.part(whole_steps, steps - whole_steps) };
    let last_panels = Job { n: job.n - whole_panels, first: job.call(0, whole_panels), ..*job };
    for rest in [last_steps, last_panels].iter().filter(|rest| rest.n > 0 && rest.first.steps > 0) {
        // SAFETY: as above.
        unsafe { blocking::run(entry, rest) };
    }
}

/// Computes a job of whole blocks, with so many bytes of scratch, and at most so many for the steps
/// of one prepared panel. Shorter panels leave room for more of the RHS, which makes preparing the
/// LHS cheaper. Longer ones pass over the result less often.
#[inline(never)]
unsafe fn run_with<const SCRATCH_BYTES: usize>(prepared: &Prepared, job: &Job, panel_bytes: usize) {
    let Prepared { kernel, prepare: [prepare_lhs, prepare_rhs], step_bytes, row_bytes, depth } =
        *prepared;
    let (block, all_steps) = (kernel.block, job.first.steps);
    let out_row = job.ty.out().bytes(job.tile.n0);
    let mut scratch = MaybeUninit::<Aligned<[u8; SCRATCH_BYTES]>>::uninit();
    let scratch = scratch.as_mut_ptr().cast::<u8>();

    // Slot 0 holds an LHS panel, and the others a slab of the RHS.
    let most_steps = even(all_steps, panel_bytes / step_bytes, depth);
    let stride = (most_steps * step_bytes + job.tile.m0 * row_bytes).next_multiple_of(LINE);
    debug_assert!((1 + block.panels) * stride <= SCRATCH_BYTES);
    let slot = |index: usize| scratch.wrapping_add(index * stride);

    for (first, panels) in parts(job.n, SCRATCH_BYTES / stride - 1, block.panels) {
        for (start, steps) in parts(all_steps, most_steps, depth) {
            let next_slab = match start + steps {
                end if end < all_steps => job.part(end, steps).call(0, first),
                _ => job.call(0, first + panels),
            };
            let job = job.part(start, steps);
            let rewrite = |from, to| Call::new(from, from, to, steps);
            for n in 0..panels {
                // SAFETY: the panel is the job's, and `parts` keeps the slot within the scratch.
                unsafe { prepare_rhs(&rewrite(job.call(0, first + n).rhs, slot(1 + n))) };
            }
            let (lhs_share, rhs_share) =
                (steps * job.lhs_step() / panels, steps * job.rhs_step() / 2);
            for m in 0..job.m {
                let (here, below) = (job.call(m, first), job.call(m + 1, first));
                // SAFETY: as above.
                unsafe { prepare_lhs(&rewrite(here.lhs, slot(0))) };
                for n in (0..panels).step_by(block.panels) {
                    for (index, row) in (0..job.tile.m0).step_by(block.rows).enumerate() {
                        // The last two LHS panels each prefetch half of the next slab.
                        let upcoming = match job.m - m {
                            left @ ..=2 => {
                                next_slab.panel(n + index).wrapping_add((2 - left) * rhs_share)
                            }
                            _ => below.lhs.wrapping_add(n * lhs_share),
                        };
                        let out = (n * job.tile.m0 + row) * out_row;
                        let call = Call {
                            lhs: slot(0).wrapping_add(row * row_bytes),
                            rhs: slot(1 + n),
                            rhs_stride: stride as isize,
                            out: here.out.wrapping_add(out),
                            upcoming,
                            next_out: below.out.wrapping_add(out),
                            ..here
                        };
                        // SAFETY: the slots were just filled, and the block lies within the result.
                        unsafe { (kernel.run)(&call) };
                    }
                }
            }
        }
    }
}
