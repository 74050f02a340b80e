//! Matmuls on kernels that read the LHS, and write the result, where they lie.
//!
//! A slab of the RHS stays in L2 while strips of a few LHS rows pass over it. The slab is packed,
//! unless it is used too few times for that to pay.

mod blocking;
mod part;
mod small;

use super::{Dims, Job};
use crate::sink;
use crate::view::View;
use blocking::RhsAccess;
use part::{Slab, Walk};
pub use small::Small;
use tilewright_spec::{Element, Tile};
use tilewright_ukernels::cache::{covering, divide};
use tilewright_ukernels::strips::{Strips, Upcoming};

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct InStrips {
    strips: Strips,
    /// The most that is worked on together.
    part: Dims,
    /// The rows that go to the sink together.
    band: usize,
    access: RhsAccess,
    sums: Sums,
    copies_lhs: bool,
}

/// Where the kernels write their sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sums {
    /// In the result, but for a partial panel that they cannot compute exactly.
    InPlace,
    /// In the workspace, a band at a time.
    Staged,
    /// There too, where they stay from one part of K to the next, since the result would round them.
    Kept,
}

impl InStrips {
    pub fn run(&self, job: &Job<'_>) {
        let mut origin = Dims { m: 0, n: 0, k: 0 };
        while origin.m < job.size.m {
            let (size, next) = (self.size_at(origin, job.size), self.after(origin, job.size));
            let (lhs, slab) = (self.lhs(job, origin, size), self.slab(job, origin, size));
            let prefetches = next.m < job.size.m && !self.access.is_direct();
            let next_slab = prefetches.then(|| self.upcoming(job, next, size.k));
            self.multiply(job, [origin, size], lhs, &slab, next_slab.unwrap_or_default());
            origin = next;
        }
    }

    fn size_at(&self, origin: Dims, all: Dims) -> Dims {
        let Dims { m, n, k } = self.part;
        Dims { m: m.min(all.m - origin.m), n: n.min(all.n - origin.n), k: k.min(all.k - origin.k) }
    }

    /// Whether the sums of a part are finished before the next one's are begun.
    fn is_depth_first(&self) -> bool {
        matches!(self.access, RhsAccess::Swept | RhsAccess::Streamed) || self.sums == Sums::Kept
    }

    /// Where the next part starts. After the last, that is past M.
    fn after(&self, origin: Dims, all: Dims) -> Dims {
        let (right, deeper) = (origin.n + self.part.n, origin.k + self.part.k);
        match (right < all.n, deeper < all.k, self.is_depth_first()) {
            (_, true, true) => Dims { k: deeper, ..origin },
            (true, _, true) => Dims { n: right, k: 0, ..origin },
            (true, _, false) => Dims { n: right, ..origin },
            (_, true, false) => Dims { n: 0, k: deeper, ..origin },
            (false, false, _) => Dims { m: origin.m + self.part.m, n: 0, k: 0 },
        }
    }

    /// A part's rows, as the kernels read them.
    #[inline(always)]
    fn lhs<'a>(&self, job: &Job<'a>, origin: Dims, size: Dims) -> View<'a> {
        let given = job.lhs.part([origin.m, origin.k], [size.m, size.k]);
        if !self.copies_lhs {
            return given;
        }
        let copy = job.rooms.lhs.matrix(self.strips.reads().lhs(), [size.m, self.pitch(size.k)]);
        // Otherwise the part to the left has left it there.
        if origin.n == 0 || self.is_depth_first() && size.k < job.size.k {
            match given.element() {
                Element::S8 => (0..size.m).for_each(|row| {
                    let (from, to) = (given.rows(row, 1).pointer(), copy.rows(row, 1).pointer());
                    // SAFETY: both are rows of views, and the pitch has the bytes to spare.
                    unsafe { self.strips.write_steps(from.cast(), given.strides()[1], size.k, to) }
                }),
                element if element == copy.element() => {
                    _ = given.pack(job.cpu, [1, copy.size()[1]], job.rooms.lhs, 0)
                }
                _ => sink::convert(job.cpu, given, copy),
            }
        }
        copy.read_only()
    }

    /// A part's columns, as the kernels read them.
    #[inline(always)]
    fn slab(&self, job: &Job<'_>, origin: Dims, size: Dims) -> Slab {
        let (tile @ Tile { m0, n0, k0 }, element) = (self.strips.tile(), job.rhs.element());
        let (panels, edge_columns) = divide(size.n, n0);
        let (steps, step) = (covering(size.k, k0), element.bytes(n0 * k0));
        let past = |Walk(first, step, panel)| Walk(first.wrapping_add(panels * panel), step, panel);
        // Only the tallest strip can pack.
        let is_direct = self.access.is_direct();
        if !(is_direct || self.access == RhsAccess::PackedOnTheWay && size.m >= m0) {
            let packed = job.slab(origin, size, tile);
            let whole = Walk(packed.pointer(), step, packed.row_bytes());
            return Slab { whole, source: None, edge: past(whole) };
        }

        let given = job.rhs.part([origin.k, origin.n], [size.k, size.n]);
        let copied = if is_direct { 0 } else { panels };
        let copy = job.rooms.rhs.matrix(element, [copied, steps * n0]).pointer();
        let source = Walk(given.pointer(), given.row_bytes(), step);
        let mut edge = past(source);
        if edge_columns > 0 && !(is_direct && self.strips.reads_exactly(edge_columns)) {
            // Anything but zeros could be subnormal, which is slow to multiply.
            let padded = job.rooms.rhs.after(copied * steps * step).matrix(element, [steps, n0]);
            padded.clear();
            padded.copy_from(given.columns(panels * n0, edge_columns));
            edge = Walk(padded.pointer(), step, 0);
        }
        let whole = if is_direct { source } else { Walk(copy, step, steps * step) };
        Slab { whole, source: (!is_direct).then_some(source), edge }
    }

    /// Where the slab of the part at `origin` is now, for blocks of `depth` to prefetch.
    #[inline(never)]
    fn upcoming(&self, job: &Job<'_>, origin: Dims, depth: usize) -> Upcoming {
        let size = self.size_at(origin, job.size);
        let slab = match job.is_packed {
            true => job.slab(origin, size, self.strips.tile()),
            false => job.rhs.part([origin.k, origin.n], [size.k, size.n]),
        };
        slab.upcoming(covering(depth, self.strips.tile().k0))
    }
}
