//! Float matmuls on kernels that read the LHS, and write the result, where they lie.
//!
//! A slab of the RHS stays in L2 while strips of a few LHS rows pass over it. The slab is packed,
//! unless it is used too few times for that to pay.

use crate::matrix::Matrix;
use crate::tasks::{Job, Rhs, Slab};
use crate::{Caches, Problem, RhsLayout};
use tilewright_spec::{Element, Tile};
use tilewright_ukernels::blocks::{Call, LINE, Strips, parts};

fn knob(name: &str, default: usize) -> usize {
    cfg_select! { feature = "std" => std::env::var(name).map_or(default, |v| v.parse().unwrap()), _ => default }
}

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
        let small = rhs.bytes(k.saturating_mul(n).min(caches.l2)) <= caches.l1 * knob("SMALL", 1);
        let direct = contiguous && (small || m <= knob("DM", 4) * m0);

        let (slab, mut depth) =
            (caches.l2 * knob("SLAB", 8) / 16, caches.l1 * knob("KC", 512) / 32768);
        let mut columns = slab / rhs.bytes(depth.min(k));
        if direct && !small && rhs.bytes(n) >= knob("WIDE", 1024) {
            // Memory is fastest along rows, so only a few are read at a time, far along.
            depth = if m <= m0 { knob("SK1", 8) } else { knob("SK", 32) };
            columns = caches.l2 / knob("SN", 4) / (4 * m);
        } else if prepacked && m <= m0 {
            depth = knob("PK", 4096);
        }
        let even = |len: usize, most: usize, grain: usize| {
            parts(len, most, grain).next().map_or(0, |(_, len)| len)
        };
        let depth = even(k, depth, 1);
        let (rows, columns) = (
            even(m, caches.l2 / if problem.lhs.column == 1 { knob("MC", 256) } else { 512 }, m0),
            even(n, columns, strips.widest(m)),
        );

        let lhs_bytes = if problem.lhs.column == 1 { 0 } else { 4 * rows * Self::pitch(depth) };
        let packed = if prepacked {
            0
        } else if direct {
            n0
        } else {
            columns.next_multiple_of(n0)
        };
        let staged = if problem.out.column == 1 { n0 } else { columns.next_multiple_of(n0) };
        Self {
            strips,
            block: [rows, columns, depth],
            direct,
            workspace: [lhs_bytes, rhs.bytes(packed * depth), 4 * m0 * staged],
        }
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
        let ([m, n, k], Tile { m0, n0, .. }) = (job.size, self.strips.tile());
        for (i, rows) in parts(m, self.block[0], 1) {
            for (p, depth) in parts(k, self.block[2], 1) {
                let mut lhs = job.lhs.at(i, p);
                if lhs.column != 1 {
                    // SAFETY: the block lies within the LHS, and fits its room.
                    unsafe {
                        lhs.pack(job.cpu, [rows, depth], [1, Self::pitch(depth)], lhs_room, 0)
                    };
                    lhs = Matrix::row_major(Element::F32, lhs_room, Self::pitch(depth));
                }
                for (j, columns) in parts(
                    n,
                    self.block[1].next_multiple_of(n0),
                    self.strips.widest(rows).min(self.block[1].next_multiple_of(n0)),
                ) {
                    // SAFETY: the slab lies within the RHS, and fits its room.
                    let rhs = unsafe { self.slab(job, [p, j], [depth, columns], rhs_room) };
                    // Strips differ by one row at most, so that none is too short to run at full speed.
                    let count = rows.div_ceil(m0);
                    let (shortest, taller, mut row) = (rows / count, rows % count, 0);
                    for index in 0..count {
                        let strip = Strip {
                            strips: self.strips,
                            size: [shortest + usize::from(index < taller), columns, depth],
                            lhs: lhs.at(row, 0),
                            accumulate: job.accumulate || p > 0,
                        };
                        let finish = job.finish.at(i + row, j);
                        let finish = |sums, size| {
                            if p + depth == k {
                                // SAFETY: the sums are the strip's.
                                unsafe { finish.apply(sums, size) };
                            }
                        };
                        // SAFETY: the strip lies within the job, and its sums fit their room.
                        unsafe { strip.run(&rhs, job.out.at(i + row, j), out_room, finish) };
                        row += strip.size[0];
                    }
                }
            }
        }
    }

    /// `size` rows and columns of the RHS from `origin` on. A partial panel is always packed, as
    /// the kernels read whole ones.
    unsafe fn slab(
        &self,
        job: &Job,
        origin @ [k, n]: [usize; 2],
        size @ [depth, columns]: [usize; 2],
        room: *mut u8,
    ) -> Columns {
        let n0 = self.strips.tile().n0;
        let (panels, edge_columns) = (columns / n0, columns % n0);
        let (whole, panel_bytes) = (panels * n0, self.strips.ty().rhs().bytes(n0));
        // SAFETY: the caller vouches for the slab and its room.
        let packed = |origin, size| unsafe { job.slab(origin, size, [n0, 1], room) };
        match job.rhs {
            Rhs::Strided(rhs) if self.direct => {
                let slab = Slab { data: rhs.at(k, n).pointer(), stride: panel_bytes };
                let edge = if whole < columns {
                    packed([k, n + whole], [depth, columns - whole]).data
                } else {
                    room
                };
                Columns {
                    slab,
                    panels,
                    edge_columns,
                    step: rhs.row_bytes(),
                    edge,
                    edge_step: panel_bytes,
                }
            }
            _ => {
                let slab = packed(origin, size);
                Columns {
                    slab,
                    panels,
                    edge_columns,
                    step: panel_bytes,
                    edge: slab.data.wrapping_add(panels * slab.stride),
                    edge_step: panel_bytes,
                }
            }
        }
    }
}

/// The RHS of a strip: whole panels, and then a partial one. Steps are bytes along K.
struct Columns {
    slab: Slab,
    panels: usize,
    step: usize,
    edge: *const u8,
    edge_columns: usize,
    edge_step: usize,
}

/// A few rows of the LHS, to be multiplied by a slab.
struct Strip {
    strips: Strips,
    /// Rows, columns and steps along K.
    size: [usize; 3],
    lhs: Matrix,
    accumulate: bool,
}

impl Strip {
    /// Computes the strip into `out`, by way of `room` wherever a kernel cannot write there.
    #[inline(always)]
    unsafe fn run(
        &self,
        rhs: &Columns,
        out: Matrix,
        room: *mut u8,
        finish: impl Fn(Matrix, [usize; 2]),
    ) {
        let ([rows, columns, steps], n0) = (self.size, self.strips.tile().n0);
        let (whole, edge) = (columns - rhs.edge_columns, rhs.edge_columns);
        let call = |rhs, rhs_step, out: Matrix| Call {
            lhs: self.lhs.pointer(),
            lhs_row: self.lhs.row_bytes(),
            rhs,
            rhs_step,
            out: out.pointer(),
            out_row: out.row_bytes(),
            steps,
            accumulate: self.accumulate,
            ..Call::default()
        };
        // SAFETY: the caller vouches for the strip, and `room` holds whatever goes through it.
        unsafe {
            let panels = |out| {
                self.strips.run(
                    rows,
                    rhs.panels,
                    Call { rhs_panel: rhs.slab.stride, ..call(rhs.slab.data, rhs.step, out) },
                )
            };
            let last = |out| {
                if edge > 0 {
                    self.strips.run_edge(rows, edge, call(rhs.edge, rhs.edge_step, out));
                }
            };
            if out.column != 1 {
                let sums = Matrix::row_major(Element::F32, room, columns.next_multiple_of(n0));
                return self.staged(out, sums, columns, || {
                    panels(sums);
                    last(sums.at(0, whole));
                    finish(sums, [rows, columns]);
                });
            }
            panels(out);
            if self.strips.computes_exactly(edge) {
                last(out.at(0, whole));
            } else {
                let sums = Matrix::row_major(Element::F32, room, n0);
                self.staged(out.at(0, whole), sums, edge, || last(sums));
            }
            finish(out, [rows, columns]);
        }
    }

    /// Runs `compute` on `sums` in place of some columns of `out`.
    #[inline(always)]
    unsafe fn staged(&self, out: Matrix, sums: Matrix, columns: usize, compute: impl FnOnce()) {
        let rows = self.size[0];
        let copy = |from: Matrix, to: Matrix| {
            for row in 0..rows {
                let (source, target) = (
                    from.at(row, 0).pointer().cast::<f32>(),
                    to.at(row, 0).pointer().cast::<f32>(),
                );
                // SAFETY: the caller vouches for both matrices.
                (0..columns).for_each(|j| unsafe {
                    target.add(j * to.column).write(source.add(j * from.column).read())
                });
            }
        };
        if self.accumulate {
            // Stale sums beyond the columns could be subnormal, which is slow.
            // SAFETY: the caller vouches for the room.
            unsafe { sums.pointer().write_bytes(0, rows * sums.row_bytes()) };
            copy(out, sums);
        }
        compute();
        copy(sums, out);
    }
}
