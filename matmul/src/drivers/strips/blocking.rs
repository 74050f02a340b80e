//! The parts that suit a problem's shape and layout, and the caches.

use super::access::{CONFLICTING, RhsAccess, STREAMS, TALL, is_broad, reads_lhs_in_place};
use super::{InStrips, LhsCopy, Sums};
use crate::drivers::{Blocked, Dims, Driver};
use crate::{Caches, Problem, RhsLayout, Rooms};
use tilewright_spec::Tile;
use tilewright_spec::catalog::{Lhs, Rhs, Variant};
use tilewright_ukernels::cache::{LINE, even};
use tilewright_ukernels::strips::Strips;
use tilewright_ukernels::vector::LANES;

/// From this many slabs on, a contiguous copy of the LHS pays.
const COPY_USES: usize = 6;
/// The most of a column that is read in one go. The bits of split sums depend on it, so no cache does.
const COLUMN: usize = 4096;

impl InStrips {
    pub fn block(strips: Strips, caches: Caches, problem: &Problem, piece: Dims) -> Blocked {
        use RhsAccess::*;
        let piece @ Dims { m, n, k } = Dims { k: piece.k.max(1), ..piece };
        let (Tile { m0, n0, k0 }, [lhs, rhs, sum]) = (strips.tile(), strips.reads());
        let access = RhsAccess::of(&strips, caches, problem, piece);
        let apart = if let RhsLayout::Strided(it) = problem.rhs { it.column } else { 1 };
        let conflicts = strips.rhs() == Rhs::Turned && rhs.bytes(apart).is_multiple_of(CONFLICTING);
        let strips = if conflicts { strips.narrow() } else { strips };

        // The elements in a slab. For few rows it leaves room in L2 for the next one.
        let slab = caches.l2 / if m >= TALL { 2 } else { 4 } / rhs.bytes(2) * 2;
        // A strip of the LHS takes under half of L1.
        let usual = caches.l1 / 16 / lhs.bytes(1);
        let depth = match access {
            Columns => COLUMN,
            Interleaved => 8 * usual,
            // A partial panel is computed in one go, from lines that should still be in L1.
            Streamed => 32 * Variant::SWEPT_STEPS,
            // The LHS is read only once, so each run through it may as well be long.
            _ if n <= n0 => slab / n0,
            Prepacked if m <= m0 => 8 * usual,
            _ if m >= TALL => usual,
            Prepacked if m >= TALL / 4 => usual,
            Prepacked => usual / 2,
            Direct if is_broad(&strips) => usual,
            // The columns are contiguous, and a transposed result is written once for each part.
            Packed if k0 > 1 || apart != 1 => 2 * usual,
            // Memory is fastest along rows, so the fewer the strips, the wider the slab.
            Packed | Direct | PackedOnTheWay => {
                usual.min(m.next_power_of_two().max(32).max(slab / n))
            }
        };
        let depth = even(k, depth, depth.min(8)).min(k).next_multiple_of(k0);

        let sums = match (problem.stages(), problem.out.column) {
            // Rows of the result could compete for the sets of L1 with the streams.
            _ if access == Interleaved => Sums::Kept,
            (false, 1) => Sums::InPlace,
            _ if depth < k => Sums::Kept,
            _ => Sums::Staged,
        };
        let columns = match access {
            Interleaved => STREAMS * n0,
            Streamed => caches.l2 / 4 / sum.bytes(m),
            Columns if m <= m0 => caches.l2 / 4 / sum.bytes(m),
            _ => slab / depth,
        };
        // A strip of sums is still in L1 for the sink.
        let near = if sums == Sums::InPlace { n } else { caches.l1 / 2 / sum.bytes(m.min(m0)) };
        let columns =
            even(n, columns.min(near.next_multiple_of(strips.widest(m))), strips.widest(m));

        // Rows that lie far apart cost a page each, which adds up when many slabs pass over them.
        let is_ready = reads_lhs_in_place(&strips, caches, problem, piece);
        let copies_lhs = !is_ready || m >= TALL && n >= COPY_USES * columns;
        // Each part of the rows packs the RHS anew. A copy of the LHS may take four times L2.
        let rows = 4 * caches.l2 / lhs.bytes(depth.max(usual));
        let rows = match (access, sums) {
            // The copy is read only once, so it is best made just before.
            (Prepacked, _) if copies_lhs && (n <= columns || sums == Sums::Kept) => {
                (16 * m0).max(caches.l1 / 2 / lhs.bytes(depth))
            }
            (_, Sums::Kept) => (rows / 2).min(2 * caches.l2 / sum.bytes(columns)),
            _ => rows,
        };
        let rows = even(m, rows, m0 * problem.lhs_panel().unwrap_or(1));

        // The sink takes rows in eights, and a transposed result in whole cache lines.
        // A band's LHS stays in L2 for its last, narrower blocks.
        let held = if sums == Sums::InPlace { columns.min(n.max(1)) } else { columns };
        let strips_in_l2 = (caches.l2 / 4 / lhs.bytes(m0 * depth)).max(1);
        let band = match strips_in_l2.min(caches.l1 / 2 / sum.bytes(m0 * held)) {
            _ if sums == Sums::Kept => rows,
            cached @ ..LANES if problem.out.column == 1 => cached.max(1) * m0,
            cached if problem.out.column == 1 && cached >= 4 * LANES => {
                cached / (4 * LANES) * (4 * LANES) * m0
            }
            cached => (cached / LANES).clamp(1, 4) * LANES * m0,
        };
        let part = Dims { m: rows, n: columns, k: depth };
        let is_dense = problem.lhs.column == 1 && problem.lhs.row == depth && depth == problem.k;
        let is_short = lhs.bytes(depth) <= 2 * LINE && strips.lhs() != Lhs::Summed;
        let lhs_copy = match () {
            () if !copies_lhs => None,
            () if is_dense && is_short && problem.matrices()[0].element != lhs => {
                Some(LhsCopy::Flat)
            }
            () => Some(LhsCopy::Rows),
        };
        let driver = Self {
            strips,
            part,
            band,
            plain_band: band.max(strips_in_l2 * m0),
            access,
            sums,
            lhs_copy,
        };
        let packed = if access.is_direct() { n0 } else { columns };
        let rooms = Rooms {
            lhs: if copies_lhs {
                lhs.bytes(usize::max(rows * driver.pitch(depth), driver.pitch(rows * depth)))
            } else {
                0
            },
            rhs: if matches!(access, Interleaved | Prepacked | Columns) {
                0
            } else {
                rhs.bytes(packed * depth)
            },
            sums: sum.bytes(rows.min(band + m0) * if sums == Sums::InPlace { n0 } else { columns }),
        };
        (Driver::Strips(driver), rooms)
    }

    /// The row stride of a copy of the LHS: an odd number of cache lines, so that rows share no set,
    /// with some bytes to spare.
    pub(super) fn pitch(&self, k: usize) -> usize {
        let width = self.strips.reads()[0].bytes(1);
        let lines = (k * width + Strips::SPARE_BYTES).div_ceil(LINE) | 1;
        (lines * LINE) >> width.ilog2()
    }
}
