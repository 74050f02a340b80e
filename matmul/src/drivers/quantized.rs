//! Matmuls of f32 activations and quantized weights.
//!
//! Some rows are quantized into the workspace, along all of K, unless the caller has done so. Then a
//! slab of the weights stays in L2 while their strips pass over it.

use super::{Blocked, Dims, Driver, Job};
use crate::sink::Sink;
use crate::view::View;
use crate::{Caches, LhsForm, Problem, Rooms, formats};
use core::array;
use tilewright_spec::catalog::Block;
use tilewright_spec::{Element, Tile};
use tilewright_ukernels::cache::even;
use tilewright_ukernels::quantized::{Kernels, Operands};

const SUM: Element = Element::F32;

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct Quantized {
    kernels: Kernels,
    /// The most rows and columns that are worked on together.
    rows: usize,
    columns: usize,
    /// Whether the LHS comes quantized.
    has_strips: bool,
}

impl Quantized {
    pub fn block(kernels: Kernels, caches: Caches, problem: &Problem, piece: Dims) -> Blocked {
        let (Dims { m, n, .. }, Tile { m0, n0, .. }) = (piece, kernels.tile());
        let ([panels, panel_bytes], height) = (problem.matrices()[1].size, kernels.block(m).rows);
        // Without columns there is nothing to compute, and no memory that bounds K.
        let strip = if panels > 0 { kernels.strip_bytes(m) } else { 0 };
        // Each part reads all the weights, so its rows may well outgrow L2.
        let rows = even(m, 2 * caches.l2 / strip.max(1) * m0, m0);
        let cached = caches.l2 / 4 / panel_bytes.max(1) * n0;
        // A strip of the result is still in L1 for its epilogue. A single strip reuses no weights.
        let widest = caches.l1 / 2 / SUM.bytes(height);
        let columns =
            even(n, if m > m0 { widest.min(cached) } else { widest }, Block::MOST_PANELS * n0);
        let has_strips = problem.lhs_form == LhsForm::Quantized;
        let lhs = if has_strips { 0 } else { rows / m0 * strip };
        let rooms = Rooms { lhs, rhs: kernels.room_bytes(), sums: SUM.bytes(height * columns) };
        (Driver::Quantized(Self { kernels, rows, columns, has_strips }), rooms)
    }

    pub fn run(&self, job: &Job<'_>) {
        let (Dims { m, n, .. }, Tile { m0, n0, .. }) = (job.size, self.kernels.tile());
        for top in (0..m).step_by(self.rows) {
            let height = self.rows.min(m - top);
            let strips = if self.has_strips {
                job.lhs.rows(top / m0, height.div_ceil(m0))
            } else {
                let size = [height.div_ceil(m0), self.kernels.strip_bytes(height)];
                let room = job.rooms.lhs.matrix(Element::S8, size);
                formats::quantize(&self.kernels, job.lhs.rows(top, height), room);
                room.read_only()
            };
            for j in (0..n).step_by(self.columns) {
                let columns = self.columns.min(n - j);
                let slab = job.rhs.rows(j / n0, columns.div_ceil(n0));
                for (index, i) in (top..top + height).step_by(m0).enumerate() {
                    let sink = job.sink.part([i, j], [m0.min(m - i), columns]);
                    self.multiply(job, strips.rows(index, 1), slab, sink);
                }
            }
        }
    }

    /// One strip times one slab. The sums go through the workspace unless whole blocks fit the result.
    fn multiply(&self, job: &Job<'_>, strip: View<'_>, slab: View<'_>, sink: Sink<'_>) {
        let ([rows, _], [panels, _]) = (sink.size(), slab.size());
        let (block, n0) = (self.kernels.block(rows), self.kernels.tile().n0);
        let blocks = panels.div_ceil(block.panels);
        let whole = [block.rows, blocks * block.panels * n0];
        let in_place = sink.in_place().filter(|out| out.size() == whole);
        let sums = in_place.unwrap_or_else(|| job.rooms.sums.matrix(SUM, whole));
        if in_place.is_none() {
            sink.load(sums);
        }
        let room = job.rooms.rhs.matrix(Element::S8, [1, self.kernels.room_bytes()]).pointer();
        // A block's panels are far apart, so that each of its streams goes on in the next block.
        for first in 0..blocks {
            // One that reaches past the last panel repeats it.
            let panel = |index| {
                slab.rows(usize::min(first + index * blocks, panels - 1), 1).pointer().cast_const()
            };
            let operands = Operands {
                strip: strip.pointer(),
                panels: array::from_fn(panel),
                out: sums.columns(first * n0, n0).pointer(),
                out_row: sums.row_bytes(),
                out_panel: SUM.bytes(blocks * n0),
                accumulate: sink.accumulates(),
                room,
            };
            // SAFETY: the strip and the panels have the layout's K, and the sums hold whole blocks.
            unsafe { self.kernels.run(rows, &operands) };
        }
        match in_place {
            Some(_) => sink.finish(),
            None => sink.store(sums.read_only()),
        }
    }
}
