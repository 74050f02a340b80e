//! Float matmuls on kernels that read the LHS, and write the result, where they lie.
//!
//! A slab of the RHS stays in L2 while strips of a few LHS rows pass over it. The slab is packed,
//! unless it is used too few times for that to pay.

mod block;

use crate::matrix::Matrix;
use crate::plan::even;
use crate::tasks::{Job, Rhs, Slab};
use crate::{Caches, Problem, RhsLayout};
use block::{Block, Columns, Panels};
use tilewright_spec::{Element, Tile};
use tilewright_ukernels::blocks::{LINE, Strips, Upcoming};

/// From this many rows on, bringing in the RHS is a small part of the work.
const TALL: usize = 256;
/// The rows of a wide RHS that one strip reads at a time. Memory slows down with more streams.
const STREAMS: usize = 8;
/// The bytes in a row of the RHS from which on it is worth streaming so.
const WIDE: usize = 1024;

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct InPlace {
    strips: Strips,
    /// The most rows, columns and steps along K that are worked on together.
    block: [usize; 3],
    /// Whether whole panels of a strided RHS are read where they lie.
    direct: bool,
    /// Bytes for the LHS if its rows are not contiguous, for a slab, and for sums that cannot be
    /// written in place.
    pub workspace: [usize; 3],
}

impl InPlace {
    /// Roughly the time for one step along K, in multiply-adds, to compare a problem with its transpose.
    pub fn cost(problem: &Problem, tile: Tile) -> u128 {
        let [m, n, k] = [problem.m, problem.n, problem.k.max(1)].map(|size| size as u128);
        let (copy, transposition) = (4, 12);
        let rhs = match problem.rhs {
            RhsLayout::Strided(strides) if strides.column != 1 => transposition,
            _ => copy,
        };
        let lhs = if problem.lhs.column == 1 { 0 } else { transposition };
        let out = if problem.out.column == 1 { 0 } else { 2 * transposition };
        let padded = n.next_multiple_of(tile.n0 as u128 / 2);
        (m * padded)
            .saturating_add(rhs * padded + lhs * m)
            .saturating_add((m * n / k.min(512)).saturating_mul(out))
    }

    pub fn new(strips: Strips, caches: Caches, problem: &Problem, [m, n]: [usize; 2]) -> Self {
        let (Tile { m0, n0, .. }, k, rhs) = (strips.tile(), problem.k.max(1), problem.ty.rhs());
        let contiguous = matches!(problem.rhs, RhsLayout::Strided(strides) if strides.column == 1);
        let prepacked = matches!(problem.rhs, RhsLayout::Packed(_));
        let small = k.saturating_mul(n) <= caches.l1 / rhs.bytes(1);
        let direct = contiguous && (small || m <= m0);
        let streamed = direct && !small && n >= WIDE / rhs.bytes(1);

        // The elements in a slab. For few rows it leaves room in L2 for the next one.
        let slab = caches.l2 / if m >= TALL { 2 } else { 4 } / rhs.bytes(1);
        // A strip of the LHS takes under half of L1.
        let usual = caches.l1 / 64;
        let depth = if streamed {
            STREAMS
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
        } else {
            usual / 2
        };
        let depth = even(k, depth, depth.min(8)).min(k);
        let columns = if streamed { caches.l2 / (16 * m) } else { slab / depth };
        let columns = even(n, columns, strips.widest(m));
        // Each block of rows packs the RHS anew. A copy of the LHS may take four times L2.
        let rows = even(
            m,
            if problem.lhs.column == 1 { caches.l2 / 256 } else { caches.l2 / depth.max(usual) },
            m0,
        );

        let lhs_bytes = if problem.lhs.column == 1 { 0 } else { 4 * rows * Self::pitch(depth) };
        let packed = if prepacked {
            0
        } else if direct {
            n0
        } else {
            columns
        };
        let staged = if problem.out.column == 1 { n0 } else { columns };
        let workspace = [lhs_bytes, rhs.bytes(packed * depth), 4 * m0 * staged];
        Self { strips, block: [rows, columns, depth], direct, workspace }
    }

    /// The row stride of a copy of the LHS: an odd number of cache lines, so that rows share no set.
    fn pitch(depth: usize) -> usize {
        (depth.div_ceil(LINE / 4) | 1) * (LINE / 4)
    }

    /// Computes `job`.
    ///
    /// # Safety
    /// It must be a valid piece of the problem that was planned, with that workspace.
    pub unsafe fn run(&self, job: &Job, [lhs_room, rhs_room, out_room]: [*mut u8; 3]) {
        let ([m, n, k], [most_rows, most_columns, most_steps]) = (job.size, self.block);
        for i in (0..m).step_by(most_rows) {
            let rows = most_rows.min(m - i);
            for p in (0..k.max(1)).step_by(most_steps) {
                let (depth, mut lhs) = (most_steps.min(k - p), job.lhs.at(i, p));
                if lhs.column != 1 {
                    // SAFETY: the block lies within the LHS, and fits its room.
                    unsafe {
                        lhs.pack(job.cpu, [rows, depth], [1, Self::pitch(depth)], lhs_room, 0)
                    };
                    lhs = Matrix::row_major(Element::F32, lhs_room, Self::pitch(depth));
                }
                for j in (0..n).step_by(most_columns) {
                    let columns = most_columns.min(n - j);
                    let next = if j + columns < n { [p, j + columns] } else { [p + depth, 0] };
                    let block = Block {
                        strips: &self.strips,
                        size: [rows, columns, depth],
                        lhs,
                        // SAFETY: the slab lies within the RHS, and fits its room.
                        rhs: unsafe { self.slab(job, rows, [p, j], [depth, columns], rhs_room) },
                        out: job.out.at(i, j),
                        accumulate: job.accumulate || p > 0,
                        finish: (p + depth == k).then(|| job.finish.at(i, j)),
                        room: out_room,
                    };
                    // SAFETY: the block lies within the job, and a strip's sums fit their room.
                    unsafe { block.run(self.upcoming(job, next, depth)) };
                }
            }
        }
    }

    /// Where the slab from (`k`, `n`) on is now, for blocks of `steps` to prefetch. A single
    /// strip has no time to.
    fn upcoming(&self, job: &Job, [k, n]: [usize; 2], steps: usize) -> Upcoming {
        let (element, n0) = (self.strips.ty().rhs(), self.strips.tile().n0);
        let (depth, columns) =
            (self.block[2].min(job.size[2] - k), self.block[1].min(job.size[1] - n));
        let (start, runs, len, stride) = match job.rhs {
            _ if depth == 0 || job.size[0] <= self.strips.tile().m0 => {
                return Upcoming::NONE;
            }
            Rhs::Quantized(_) => return Upcoming::NONE,
            Rhs::Packed(layout, data) => {
                (layout.tile_at(data, k, n), columns.div_ceil(n0), depth * n0, layout.panel_len())
            }
            Rhs::Strided(rhs) if rhs.column == 1 => {
                (rhs.at(k, n).pointer().cast_const(), depth, columns, rhs.row)
            }
            Rhs::Strided(rhs) => (rhs.at(k, n).pointer().cast_const(), columns, depth, rhs.column),
        };
        Upcoming::new(start, runs, element.bytes(len), element.bytes(stride), steps)
    }

    /// `size` rows and columns of the RHS from `origin` on, for a block of `rows`. A partial panel
    /// is always packed first, as the kernels read whole ones.
    unsafe fn slab(
        &self,
        job: &Job,
        rows: usize,
        origin @ [k, n]: [usize; 2],
        size @ [depth, columns]: [usize; 2],
        room: *mut u8,
    ) -> Columns {
        let Tile { m0, n0, .. } = self.strips.tile();
        let (panels, edge_columns, panel_bytes) =
            (columns / n0, columns % n0, self.strips.ty().rhs().bytes(n0));
        // SAFETY: the caller vouches for the slab and its room.
        let pack = |origin, size, room| unsafe { job.slab(origin, size, [n0, 1], room) };
        let packed = |slab| Panels { slab, step: panel_bytes };
        let (whole, source, edge) = match job.rhs {
            Rhs::Strided(rhs)
                if self.direct || rhs.column == 1 && rows >= m0 && self.strips.can_pack() =>
            {
                let source = Panels {
                    slab: Slab { data: rhs.at(k, n).pointer(), stride: panel_bytes },
                    step: rhs.row_bytes(),
                };
                let edge = if self.direct {
                    room
                } else {
                    room.wrapping_add(panels * depth * panel_bytes)
                };
                if edge_columns > 0 {
                    pack([k, n + panels * n0], [depth, edge_columns], edge);
                }
                let copy = packed(Slab { data: room, stride: depth * panel_bytes });
                if self.direct {
                    (source, None, edge.cast_const())
                } else {
                    (copy, Some(source), edge.cast_const())
                }
            }
            _ => {
                let slab = pack(origin, size, room);
                (packed(slab), None, slab.data.wrapping_add(panels * slab.stride))
            }
        };
        Columns {
            whole,
            source,
            panels,
            edge: packed(Slab { data: edge, stride: 0 }),
            edge_columns,
        }
    }
}
