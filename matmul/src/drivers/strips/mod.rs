//! Matmuls on kernels that read the LHS, and write the result, where they lie.
//!
//! A slab of the RHS stays in L2 while strips of a few LHS rows pass over it. The slab is packed,
//! unless it is used too few times for that to pay.

mod access;
mod blocking;
mod cost;
mod part;
mod small;

use super::{Dims, Job};
use crate::sink;
use crate::view::{View, ViewMut};
use access::RhsAccess;
use part::{Slab, Walk};
pub use small::Small;
use tilewright_spec::Tile;
use tilewright_ukernels::Cpu;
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
    /// The same if it has nothing to do.
    plain_band: usize,
    access: RhsAccess,
    sums: Sums,
    lhs_copy: Option<LhsCopy>,
}

/// How the LHS is copied, if it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum LhsCopy {
    /// Into rows that lie a pitch apart.
    Rows,
    /// Short rows that follow each other are widened as one.
    Flat,
}

/// Where the kernels write their sums.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Sums {
    /// In the result, but for a partial panel that they cannot compute exactly.
    InPlace,
    /// In the workspace, a band at a time.
    Staged,
    /// There too, where they stay from one part of K to the next. The result would round them, or
    /// have them transposed each time.
    Kept,
}

impl InStrips {
    pub fn run(&self, job: &Job<'_>) {
        let mut origin = Dims { m: 0, n: 0, k: 0 };
        while origin.m < job.size.m {
            let (size, next) = (self.size_at(origin, job.size), self.after(origin, job.size));
            let (lhs, slab) = (self.lhs(job, origin, size), self.slab(job, origin, size));
            let prefetches =
                next.m < job.size.m && !self.access.is_direct() && !self.access.streams();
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
        self.access.streams() || self.sums == Sums::Kept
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
        let given = || job.lhs.part([origin.m, origin.k], [size.m, size.k]);
        let Some(lhs_copy) = self.lhs_copy else { return given() };
        if lhs_copy == LhsCopy::Flat {
            let (element, len) = (self.strips.reads()[0], size.m * size.k);
            if origin.n == 0 {
                let copy = job.rooms.lhs.matrix(element, [1, self.pitch(len)]);
                self.rewrite(job.cpu, given().folded(size.m), copy);
            }
            return job.rooms.lhs.matrix(element, [size.m, size.k]).read_only();
        }
        let copy = job.rooms.lhs.matrix(self.strips.reads()[0], [size.m, self.pitch(size.k)]);
        // Otherwise the part to the left has left it there.
        if origin.n == 0 || self.is_depth_first() && size.k < job.size.k {
            if let Some(n0) = job.strip {
                let panels = job
                    .lhs
                    .part([origin.m / n0, origin.k * n0], [size.m.div_ceil(n0), size.k * n0]);
                copy.columns(0, size.k).unpack(job.cpu, [n0, 1], panels);
            } else if job.lhs.element() == copy.element() && copy.element().bits() > 8 {
                given().pack(job.cpu, [1, copy.size()[1]], job.rooms.lhs, 0);
            } else {
                self.rewrite(job.cpu, given(), copy);
            }
        }
        copy.read_only()
    }

    /// Copies rows of halves, bytes or nibbles in the form that the kernels read. Each row of `to`
    /// has the bytes to spare.
    #[inline(always)]
    fn rewrite(&self, cpu: Cpu, from: View<'_>, to: ViewMut<'_>) {
        if from.element().is_float() {
            return sink::convert(cpu, from, to);
        }
        let [rows, len] = from.size();
        assert!(to.size()[1] >= self.pitch(len));
        for row in 0..rows {
            let (elements, to) = (from.row(row), to.rows(row, 1).pointer());
            // SAFETY: both are rows of views, and the room to spare was just checked.
            unsafe { self.strips.write_steps(from.element(), elements, len, to) }
        }
    }

    /// A part's columns, as the kernels read them.
    #[inline(always)]
    fn slab(&self, job: &Job<'_>, origin: Dims, size: Dims) -> Slab {
        let (tile @ Tile { m0, n0, k0 }, element) = (self.strips.tile(), job.rhs.element());
        let (panels, edge_columns) = divide(size.n, n0);
        let (steps, step) = (covering(size.k, k0), element.bytes(n0 * k0));
        let past = |walk: Walk| Walk {
            first: walk.first.wrapping_add(panels.wrapping_mul(walk.panel)),
            ..walk
        };
        // Only the tallest strip can pack.
        let is_direct = self.access.is_direct();
        if !(is_direct || self.access == RhsAccess::PackedOnTheWay && size.m >= m0) {
            let packed = job.slab(origin, size, tile);
            let whole = Walk::packed(packed.pointer(), step, packed.row_bytes());
            return Slab { whole, source: None, edge: past(whole) };
        }

        let given = job.rhs.part([origin.k, origin.n], [size.k, size.n]);
        let copied = if is_direct { 0 } else { panels };
        let copy = job.rooms.rhs.matrix(element, [copied, steps * n0]).pointer();
        let source = Walk::over(given.pointer(), element, given.strides(), tile);
        let mut edge = past(source);
        if edge_columns > 0 && !(is_direct && self.strips.reads_exactly(edge_columns)) {
            let (columns, room) = (
                given.columns(panels * n0, edge_columns),
                job.rooms.rhs.after(copied * steps * step),
            );
            let padded = room.matrix(element, [steps, n0]);
            if element.bits() < 8 {
                columns.transposed().pack(job.cpu, [n0, 1], room, 0);
            } else {
                // Anything but zeros could be subnormal, which is slow to multiply.
                padded.clear();
                padded.copy_from(columns);
            }
            edge = Walk::packed(padded.pointer(), step, 0);
        }
        let whole = if is_direct { source } else { Walk::packed(copy, step, steps * step) };
        Slab { whole, source: (!is_direct).then_some(source), edge }
    }

    /// Where the slab of the part at `origin` is now, for blocks of `depth` to prefetch.
    #[inline(never)]
    fn upcoming(&self, job: &Job<'_>, origin: Dims, depth: usize) -> Upcoming {
        let size = self.size_at(origin, job.size);
        let slab = match job.panel.is_some() {
            true => job.slab(origin, size, self.strips.tile()),
            false => job.rhs.part([origin.k, origin.n], [size.k, size.n]),
        };
        slab.upcoming(covering(depth, self.strips.tile().k0))
    }
}
