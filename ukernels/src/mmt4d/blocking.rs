//! Cache blocking for calls of many tiles.
//!
//! K is cut so that an LHS panel stays in L1, and N so that a slab of the RHS stays in L2 while
//! every LHS panel passes over it.

use super::Job;
use super::table::{BlockKernel, Call, Entry};
use crate::cache::parts;
use tilewright_spec::catalog::Block;

/// Half of a small L1.
const PANEL_BYTES: usize = 16 << 10;
/// Most of an L2 of 512 KiB. IREE's ABI does not say how large the caches are.
const SLAB_BYTES: usize = 320 << 10;

/// Computes `job` straight from its packed operands.
///
/// # Safety
/// The CPU must run `entry`, and the job's panels must be valid.
pub unsafe fn run(entry: &Entry, job: &Job) {
    let tile = BlockKernel { block: Block { rows: job.tile.m0, panels: 1 }, run: entry.tile };
    let span = entry.span.unwrap_or(tile);
    let (lhs_row, out_row) = (job.ty.lhs().bytes(job.tile.k0), job.ty.out().bytes(job.tile.n0));
    // One LHS panel reads the RHS only once, and a 16-bit result would be rounded at every cut.
    let cut_k = job.m > 1 && !job.ty.has_narrow_result();
    let most_steps =
        if cut_k { PANEL_BYTES / job.lhs_step().max(job.rhs_step()) } else { job.first.steps };

    for (start, steps) in parts(job.first.steps, most_steps, 1) {
        let job = job.part(start, steps);
        let most_panels = SLAB_BYTES / (steps * job.rhs_step()).max(1);
        for (first, panels) in parts(job.n, most_panels, span.block.panels) {
            let blocks = panels / span.block.panels * (job.tile.m0 / span.block.rows);
            let share = steps * job.lhs_step() / blocks.max(1);
            for m in 0..job.m {
                // Each block prefetches a share of the next LHS panel, and the result to its right.
                let (mut here, below) = (job.call(m, first), job.call(m + 1, first));
                here.upcoming = below.lhs;
                let mut left = panels;
                while left > 0 {
                    let BlockKernel { block, run } =
                        if left >= span.block.panels { span } else { tile };
                    left -= block.panels;
                    let right = here.out.wrapping_add(block.panels * job.tile.m0 * out_row);
                    let mut call =
                        Call { next_out: if left > 0 { right } else { below.out }, ..here };
                    let mut row = 0;
                    while row < job.tile.m0 {
                        // SAFETY: the block lies within the job, which the caller vouches for.
                        unsafe { run(&call) };
                        row += block.rows;
                        call.lhs = call.lhs.wrapping_add(block.rows * lhs_row);
                        call.out = call.out.wrapping_add(block.rows * out_row);
                        call.next_out = call.next_out.wrapping_add(block.rows * out_row);
                        call.upcoming = call.upcoming.wrapping_add(share);
                    }
                    (here.rhs, here.out, here.upcoming) =
                        (here.panel(block.panels), right, call.upcoming);
                }
            }
        }
    }
}
