//! Some rows of the LHS times one slab, a band at a time.

use super::{InStrips, RhsAccess, Sums};
use crate::drivers::{Dims, Job};
use crate::view::{View, ViewMut};
use tilewright_spec::Tile;
use tilewright_ukernels::cache::{covering, divide};
use tilewright_ukernels::strips::{Call, Prefetch, Upcoming};

/// The bytes of an LHS that fits a small L1.
const NEAR: usize = 16 << 10;

/// How kernels find some panels of the RHS: the first, and the bytes to its next step and to the
/// next panel.
#[derive(Clone, Copy)]
pub struct Walk(pub *mut u8, pub usize, pub usize);

/// A part's whole panels, and a partial one. That is padded, unless the kernels read it exactly.
pub struct Slab {
    pub whole: Walk,
    /// Where the first strip finds the whole panels, if it is to pack them for the others.
    pub source: Option<Walk>,
    pub edge: Walk,
}

impl InStrips {
    /// Each strip prefetches the next one's LHS, but the last ones the next slab.
    #[inline(always)]
    pub(super) fn multiply(
        &self,
        job: &Job<'_>,
        part: [Dims; 2],
        lhs: View<'_>,
        slab: &Slab,
        next_slab: Upcoming,
    ) {
        let ([origin, Dims { m, n, k }], strips) = (part, &self.strips);
        let (Tile { m0, n0, k0 }, is_kept) = (strips.tile(), self.sums == Sums::Kept);
        let (is_first, is_last, steps) =
            (origin.k == 0, origin.k + k == job.size.k, covering(k, k0));
        let sink = job.sink.part([origin.m, origin.n], [m, n]).share(is_first, is_last);
        // The sums of the first columns are written where they belong, and the rest to the room.
        let (panels, edge) = divide(n, n0);
        let direct = match self.sums {
            Sums::InPlace if strips.writes_exactly(edge) => n,
            Sums::InPlace => n - edge,
            Sums::Staged | Sums::Kept => 0,
        };
        let call = |lhs: View<'_>, Walk(rhs, rhs_step, rhs_panel), sums: ViewMut<'_>| {
            let (lhs, lhs_row, out, out_row) =
                (lhs.pointer(), lhs.row_bytes(), sums.pointer(), sums.row_bytes());
            let accumulate = sink.accumulates().into();
            Call {
                lhs,
                lhs_row,
                rhs,
                rhs_step,
                rhs_panel,
                out,
                out_row,
                steps,
                accumulate,
                ..Call::default()
            }
        };
        let mut prefetch = Prefetch { rest: next_slab, ..Prefetch::default() };
        // A single panel leaves no time to prefetch, and a small LHS has no need.
        if panels > 1 && lhs.element().bytes(m * k) > NEAR {
            prefetch.lhs = lhs.part([0, 0], [m0.min(m), k]).upcoming(steps);
        }
        let for_slab = covering(next_slab.blocks() * strips.widest(m0), n).max(1) * m0;

        let mut top = 0;
        while top < m {
            let height = if m - top < self.band + m0 { m - top } else { self.band };
            let (near, lhs) = (sink.part([top, 0], [height, direct]), lhs.rows(top, height));
            let far = sink.part([top, direct], [height, n - direct]);
            let room = job
                .rooms
                .sums
                .matrix(strips.reads().out(), [height, covering(n - direct, n0) * n0]);
            if direct < n && (is_first || !is_kept) {
                far.load(room);
            }
            let first = near.in_place().filter(|_| direct > 0).unwrap_or(room);
            let last = if direct == n {
                first.columns(n - edge, edge)
            } else {
                room.columns(n - edge - direct, edge)
            };
            prefetch.rest_from = (m - top).saturating_sub(for_slab);
            // Kernels that write only to the room would leave the sink to wait for the result.
            let waits = direct == 0 && !is_kept && n > steps && prefetch.rest_from >= height;
            let mut result =
                waits.then(|| Prefetch { rest: far.upcoming(steps), ..Prefetch::default() });

            // SAFETY: the LHS and the sums were cut to the band, and the slab has its columns.
            unsafe {
                let source = slab.source.filter(|_| top == 0 && panels > 0);
                let packed = source.map_or(0, |source| {
                    strips.run_packing(
                        panels,
                        Call { copy: slab.whole.0, ..call(lhs, source, first) },
                    );
                    m0
                });
                let mut whole = call(
                    lhs.rows(packed, height - packed),
                    slab.whole,
                    first.rows(packed, height - packed),
                );
                prefetch.rest_from = prefetch.rest_from.saturating_sub(packed);
                if self.access == RhsAccess::Swept {
                    strips.run_sweeping(panels, whole);
                } else if panels > 0 {
                    strips
                        .cover([height - packed, n - edge])
                        .run(&mut whole, result.as_mut().unwrap_or(&mut prefetch));
                }
                if edge > 0 {
                    strips
                        .cover([height, edge])
                        .run(&mut call(lhs, slab.edge, last), &mut Prefetch::default());
                }
            }

            near.finish();
            if direct < n && (is_last || !is_kept) {
                far.store(room.read_only());
            }
            top += height;
        }
    }
}
