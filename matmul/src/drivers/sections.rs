//! Sums a long K in sections, each from zero, so that no chain is long enough to lose its accuracy.

use super::{Dims, Driver, Job};
use crate::sink::Sink;
use crate::view::View;
use crate::{Extras, Problem, RhsLayout, Strides};
use core::slice;
use tilewright_spec::{Element, Rounding};
use tilewright_ukernels::cache::even;

/// The most products in a section.
const LONGEST: usize = 1 << 14;
/// A multiple of every K0.
const GRAIN: usize = 64;
const SUM: Element = Element::F32;

/// The length of all sections but the last.
#[derive(Clone, Copy, Debug)]
pub struct Sections(usize);

impl Sections {
    /// The longest side of a piece, whose sums and totals are both kept in the workspace.
    pub const SIDE: usize = 512;

    /// Those of a problem, if it has any. Quantized weights sum a run at a time already.
    pub fn of(problem: &Problem) -> Option<Self> {
        let is_chain = problem.ty.sum() == SUM && !matches!(problem.rhs, RhsLayout::Quantized(_));
        (problem.rounding != Rounding::Reproducible && is_chain && problem.k > LONGEST)
            .then(|| Self(even(problem.k, LONGEST, GRAIN)))
    }

    /// What the driver sees of `problem`.
    pub fn inner(self, problem: &Problem) -> Problem {
        let out = Strides { batch: 0, row: problem.n, column: 1 };
        let (ty, extras) = (problem.ty.with_wide_result(), Extras::NONE);
        Problem { ty, k: self.0, out, extras, accumulate: false, ..*problem }
    }

    /// What they take of the room for sums.
    pub fn bytes(piece: Dims) -> usize {
        2 * SUM.bytes(piece.m * piece.n)
    }

    pub fn run<'a>(self, driver: &Driver, job: &Job<'a>) {
        let (Dims { m, n, k }, room, mut rooms) = (job.size, job.rooms.sums, job.rooms);
        let [totals, sums] =
            [0, m * n].map(|first| room.after(SUM.bytes(first)).matrix(SUM, [m, n]));
        rooms.sums = room.after(Self::bytes(job.size));
        totals.clear();
        job.sink.load(totals);
        for first in (0..k).step_by(self.0) {
            let (k, sink) = (self.0.min(k - first), Sink::plain(job.cpu, sums));
            // A packed operand has so many elements of each step in a row.
            let skip = |it: View<'a>, each| it.columns(first * each, it.size()[1] - first * each);
            let lhs = skip(job.lhs, job.strip.unwrap_or(1));
            let rhs = job.panel.map_or_else(|| job.rhs.rows(first, k), |[n0, _]| skip(job.rhs, n0));
            let size = Dims { m, n, k };
            driver.run(&Job { size, lhs, rhs, sink, rooms, ..*job });
            // SAFETY: both are dense matrices that lie apart in the room, and have been written.
            let (totals, sums) = unsafe {
                let totals = slice::from_raw_parts_mut(totals.pointer().cast::<f32>(), m * n);
                (totals, slice::from_raw_parts(sums.pointer().cast::<f32>(), m * n))
            };
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += sum);
        }
        job.sink.store(totals.read_only());
    }
}
