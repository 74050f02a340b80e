//! Matmuls of f32 activations and quantized weights.
//!
//! A block of rows is quantized into the workspace, along all of K. Then a slab of the weights stays
//! in L2 while the block's strips pass over it.

mod import;
mod layout;
mod rounding;

pub use import::Weights;
pub use layout::QuantizedLayout;

use crate::job::{Job, Slab};
use crate::matrix::Matrix;
use crate::{Caches, Error, Problem};
use core::array;
use tilewright_spec::{Element, MatmulType, Tile, catalog};
use tilewright_ukernels::Cpu;
use tilewright_ukernels::cache::even;
use tilewright_ukernels::quantized::{Activations, Kernels, Operands};

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct Quantized {
    kernels: Kernels,
    /// The most rows and columns that are worked on together.
    block: [usize; 2],
    /// Bytes for the quantized rows, for the kernels, and for sums that cannot be written in place.
    pub workspace: [usize; 3],
}

impl QuantizedLayout {
    /// The kernels that multiply by weights in this layout, if it suits the CPU and the problem.
    pub(crate) fn kernels(&self, cpu: Cpu, problem: &Problem) -> Result<Kernels, Error> {
        let needed = Self::new(cpu, self.format(), problem.k, problem.n)?;
        if problem.ty != MatmulType::F32F32F32 {
            Err(Error::Unsupported("quantized weights take f32 activations, and give f32"))
        } else if *self != needed {
            Err(Error::QuantizedLayout { needed, found: *self })
        } else {
            Ok(Kernels::new(cpu, self.format(), self.groups()))
        }
    }
}

impl Quantized {
    /// The rows and columns that every block of the kernels divides.
    pub fn grain(kernels: Kernels) -> Tile {
        Tile { n0: catalog::Quantized::MOST_PANELS * kernels.tile().n0, ..kernels.tile() }
    }

    pub fn new(
        kernels: Kernels,
        layout: QuantizedLayout,
        caches: Caches,
        [m, n]: [usize; 2],
    ) -> Self {
        let Tile { m0, n0, .. } = Self::grain(kernels);
        // Without columns there is nothing to compute, and no memory that bounds K.
        let strip = if layout.bytes() > 0 { kernels.strip_bytes(m) } else { 0 };
        // Each block of rows reads all the weights, so it may well outgrow L2.
        let rows = even(m, 2 * caches.l2 / strip.max(1) * m0, m0);
        let cached = caches.l2 / 4 / layout.panel_bytes().max(1) * kernels.tile().n0;
        // A strip of the result is still in L1 for its epilogue. A single strip reuses no weights.
        let widest = caches.l1 / 8 / kernels.block(m).rows;
        let columns = even(n, if m > m0 { widest.min(cached) } else { widest }, n0);
        let workspace =
            [rows / m0 * strip, kernels.room_bytes(), 4 * kernels.block(m).rows * columns];
        Self { kernels, block: [rows, columns], workspace }
    }

    /// Computes `job`.
    ///
    /// # Safety
    /// It must be a valid piece of the problem that was planned, with that workspace.
    pub unsafe fn run(&self, job: &Job, [strips, room, sums_room]: [*mut u8; 3]) {
        let ([m, n, k], Tile { m0, n0, .. }) = (job.size, self.kernels.tile());
        for top in (0..m).step_by(self.block[0]) {
            let each_strip = (top..m.min(top + self.block[0])).step_by(m0).enumerate();
            let each_strip = each_strip.map(|(index, i)| {
                (i, m0.min(m - i), strips.wrapping_add(index * self.kernels.strip_bytes(m0)))
            });
            for (i, rows, strip) in each_strip.clone() {
                let data = job.lhs.at(i, 0).pointer().cast();
                let rows =
                    Activations { data, size: [rows, k], strides: [job.lhs.row, job.lhs.column] };
                // SAFETY: the rows lie within the LHS, and the workspace holds a block's strips.
                unsafe { self.kernels.quantize(rows, strip) };
            }
            for j in (0..n).step_by(self.block[1]) {
                let slab = job.packed_slab([0, j], n0);
                for (i, rows, strip) in each_strip.clone() {
                    let size = [rows, self.block[1].min(n - j)];
                    // SAFETY: the strip and the slab lie within the job.
                    unsafe { self.multiply(job, [i, j], size, strip, slab, [room, sums_room]) };
                }
            }
        }
    }

    /// One strip times one slab. The sums go through the workspace unless whole blocks fit the result.
    unsafe fn multiply(
        &self,
        job: &Job,
        [i, j]: [usize; 2],
        size @ [rows, columns]: [usize; 2],
        strip: *const u8,
        slab: Slab,
        [room, sums_room]: [*mut u8; 2],
    ) {
        let (block, n0, out) = (self.kernels.block(rows), self.kernels.tile().n0, job.out.at(i, j));
        let in_place = out.column == 1 && rows == block.rows && columns % (block.panels * n0) == 0;
        let sums =
            if in_place { out } else { Matrix::row_major(Element::F32, sums_room, self.block[1]) };
        let panels = columns.div_ceil(n0);
        // SAFETY: the caller vouches for the strip and the slab, and `sums` holds whole blocks.
        unsafe {
            if job.accumulate && !in_place {
                sums_room.write_bytes(0, block.rows * sums.row_bytes());
                out.copy_sums(sums, size);
            }
            // A block's panels are far apart, so that each of its streams goes on in the next block.
            let blocks = panels.div_ceil(block.panels);
            for first in 0..blocks {
                // One that reaches past the last panel repeats it.
                let panel = |index| {
                    slab.data.add(usize::min(first + index * blocks, panels - 1) * slab.stride)
                };
                let operands = Operands {
                    strip,
                    panels: array::from_fn(panel),
                    out: sums.at(0, first * n0).pointer(),
                    out_row: sums.row_bytes(),
                    out_panel: 4 * blocks * n0,
                    accumulate: job.accumulate,
                    room,
                };
                self.kernels.run(rows, &operands);
            }
            job.finish.at(i, j).apply(sums, size);
            if !in_place {
                sums.copy_sums(out, size);
            }
        }
    }
}
