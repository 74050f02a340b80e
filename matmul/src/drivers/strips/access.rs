//! How each operand is reached, given the problem's shape and layout.

use crate::drivers::Dims;
use crate::{Caches, Problem, RhsLayout};
use tilewright_spec::catalog::{Lhs, Rhs, Variant};
use tilewright_spec::{Element, Tile};
use tilewright_ukernels::cache::LINE;
use tilewright_ukernels::strips::Strips;

/// From this many rows on, bringing in the RHS is a small part of the work.
pub const TALL: usize = 256;
/// From this many bytes on, a row of the RHS is worth going along.
const WIDE: usize = 1024;
/// Streams that are a multiple of this many bytes apart compete for one set of L1.
pub const CONFLICTING: usize = 4096;
/// Memory needs this many streams of reads to be fast.
pub const STREAMS: usize = 4;
/// Weights of this many times L2 are taken to come from memory.
const FAR: usize = 16;

/// How the RHS is read. `docs/architecture.md` has the same table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RhsAccess {
    /// Where it lies, a few steps of several panels at a time.
    Interleaved,
    /// Where it lies, one panel after another.
    Prepacked,
    /// Where it lies, along its contiguous columns.
    Columns,
    /// A slab at a time, from the pack kernels.
    Packed,
    /// Where it lies, a few rows at a time and far along them.
    Streamed,
    /// Where it lies, down its panels.
    Direct,
    /// A slab at a time, which the first strip packs as it multiplies.
    PackedOnTheWay,
}

impl RhsAccess {
    pub fn of(strips: &Strips, caches: Caches, problem: &Problem, Dims { m, n, k }: Dims) -> Self {
        let (Tile { m0, n0, k0 }, rhs) = (strips.tile(), problem.matrices()[1]);
        let RhsLayout::Strided(strides) = problem.rhs else {
            // With narrower weights, the kernels are no faster than one stream from memory.
            let is_far =
                rhs.element.bits() >= 32 && rhs.len() >= FAR * caches.l2 / rhs.element.bytes(1);
            let is_few = m <= STREAMS.min(m0) && strips.widest(m) < STREAMS * n0;
            return if is_far && is_few { Self::Interleaved } else { Self::Prepacked };
        };
        let is_wide = rhs.element.bytes(n) >= WIDE || n >= WIDE;
        let bytes = rhs.element.bytes(k.saturating_mul(n).min(usize::MAX / 8));
        // The rows of a panel share so few sets of L1 that they fill them.
        let apart = rhs.element.bytes(strides.row) | CONFLICTING;
        let conflicts = k >= caches.l1 >> apart.trailing_zeros();
        let few = if strips.can_pack() { m0 + m0 / 2 } else { 3 * m0 };
        let is_far = bytes > caches.l2 || conflicts;
        let is_compact = rhs.element.bytes(strides.row).saturating_mul(k) <= caches.l2 / 2;
        let is_used_little = (m0..=3 * m0).contains(&m) || m <= TALL && is_compact;
        match () {
            () if strips.rhs() != Rhs::Panels => Self::Columns,
            () if k0 > 1 || !rhs.has_rows() || rhs.element == Element::U8 => Self::Packed,
            () if m == 1 && is_wide && k >= Variant::SWEPT_STEPS => Self::Streamed,
            () if bytes <= caches.l1 && (m <= 2 * m0 || !conflicts) => Self::Direct,
            () if is_used_little && is_broad(strips) => Self::Direct,
            () if m <= few && is_wide && is_far => Self::Streamed,
            // Packing would only spread out rows that are closer together than a panel's.
            () if m <= m0 || m <= few && !is_far || m < TALL && n.max(strides.row) <= n0 => {
                Self::Direct
            }
            () if strips.can_pack() => Self::PackedOnTheWay,
            () => Self::Packed,
        }
    }

    /// Whether the kernels go over a part a few steps at a time.
    pub fn streams(self) -> bool {
        matches!(self, Self::Interleaved | Self::Streamed)
    }

    /// Whether whole panels are read from the matrix itself.
    pub fn is_direct(self) -> bool {
        matches!(self, Self::Columns | Self::Streamed | Self::Direct)
    }
}

/// Whether a block takes so many cache lines of each row that it goes down them at full speed.
pub fn is_broad(strips: &Strips) -> bool {
    strips.reads()[1].bytes(strips.widest(strips.tile().m0)) >= 4 * LINE
}

/// Whether the kernels can read the LHS where it lies, and would be no slower for it.
pub fn reads_lhs_in_place(strips: &Strips, caches: Caches, problem: &Problem, size: Dims) -> bool {
    let lhs = problem.matrices()[0];
    let is_ready = strips.lhs() != Lhs::Summed
        && problem.lhs_panel().is_none()
        && lhs.element == strips.reads()[0]
        && size.k.is_multiple_of(strips.tile().k0);
    is_ready && (lhs.strides.column == 1 || is_near(strips, caches, problem, size))
}

/// Whether the kernels take an LHS that is not contiguous along K, and find its steps in cache. Each
/// is in a line of its own, which the strips below share.
pub fn is_near(strips: &Strips, caches: Caches, problem: &Problem, size: Dims) -> bool {
    let apart = strips.reads()[0].bytes(problem.lhs.column);
    let is_near = size.k <= 2 * Variant::SWEPT_STEPS && !apart.is_multiple_of(CONFLICTING / 2)
        || size.k <= Variant::SWEPT_STEPS
        || apart <= 256
        || apart.saturating_mul(size.k) <= 4 * caches.l1;
    strips.family().takes_any_strides() && is_near
}
