//! Matmuls of any type on the mmt4d kernels. A block of the result is summed in the workspace, as
//! 32-bit tiles, from blocks of the operands that are packed on the way.

use crate::matrix::Matrix;
use crate::tasks::Job;
use crate::{Caches, Problem, RhsLayout};
use half::{bf16, f16};
use tilewright_spec::{Element, MatmulType, Operand, Rounding, Tile, choice};
use tilewright_ukernels::blocks::{even, parts};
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
    first: usize,
    rows: usize,
    tile: Tile,
    /// The tiles of its sums.
    sums: *mut u8,
}

impl Tiled {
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
        // K is padded with −0 × 0, since adding +0 would turn a sum of −0 into +0.
        let padding = if self.ty.lhs().is_float() { 1 << (self.ty.lhs().bits() - 1) } else { 0 };
        for (j, columns) in parts(n, self.block[1], n0) {
            for (i, rows) in parts(m, self.block[0], m0) {
                let bands = || self.bands(job.cpu, [rows, columns], sums_room);
                // SAFETY: each block lies within its matrix, and fits its room.
                unsafe {
                    if job.accumulate {
                        bands()
                            .for_each(|band| self.load(job, &band, [i + band.first, j], columns));
                    }
                    for (p, depth) in parts(k, self.block[2], 8 * k0) {
                        let rhs = job.slab([p, j], [depth, columns], [n0, k0], rhs_room);
                        for band in bands() {
                            let Tile { m0, .. } = band.tile;
                            job.lhs.at(i + band.first, p).pack(
                                job.cpu,
                                [band.rows, depth],
                                [m0, k0],
                                lhs_room,
                                padding,
                            );
                            let (n, k) = (columns.div_ceil(n0), depth.div_ceil(k0));
                            let op = Mmt4d {
                                m: band.rows.div_ceil(m0),
                                n,
                                k,
                                accumulate: job.accumulate || p > 0,
                            };
                            let lhs = panels(lhs_room.cast_const(), k * m0 * k0);
                            let rhs = panels(rhs.data, rhs.stride * 8 / self.ty.rhs().bits());
                            let done =
                                Kernel::new(job.cpu, self.ty, band.tile, Rounding::Reproducible)
                                    .and_then(|kernel| {
                                        kernel.run_unchecked(
                                            op,
                                            lhs,
                                            rhs,
                                            panels(band.sums, n * m0 * n0),
                                        )
                                    });
                            debug_assert_eq!(done, Ok(()));
                        }
                    }
                    bands().for_each(|band| self.store(job, &band, [i + band.first, j], columns));
                }
            }
        }
    }

    /// Rows that would leave half a tile empty get a lower one.
    fn bands(
        &self,
        cpu: Cpu,
        [rows, columns]: [usize; 2],
        sums: *mut u8,
    ) -> impl Iterator<Item = Band> {
        let left = rows % self.tile.m0;
        let lower = choice::tuned(cpu.target(), self.ty, Some(left));
        let first = if lower == self.tile { rows } else { rows - left };
        let below = sums.wrapping_add(4 * first * columns.next_multiple_of(self.tile.n0));
        let bands = [
            Band { first: 0, rows: first, tile: self.tile, sums },
            Band { first, rows: rows - first, tile: lower, sums: below },
        ];
        bands.into_iter().filter(|band| band.rows > 0)
    }

    /// Starts a band's sums from the result.
    unsafe fn load(&self, job: &Job, band: &Band, [i, j]: [usize; 2], columns: usize) {
        let (out, tile) = (job.out.at(i, j), band.tile.of(Operand::Result));
        // SAFETY: the caller vouches for the band.
        unsafe {
            out.pack(job.cpu, [band.rows, columns], tile, band.sums, 0);
            match out.element {
                Element::F16 => widen(band.sums, band.len(columns), f16::to_f32),
                Element::Bf16 => widen(band.sums, band.len(columns), bf16::to_f32),
                _ => {}
            }
        }
    }

    /// Finishes a band's sums, and writes them to the result.
    unsafe fn store(&self, job: &Job, band: &Band, [i, j]: [usize; 2], columns: usize) {
        let (out, tile @ [m0, n0]) = (job.out.at(i, j), band.tile.of(Operand::Result));
        // SAFETY: the caller vouches for the band.
        unsafe {
            if out.element.bits() == 32 && out.column == 1 {
                // Each panel is finished in the result, where its rows are long, while still in L1.
                for (panel, row) in (0..band.rows).step_by(m0).enumerate() {
                    let size = [m0.min(band.rows - row), columns];
                    out.at(row, 0).unpack(
                        job.cpu,
                        size,
                        tile,
                        band.sums.add(4 * panel * m0 * columns.next_multiple_of(n0)),
                    );
                    job.finish.at(i + row, j).apply(out.at(row, 0), size);
                }
                return;
            }
            let origins = (0..band.rows)
                .step_by(m0)
                .flat_map(|row| (0..columns).step_by(n0).map(move |column| (row, column)));
            for (index, (row, column)) in origins.enumerate().take_while(|_| job.finish.is_needed())
            {
                let sums = Matrix::row_major(self.ty.out(), band.sums.add(4 * index * m0 * n0), n0);
                job.finish
                    .at(i + row, j + column)
                    .apply(sums, [m0.min(band.rows - row), n0.min(columns - column)]);
            }
            match out.element {
                Element::F16 => narrow(band.sums, band.len(columns), f16::from_f32),
                Element::Bf16 => narrow(band.sums, band.len(columns), bf16::from_f32),
                _ => {}
            }
            out.unpack(job.cpu, [band.rows, columns], tile, band.sums);
        }
    }
}

impl Band {
    /// The elements in its tiles.
    fn len(&self, columns: usize) -> usize {
        self.rows.next_multiple_of(self.tile.m0) * columns.next_multiple_of(self.tile.n0)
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
