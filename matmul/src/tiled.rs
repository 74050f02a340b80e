//! Matmuls of any type on the mmt4d kernels. A block of the result is summed in the workspace, as
//! 32-bit tiles, from blocks of the operands that are packed on the way.

use crate::job::{Job, Slab};
use crate::matrix::Matrix;
use crate::{Caches, Problem, RhsLayout};
use half::{bf16, f16};
use tilewright_spec::{Element, MatmulType, Operand, Rounding, Tile, choice};
use tilewright_ukernels::cache::{even, parts};
use tilewright_ukernels::{Cpu, Kernel, Mmt4d, Panels};

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct Tiled {
    /// The problem's type, with a 32-bit result.
    ty: MatmulType,
    tile: Tile,
    /// The most rows, columns and elements along K that are worked on together.
    block: [usize; 3],
    /// Bytes for a block of the LHS, of the RHS and of the sums.
    pub workspace: [usize; 3],
}

/// Rows of a block that share a tile height: its whole tiles, or the rows left below them.
struct Band {
    /// Its first row and column in the job.
    origin: [usize; 2],
    /// Its rows and columns.
    size: [usize; 2],
    tile: Tile,
    /// The tiles of its sums.
    sums: *mut u8,
}

impl Tiled {
    /// The tile of all but the last few rows, and so the layout of a prepacked RHS.
    pub fn widest_tile(cpu: Cpu, ty: MatmulType) -> Tile {
        choice::tuned(cpu.target(), ty.with_wide_result(), None)
    }

    /// Roughly the time for one step along K, to compare a problem with its transpose. Tiles come
    /// in several heights but one width, and the RHS is the costlier operand to pack.
    pub fn cost(problem: &Problem, tile: Tile) -> u128 {
        let scattered = if problem.out.column == 1 { 0 } else { problem.m as u128 };
        (problem.m as u128 * (problem.n as u128).next_multiple_of(tile.n0 as u128))
            .saturating_add(scattered)
    }

    /// The blocking for pieces of `m` rows and `n` columns.
    pub fn new(cpu: Cpu, caches: Caches, problem: &Problem, [m, n]: [usize; 2]) -> Self {
        let (ty, tile) = (problem.ty.with_wide_result(), Self::widest_tile(cpu, problem.ty));
        // Each block takes about half of L2. Each block of sums packs its operands anew, so it is
        // square, unless the RHS needs no packing.
        let budget = caches.l2 / 2;
        let prepacked = matches!(problem.rhs, RhsLayout::Packed(_));
        let rows = even(m, (budget / 4).isqrt() / if prepacked { 2 } else { 1 }, tile.m0);
        let columns = even(n, budget / (4 * rows), tile.n0);
        let lhs_bytes = ty.lhs().bytes(rows);
        let rhs_bytes = if prepacked { 0 } else { ty.rhs().bytes(columns.next_multiple_of(2)) };
        let depth = even(problem.k, budget / lhs_bytes.max(rhs_bytes), 8 * tile.k0);
        Self {
            ty,
            tile,
            block: [rows, columns, depth],
            workspace: [lhs_bytes * depth, rhs_bytes * depth, 4 * rows * columns],
        }
    }

    /// Computes `job`.
    ///
    /// # Safety
    /// It must be a valid piece of the problem that was planned, with that workspace.
    pub unsafe fn run(&self, job: &Job, [lhs_room, rhs_room, sums_room]: [*mut u8; 3]) {
        let ([m, n, k], Tile { m0, n0, k0 }) = (job.size, self.tile);
        for (j, columns) in parts(n, self.block[1], n0) {
            for (i, rows) in parts(m, self.block[0], m0) {
                let both = self.bands(job.cpu, [i, j], [rows, columns], sums_room);
                let bands = || both.iter().filter(|band| band.size[0] > 0);
                // SAFETY: each block lies within its matrix, and fits its room.
                unsafe {
                    if job.accumulate {
                        bands().for_each(|band| band.load(job));
                    }
                    for (p, depth) in parts(k, self.block[2], 8 * k0) {
                        let rhs = job.slab([p, j], [depth, columns], [n0, k0], rhs_room);
                        bands()
                            .for_each(|band| self.multiply(job, band, [p, depth], rhs, lhs_room));
                    }
                    bands().for_each(|band| band.store(job, self.ty.out()));
                }
            }
        }
    }

    /// Rows that would leave half a tile empty get a lower one. Either band may be empty.
    fn bands(
        &self,
        cpu: Cpu,
        [i, j]: [usize; 2],
        [rows, columns]: [usize; 2],
        sums: *mut u8,
    ) -> [Band; 2] {
        let left = rows % self.tile.m0;
        let lower = choice::tuned(cpu.target(), self.ty, Some(left));
        let upper = if lower == self.tile { rows } else { rows - left };
        let below = sums.wrapping_add(4 * upper * columns.next_multiple_of(self.tile.n0));
        [
            Band { origin: [i, j], size: [upper, columns], tile: self.tile, sums },
            Band {
                origin: [i + upper, j],
                size: [rows - upper, columns],
                tile: lower,
                sums: below,
            },
        ]
    }

    /// Adds `depth` products from `p` on to a band's sums. Its rows of the LHS are packed in `room`.
    unsafe fn multiply(
        &self,
        job: &Job,
        band: &Band,
        [p, depth]: [usize; 2],
        rhs: Slab,
        room: *mut u8,
    ) {
        let Band { origin: [i, _], size: [rows, columns], tile: tile @ Tile { m0, n0, k0 }, sums } =
            *band;
        let (m, n, k) = (rows.div_ceil(m0), columns.div_ceil(n0), depth.div_ceil(k0));
        let op = Mmt4d { m, n, k, accumulate: job.accumulate || p > 0 };
        // K is padded with −0 × 0, since adding +0 would turn a sum of −0 into +0.
        let padding = if self.ty.lhs().is_float() { 1 << (self.ty.lhs().bits() - 1) } else { 0 };
        let lhs = panels(room.cast_const(), k * m0 * k0);
        let rhs = panels(rhs.data, rhs.stride * 8 / self.ty.rhs().bits());
        // SAFETY: the caller vouches for the band, the slab and the room.
        let done = unsafe {
            job.lhs.at(i, p).pack(job.cpu, [rows, depth], [m0, k0], room, padding);
            Kernel::new(job.cpu, self.ty, tile, Rounding::Reproducible)
                .and_then(|kernel| kernel.run_unchecked(op, lhs, rhs, panels(sums, n * m0 * n0)))
        };
        debug_assert_eq!(done, Ok(()));
    }
}

impl Band {
    /// Starts the sums from the result.
    unsafe fn load(&self, job: &Job) {
        let out = job.out.at(self.origin[0], self.origin[1]);
        // SAFETY: the caller vouches for the band.
        unsafe {
            out.pack(job.cpu, self.size, self.tile.of(Operand::Result), self.sums, 0);
            match out.element {
                Element::F16 => widen(self.sums, self.len(), f16::to_f32),
                Element::Bf16 => widen(self.sums, self.len(), bf16::to_f32),
                _ => {}
            }
        }
    }

    /// Finishes the sums, which have the type `sum`, and writes them to the result.
    unsafe fn store(&self, job: &Job, sum: Element) {
        let Self { origin: [i, j], size: [rows, columns], tile: Tile { m0, n0, .. }, sums } = *self;
        let (out, width) = (job.out.at(i, j), columns.next_multiple_of(n0));
        let each_panel = (0..rows).step_by(m0).map(|row| (row, m0.min(rows - row)));
        // SAFETY: the caller vouches for the band.
        unsafe {
            if out.element == sum && out.column == 1 {
                // Each panel is finished in the result, where its rows are long, while still in L1.
                for (row, height) in each_panel {
                    let size = [height, columns];
                    out.at(row, 0).unpack(job.cpu, size, [m0, n0], sums.add(4 * row * width));
                    job.finish.at(i + row, j).apply(out.at(row, 0), size);
                }
                return;
            }
            for (row, height) in each_panel.take_while(|_| job.finish.is_needed()) {
                for column in (0..columns).step_by(n0) {
                    let tile =
                        Matrix::row_major(sum, sums.add(4 * (row * width + column * m0)), n0);
                    let size = [height, n0.min(columns - column)];
                    job.finish.at(i + row, j + column).apply(tile, size);
                }
            }
            match out.element {
                Element::F16 => narrow(sums, self.len(), f16::from_f32),
                Element::Bf16 => narrow(sums, self.len(), bf16::from_f32),
                _ => {}
            }
            out.unpack(job.cpu, self.size, [m0, n0], sums);
        }
    }

    /// The elements in its tiles.
    fn len(&self) -> usize {
        self.size[0].next_multiple_of(self.tile.m0) * self.size[1].next_multiple_of(self.tile.n0)
    }
}

fn panels<B>(data: B, stride: usize) -> Panels<B> {
    Panels { data, offset: 0, stride: stride as isize }
}

/// Turns `len` halves into f32 where they lie, from the last, so as to overwrite none too early.
unsafe fn widen<H>(data: *mut u8, len: usize, convert: impl Fn(H) -> f32) {
    // SAFETY: the caller vouches for room for `len` f32.
    (0..len).rev().for_each(|i| unsafe {
        data.cast::<f32>().add(i).write(convert(data.cast::<H>().add(i).read()))
    });
}

/// Undoes `widen`.
unsafe fn narrow<H>(data: *mut u8, len: usize, convert: impl Fn(f32) -> H) {
    // SAFETY: the caller vouches for `len` f32.
    (0..len).for_each(|i| unsafe {
        data.cast::<H>().add(i).write(convert(data.cast::<f32>().add(i).read()))
    });
}
