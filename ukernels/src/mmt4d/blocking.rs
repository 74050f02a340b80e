//! Cache blocking for calls of many tiles.
//!
//! K is cut so that an LHS panel stays in L1, and N so that a slab of the RHS stays in L2 while
//! every LHS panel passes over it.

use super::Job;
use super::table::{BlockKernel, Call, Entry};
use crate::cache::{LINE, parts, prefetch};
use tilewright_spec::catalog::Block;

/// Half of a small L1.
const PANEL_BYTES: usize = 16 << 10;
/// Most of an L2 of 512 KiB. IREE's ABI does not say how large the caches are.
const SLAB_BYTES: usize = 320 << 10;
/// About as many lines as a core fetches at once. Asking for more would stall it.
const BURST_LINES: usize = 24;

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
    // If the result is a part of a wider one, the caller is likely to go on with the next columns.
    let has_columns_beside = job.m > 1 && job.out_stride > (job.n * job.tile.m0 * out_row) as isize;

    for (start, steps) in parts(job.first.steps, most_steps, 1) {
        let (whole, job) = (job, job.part(start, steps));
        let most_panels = SLAB_BYTES / (steps * job.rhs_step()).max(1);
        for (first, panels) in parts(job.n, most_panels, span.block.panels) {
            let blocks = panels / span.block.panels * (job.tile.m0 / span.block.rows);
            let share = steps * job.lhs_step() / blocks.max(1);
            let (next, next_panels) = match (first + panels, start + steps) {
                (n, _) if n < job.n => (job.call(0, n), panels),
                (_, k) if k < whole.first.steps => (whole.part(k, steps).call(0, 0), panels),
                (n, _) => (whole.call(0, n), if has_columns_beside { panels } else { 0 }),
            };
            let mut next = Slab::new(next, next_panels, steps * job.rhs_step(), blocks * job.m);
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
                        next.prefetch_share();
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

/// The next slab of the RHS. Prefetched a share before each block of this one, it does not keep
/// its first LHS panel waiting for memory.
struct Slab {
    first: Call,
    panels: usize,
    panel_bytes: usize,
    share_lines: usize,
    /// The panel, and the byte in it, that the next share starts at.
    at: (usize, usize),
}

impl Slab {
    #[inline]
    fn new(first: Call, panels: usize, panel_bytes: usize, shares: usize) -> Self {
        let share_lines = (panels * panel_bytes.div_ceil(LINE)).div_ceil(shares.max(1));
        Self { first, panels, panel_bytes, share_lines: share_lines.min(BURST_LINES), at: (0, 0) }
    }

    #[inline]
    fn prefetch_share(&mut self) {
        let (panel, start) = self.at;
        if panel < self.panels {
            let end = self.panel_bytes.min(start + self.share_lines * LINE);
            let bytes = (start..end).step_by(LINE);
            bytes.for_each(|byte| prefetch(self.first.panel(panel).wrapping_add(byte)));
            self.at = if end < self.panel_bytes { (panel, end) } else { (panel + 1, 0) };
        }
    }
}
