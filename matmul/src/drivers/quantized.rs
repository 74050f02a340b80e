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
use tilewright_ukernels::cache::{divide, even};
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

/// Some of the rows of a job's sink.
#[derive(Clone, Copy)]
pub enum Rows<'a> {
    All,
    /// The second number of each pair, counted from `first`. The sink starts at row `top` of a result that
    /// has so many `choices` for each row of the LHS.
    Listed {
        list: &'a [[u32; 2]],
        first: usize,
        top: usize,
        choices: usize,
    },
}

impl Rows<'_> {
    /// Where one of them is in the LHS, and in the sink.
    fn get(&self, index: usize) -> [usize; 2] {
        let Self::Listed { list, first, top, choices } = *self else { return [index; 2] };
        let row = first + list[index][1] as usize;
        [(top + row) / choices, row]
    }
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
        // One of several matrices may start within a panel.
        let spare = if problem.extras.experts.count > 1 { Block::MOST_PANELS * n0 } else { 0 };
        let rooms =
            Rooms { lhs, rhs: kernels.room_bytes(), sums: SUM.bytes(height * (columns + spare)) };
        (Driver::Quantized(Self { kernels, rows, columns, has_strips }), rooms)
    }

    pub fn run(&self, job: &Job<'_>) {
        self.run_rows(job, Rows::All, 0);
    }

    /// Computes some rows of the job's sink, with the weights from column `left` on.
    pub fn run_rows(&self, job: &Job<'_>, rows: Rows<'_>, left: usize) {
        let ([m, n], Tile { m0, n0, .. }) = (job.sink.size(), self.kernels.tile());
        let m = if let Rows::Listed { list, .. } = rows { list.len() } else { m };
        for top in (0..m).step_by(self.rows) {
            let height = self.rows.min(m - top);
            let strips = if self.has_strips {
                job.lhs.rows(top / m0, height.div_ceil(m0))
            } else {
                let size = [height.div_ceil(m0), self.kernels.strip_bytes(height)];
                let room = job.rooms.lhs.matrix(Element::S8, size);
                formats::quantize(
                    &self.kernels,
                    job.lhs,
                    height,
                    |index| rows.get(top + index)[0],
                    room,
                );
                room.read_only()
            };
            for j in (0..n).step_by(self.columns) {
                let (columns, (panel, skipped)) = (self.columns.min(n - j), divide(left + j, n0));
                let slab = job.rhs.rows(panel, (skipped + columns).div_ceil(n0));
                for (index, i) in (top..top + height).step_by(m0).enumerate() {
                    let count = m0.min(m - i);
                    // Rows that were picked each have a sink of their own.
                    let together = if matches!(rows, Rows::All) { count } else { 1 };
                    let sink = |row| job.sink.part([rows.get(i + row)[1], j], [together, columns]);
                    let sinks = (0..count).step_by(together).map(|row| ([row, skipped], sink(row)));
                    self.multiply(job, count, strips.rows(index, 1), slab, sinks);
                }
            }
        }
    }

    /// One strip of so many rows times one slab. Each sink comes with the place of its sums in that
    /// product. They go through the workspace unless whole blocks fit the result.
    fn multiply<'a>(
        &self,
        job: &Job<'_>,
        rows: usize,
        strip: View<'_>,
        slab: View<'_>,
        sinks: impl Iterator<Item = ([usize; 2], Sink<'a>)> + Clone,
    ) {
        let (panels, block, n0) =
            (slab.size()[0], self.kernels.block(rows), self.kernels.tile().n0);
        let (blocks, accumulate) = (panels.div_ceil(block.panels), job.sink.accumulates());
        let whole = [block.rows, blocks * block.panels * n0];
        let in_place = sinks
            .clone()
            .next()
            .and_then(|(_, sink)| sink.in_place())
            .filter(|out| out.size() == whole);
        let sums = in_place.unwrap_or_else(|| job.rooms.sums.matrix(SUM, whole));
        if in_place.is_none() && accumulate {
            // What was there could be subnormal, which is slow to add to.
            sums.clear();
            sinks.clone().for_each(|(origin, sink)| sink.load(sums.part(origin, sink.size())));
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
                accumulate,
                room,
            };
            // SAFETY: the strip and the panels have the layout's K, and the sums hold whole blocks.
            unsafe { self.kernels.run(rows, &operands) };
        }
        for (origin, sink) in sinks {
            match in_place {
                Some(_) => sink.finish(),
                None => sink.store(sums.part(origin, sink.size()).read_only()),
            }
        }
    }
}
