//! The blocks that suit a problem's shape and layout, and the caches.

use super::InPlace;
use crate::{Caches, Problem, RhsLayout};
use tilewright_spec::Tile;
use tilewright_spec::catalog::Strip;
use tilewright_ukernels::cache::{LINE, even};
use tilewright_ukernels::strips::Strips;

/// From this many rows on, bringing in the RHS is a small part of the work.
const TALL: usize = 256;
/// From this many slabs on, a contiguous copy of the LHS pays.
const COPY_USES: usize = 6;

impl InPlace {
    /// Roughly the time for one step along K, in multiply-adds, to compare a problem with its transpose.
    pub fn cost(problem: &Problem, tile: Tile) -> u128 {
        let [m, n, k] = [problem.m, problem.n, problem.k.max(1)].map(|size| size as u128);
        // Transposing reads many rows at once, which is slow once they come from memory.
        let (copy, scatter, transposition) = (4, 24, if n * k <= 1 << 18 { 6 } else { 12 });
        let rhs = match problem.rhs {
            RhsLayout::Strided(strides) if strides.column != 1 => transposition,
            _ => copy,
        };
        let lhs = if problem.lhs.column == 1 { 0 } else { transposition };
        let out = if problem.out.column == 1 { 0 } else { scatter };
        let padded = n.next_multiple_of(tile.n0 as u128 / 2);
        (m * padded)
            .saturating_add(rhs * padded + lhs * m)
            .saturating_add((m * n / k.min(1024)).saturating_mul(out))
    }

    /// The blocking for pieces of `m` rows and `n` columns.
    pub fn new(strips: Strips, caches: Caches, problem: &Problem, [m, n]: [usize; 2]) -> Self {
        let (Tile { m0, n0, k0 }, k, rhs) = (strips.tile(), problem.k.max(1), problem.ty.rhs());
        let contiguous =
            k0 == 1 && matches!(problem.rhs, RhsLayout::Strided(strides) if strides.column == 1);
        let prepacked = matches!(problem.rhs, RhsLayout::Packed(_));
        let small = k.saturating_mul(n) <= caches.l1 / rhs.bytes(1);
        // Packing would only spread out an RHS whose rows are closer together than a panel's.
        let narrow = matches!(problem.rhs, RhsLayout::Strided(strides) if n.max(strides.row) <= n0);
        let direct = contiguous && (small || narrow && m < TALL || m <= m0);
        let along_rows = direct && n >= Strip::WIDE / rhs.bytes(1);
        let (streamed, sweeps) = (along_rows && !small, along_rows && m == 1);

        // The elements in a slab. For few rows it leaves room in L2 for the next one.
        let slab = caches.l2 / if m >= TALL { 2 } else { 4 } / rhs.bytes(1);
        // A strip of the LHS takes under half of L1.
        let usual = k0 * caches.l1 / 64;
        let depth = if streamed {
            // One row is swept so many steps at a time whatever the block.
            Strip::SWEPT_STEPS * if sweeps { 8 } else { 1 }
        } else if n <= n0 {
            // The LHS is read only once, so each run through it may as well be long.
            slab / n0
        } else if prepacked && m <= m0 {
            8 * usual
        } else if m >= TALL {
            usual
        } else if contiguous {
            // Memory is fastest along rows, so the fewer the strips, the wider the slab.
            usual.min(m.next_power_of_two().max(32).max(slab / n))
        } else if prepacked {
            usual / 2
        } else {
            // The columns are contiguous, and a transposed result is scattered once for each block.
            2 * usual
        };
        let depth = even(k, depth, depth.min(8)).min(k).next_multiple_of(k0);
        let columns = if streamed { caches.l2 / (16 * m) } else { slab / depth };
        let columns = even(n, columns, strips.widest(m));
        // Rows that lie far apart cost a page each, which adds up when many slabs pass over them.
        let copies_lhs = k0 > 1 || problem.lhs.column != 1 || m >= TALL && n >= COPY_USES * columns;
        let rows = if copies_lhs && prepacked && n <= columns {
            // The copy is read only once, so it is best made just before.
            16 * m0
        } else {
            // Each block of rows packs the RHS anew. A copy of the LHS may take four times L2.
            k0 * caches.l2 / depth.max(usual)
        };
        let rows = even(m, rows, m0);

        let lhs_bytes = if copies_lhs { 4 * rows * Self::pitch(depth / k0) } else { 0 };
        let packed = if prepacked {
            0
        } else if direct {
            n0
        } else {
            columns
        };
        let staged = if problem.out.column == 1 { n0 } else { columns };
        let workspace = [lhs_bytes, rhs.bytes(packed * depth), 4 * m0 * staged];
        Self {
            strips,
            block: [rows, columns, depth],
            direct,
            streamed,
            sweeps,
            copies_lhs,
            workspace,
        }
    }

    /// The row stride of a copy of the LHS: an odd number of cache lines, so that rows share no set,
    /// with room for one more step.
    pub(super) fn pitch(steps: usize) -> usize {
        ((steps + 1).div_ceil(LINE / 4) | 1) * (LINE / 4)
    }
}
