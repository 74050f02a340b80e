//! The parts that suit a problem's shape and layout, and the caches.

use super::{InStrips, Sums};
use crate::drivers::{Blocked, Dims, Driver};
use crate::{Caches, Problem, RhsLayout, Rooms};
use tilewright_spec::Tile;
use tilewright_spec::catalog::{Lhs, Variant};
use tilewright_ukernels::cache::{LINE, even};
use tilewright_ukernels::strips::Strips;
use tilewright_ukernels::vector::LANES;

/// From this many rows on, bringing in the RHS is a small part of the work.
const TALL: usize = 256;
/// From this many bytes on, a row of the RHS is worth going along.
const WIDE: usize = 1024;
/// From this many slabs on, a contiguous copy of the LHS pays.
const COPY_USES: usize = 6;

/// How the RHS is read. `docs/architecture.md` has the same table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RhsAccess {
    /// Where it lies, in its panels.
    Prepacked,
    /// A slab at a time, from the pack kernels.
    Packed,
    /// Where it lies, by a kernel that goes along its rows.
    Swept,
    /// Where it lies, a few rows at a time and far along them.
    Streamed,
    /// Where it lies, down its columns.
    Direct,
    /// A slab at a time, which the first strip packs as it multiplies.
    PackedOnTheWay,
}

impl RhsAccess {
    fn of(strips: &Strips, caches: Caches, problem: &Problem, Dims { m, n, k }: Dims) -> Self {
        let RhsLayout::Strided(strides) = problem.rhs else { return Self::Prepacked };
        let (Tile { m0, n0, k0 }, width) = (strips.tile(), problem.ty.rhs().bytes(1));
        let is_wide = n >= WIDE / width;
        match () {
            () if k0 > 1 || strides.column != 1 => Self::Packed,
            () if m == 1 && is_wide => Self::Swept,
            () if k.saturating_mul(n) <= caches.l1 / width => Self::Direct,
            () if m <= m0 && is_wide => Self::Streamed,
            // Packing would only spread out rows that are closer together than a panel's.
            () if m <= m0 || m < TALL && n.max(strides.row) <= n0 => Self::Direct,
            () if strips.can_pack() => Self::PackedOnTheWay,
            () => Self::Packed,
        }
    }

    /// Whether whole panels are read from the matrix itself.
    pub fn is_direct(self) -> bool {
        matches!(self, Self::Swept | Self::Streamed | Self::Direct)
    }
}

impl InStrips {
    pub fn block(strips: Strips, caches: Caches, problem: &Problem, piece: Dims) -> Blocked {
        use RhsAccess::*;
        let piece @ Dims { m, n, k } = Dims { k: piece.k.max(1), ..piece };
        let (Tile { m0, n0, k0 }, [lhs, rhs, sum]) = (strips.tile(), strips.reads().elements());
        let access = RhsAccess::of(&strips, caches, problem, piece);
        let is_along_n = matches!(problem.rhs, RhsLayout::Strided(strides) if strides.column == 1);

        // The elements in a slab. For few rows it leaves room in L2 for the next one.
        let slab = caches.l2 / if m >= TALL { 2 } else { 4 } / rhs.bytes(1);
        // A strip of the LHS takes under half of L1.
        let usual = caches.l1 / 16 / lhs.bytes(1);
        let depth = match access {
            Swept => 8 * Variant::SWEPT_STEPS,
            Streamed => Variant::SWEPT_STEPS,
            // The LHS is read only once, so each run through it may as well be long.
            _ if n <= n0 => slab / n0,
            Prepacked if m <= m0 => 8 * usual,
            _ if m >= TALL => usual,
            Prepacked => usual / 2,
            // The columns are contiguous, and a transposed result is written once for each part.
            Packed if k0 > 1 || !is_along_n => 2 * usual,
            // Memory is fastest along rows, so the fewer the strips, the wider the slab.
            Packed | Direct | PackedOnTheWay => {
                usual.min(m.next_power_of_two().max(32).max(slab / n))
            }
        };
        let depth = even(k, depth, depth.min(8)).min(k).next_multiple_of(k0);

        let sums = match (problem.ty.has_narrow_result(), problem.out.column) {
            (true, _) if depth < k => Sums::Kept,
            (false, 1) => Sums::InPlace,
            _ => Sums::Staged,
        };
        let columns = match access {
            Swept | Streamed => caches.l2 / 4 / sum.bytes(m),
            _ => slab / depth,
        };
        // A strip of sums is still in L1 for the sink.
        let near = if sums == Sums::InPlace { n } else { caches.l1 / 2 / sum.bytes(m.min(m0)) };
        let columns =
            even(n, columns.min(near.next_multiple_of(strips.widest(m))), strips.widest(m));

        // Rows that lie far apart cost a page each, which adds up when many slabs pass over them.
        let is_ready = strips.lhs() == Lhs::AsGiven && problem.lhs.column == 1 && k % k0 == 0;
        let copies_lhs = !is_ready || m >= TALL && n >= COPY_USES * columns;
        // Each part of the rows packs the RHS anew. A copy of the LHS may take four times L2.
        let rows = 4 * caches.l2 / lhs.bytes(depth.max(usual));
        let rows = match (access, sums) {
            // The copy is read only once, so it is best made just before.
            (Prepacked, _) if copies_lhs && (n <= columns || sums == Sums::Kept) => 16 * m0,
            (_, Sums::Kept) => (rows / 2).min(2 * caches.l2 / sum.bytes(columns)),
            _ => rows,
        };
        let rows = even(m, rows, m0);

        // The sink takes rows in eights, and a transposed result in whole cache lines.
        // A band's LHS stays in L2 for its last, narrower blocks.
        let strips_in_l2 = (caches.l2 / 4 / lhs.bytes(m0 * depth)).max(1);
        let band = match strips_in_l2.min(caches.l1 / 2 / sum.bytes(m0 * columns)) {
            _ if sums == Sums::Kept => rows,
            cached @ ..LANES if problem.out.column == 1 => cached.max(1) * m0,
            cached => (cached / LANES).clamp(1, 4) * LANES * m0,
        };
        let part = Dims { m: rows, n: columns, k: depth };
        let driver = Self { strips, part, band, access, sums, copies_lhs };
        let packed = if access.is_direct() { n0 } else { columns };
        let rooms = Rooms {
            lhs: if copies_lhs { lhs.bytes(rows * driver.pitch(depth)) } else { 0 },
            rhs: if access == Prepacked { 0 } else { rhs.bytes(packed * depth) },
            sums: sum.bytes(rows.min(band + m0) * if sums == Sums::InPlace { n0 } else { columns }),
        };
        (Driver::Strips(driver), rooms)
    }

    /// The row stride of a copy of the LHS: an odd number of cache lines, so that rows share no set,
    /// with some bytes to spare.
    pub(super) fn pitch(&self, k: usize) -> usize {
        let width = self.strips.reads().lhs().bytes(1);
        let lines = (k * width + Strips::SPARE_BYTES).div_ceil(LINE) | 1;
        (lines * LINE) >> width.ilog2()
    }
}
