//! Some rows of the LHS times one slab, a band at a time.

use super::{InStrips, RhsAccess, Sums};
use crate::drivers::{Dims, Job};
use crate::view::{View, ViewMut};
use tilewright_spec::{Element, Tile};
use tilewright_ukernels::cache::{covering, divide};
use tilewright_ukernels::strips::{Call, Cover, Prefetch, Strips, Upcoming};

/// The bytes of an LHS that fits a small L1.
const NEAR: usize = 16 << 10;
/// How many bytes along its rows an RHS is prefetched while it is being packed.
const PACKING_AHEAD: usize = 256;
/// How many times more slowly than it could be the next slab is prefetched, if there is time.
const SLOWEST: usize = 4;
/// The most panels in a piece for which that would mostly miss it.
const NARROW: usize = 8;

/// How kernels find some panels of the RHS: the first, and the bytes to the next step, column and panel.
#[derive(Clone, Copy, Debug)]
pub struct Walk {
    pub first: *mut u8,
    pub step: usize,
    pub column: usize,
    pub panel: usize,
}

impl Walk {
    #[inline(always)]
    pub fn packed(first: *mut u8, step: usize, panel: usize) -> Self {
        Self { first, step, column: 0, panel }
    }

    /// The panels of a matrix where it lies.
    #[inline(always)]
    pub fn over(first: *mut u8, element: Element, [row, column]: [usize; 2], tile: Tile) -> Self {
        let bytes = |count: usize, stride| element.bytes(count.wrapping_mul(stride));
        Self {
            first,
            step: bytes(tile.k0, row),
            column: bytes(1, column),
            panel: bytes(tile.n0, column),
        }
    }
}

/// A part's whole panels, and a partial one. That is padded, unless the kernels read it exactly.
pub struct Slab {
    pub whole: Walk,
    /// Where the first strip finds the whole panels, if it is to pack them for the others.
    pub source: Option<Walk>,
    pub edge: Walk,
}

/// Most bands have the size of the one before.
struct LastCover(Option<([usize; 2], Cover)>);

impl LastCover {
    #[inline(always)]
    fn of(&mut self, strips: &Strips, size: [usize; 2]) -> &Cover {
        self.0.take_if(|(known, _)| *known != size);
        &self.0.get_or_insert_with(|| (size, strips.cover(size))).1
    }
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
        let call = |lhs: View<'_>, rhs: Walk, sums: ViewMut<'_>| Call {
            lhs: lhs.pointer(),
            lhs_row: lhs.row_bytes(),
            lhs_step: lhs.element().bytes(lhs.strides()[1].wrapping_mul(k0)),
            rhs: rhs.first,
            rhs_step: rhs.step,
            rhs_column: rhs.column,
            rhs_panel: rhs.panel,
            out: sums.pointer(),
            out_row: sums.row_bytes(),
            steps,
            accumulate: sink.accumulates().into(),
            ..Call::default()
        };
        // Weights may come from memory, which cannot give a line at every second step.
        let strips_for = |slab: Upcoming| covering(slab.blocks() * strips.widest(m0), n).max(1);
        let next_slab = next_slab.slowed((m / m0 / strips_for(next_slab)).clamp(1, SLOWEST));
        let mut prefetch = Prefetch { rest: next_slab, ..Prefetch::default() };
        // A single block leaves no time to prefetch, and a small LHS has no need.
        let has_time = n >= 2 * strips.widest(m0) && self.access != RhsAccess::Columns;
        if has_time && lhs.is_row_major() && lhs.element().bytes(m * k) > NEAR {
            prefetch.lhs = lhs.part([0, 0], [m0.min(m), k]).upcoming(steps);
        }
        let for_slab = strips_for(next_slab) * m0;

        let band = if direct == n && !sink.has_ops() { self.plain_band } else { self.band };
        let (mut top, mut covers) = (0, [LastCover(None), LastCover(None)]);
        while top < m {
            let height = if m - top < band + m0 { m - top } else { band };
            let (near, lhs) = (sink.part([top, 0], [height, direct]), lhs.rows(top, height));
            let far = sink.part([top, direct], [height, n - direct]);
            let room =
                job.rooms.sums.matrix(strips.reads()[2], [height, covering(n - direct, n0) * n0]);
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
            let waits =
                has_time && direct == 0 && !is_kept && n > steps && prefetch.rest_from >= height;
            let mut result =
                waits.then(|| Prefetch { rest: far.upcoming(steps), ..Prefetch::default() });

            // SAFETY: the LHS and the sums were cut to the band, and the slab has its columns.
            unsafe {
                let source = slab.source.filter(|_| top == 0 && panels > 0);
                let packed = source.map_or(0, |source| {
                    // What lies along the rows of a narrow piece is another's, so it looks down them.
                    let is_narrow = job.size.n <= NARROW * n0;
                    let packing_ahead =
                        if is_narrow { source.step.wrapping_mul(8) } else { PACKING_AHEAD };
                    strips.run_packing(
                        panels,
                        Call { copy: slab.whole.first, packing_ahead, ..call(lhs, source, first) },
                    );
                    m0
                });
                let mut whole = call(
                    lhs.rows(packed, height - packed),
                    slab.whole,
                    first.rows(packed, height - packed),
                );
                prefetch.rest_from = prefetch.rest_from.saturating_sub(packed);
                if self.access.streams() && panels > 0 {
                    strips.run_streaming([height, panels], whole);
                } else if panels > 0 {
                    let cover = covers[0].of(strips, [height - packed, n - edge]);
                    cover.run(&mut whole, result.as_mut().unwrap_or(&mut prefetch));
                }
                if edge > 0 {
                    let cover = covers[1].of(strips, [height, edge]);
                    cover.run(&mut call(lhs, slab.edge, last), &mut Prefetch::default());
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
