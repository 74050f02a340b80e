//! The output stage of every driver. It starts sums from the result, and takes finished ones through
//! the epilogue into it, whatever its element and its strides.

mod doubles;
mod ops;
mod pass;
mod side;
mod steps;

pub use ops::{Numbers, Op, Ops};
pub use pass::convert;

use crate::memory::Room;
use crate::view::{View, ViewMut};
use pass::transfer;
use steps::Steps;
use tilewright_spec::Element;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::strips::Upcoming;

/// A part of the result, and what is done to sums on their way there.
#[derive(Clone, Copy)]
pub struct Sink<'a> {
    out: ViewMut<'a>,
    accumulates: bool,
    /// Whether the result is of another element than the sums, or is needed until they are finished.
    stages: bool,
    steps: Steps<'a>,
}

impl<'a> Sink<'a> {
    /// The sink of a whole result, with no ops yet.
    pub fn new(cpu: Cpu, out: ViewMut<'a>, accumulates: bool, sum: Element, is_read: bool) -> Self {
        Self {
            out,
            accumulates,
            stages: is_read || out.element() != sum,
            steps: Steps::none(cpu, sum),
        }
    }

    /// The sink that only writes sums to `out`.
    pub fn plain(cpu: Cpu, out: ViewMut<'a>) -> Self {
        Self::new(cpu, out, false, out.element(), false)
    }

    /// # Safety
    /// The ops must have numbers for all of it, and leave what its element can hold.
    pub unsafe fn with_ops(self, ops: &'a Ops) -> Self {
        Self { steps: Steps { ops: ops.as_slice(), origin: [0, 0], ..self.steps }, ..self }
    }

    pub fn out(&self) -> ViewMut<'a> {
        self.out
    }

    pub fn size(&self) -> [usize; 2] {
        self.out.size()
    }

    /// Whether sums start from the result.
    pub fn accumulates(&self) -> bool {
        self.accumulates
    }

    /// Whether it has an epilogue to do.
    pub fn has_ops(&self) -> bool {
        !self.steps.ops.is_empty()
    }

    /// The sink of the part of `size` that starts at `origin`.
    pub fn part(self, origin: [usize; 2], size: [usize; 2]) -> Self {
        Self { out: self.out.part(origin, size), steps: self.steps.at(origin), ..self }
    }

    /// The sink of a share of the products in each sum. Until the last, the result holds partial
    /// sums, so they must be [`in_place`](Self::in_place) or kept.
    pub fn share(self, is_first: bool, is_last: bool) -> Self {
        let steps = Steps { ops: if is_last { self.steps.ops } else { &[] }, ..self.steps };
        Self { accumulates: self.accumulates || !is_first, steps, ..self }
    }

    /// The result, if a kernel can sum in it. Then [`finish`](Self::finish) follows.
    pub fn in_place(&self) -> Option<ViewMut<'a>> {
        (!self.stages && self.out.is_row_major()).then_some(self.out)
    }

    /// The result, for blocks of `steps` to prefetch.
    pub fn upcoming(&self, steps: usize) -> Upcoming {
        self.out.upcoming(steps)
    }

    /// Finishes sums that are in the result.
    pub fn finish(&self) {
        if self.has_ops() && self.size()[1] > 0 {
            self.store(self.out.read_only());
        }
    }

    /// Copies the result into dense sums, if they start from it. Any further sums are zeros, since
    /// what was there could be subnormal, which is slow to add to.
    pub fn load(&self, sums: ViewMut<'_>) {
        if self.accumulates {
            if sums.size() != self.size() {
                sums.clear();
            }
            convert(self.steps.cpu, self.out.read_only(), sums);
        }
    }

    /// Finishes sums, and writes them to the result. They may have more rows and columns.
    pub fn store(&self, sums: View<'_>) {
        match self.steps.ops {
            [] if self.in_place().is_some() => self.out.copy_from(sums.part([0, 0], self.size())),
            _ => transfer(sums, self.out, self.steps),
        }
    }

    /// [`load`](Self::load) for sums in tiles. It gives a row for each panel of them.
    pub fn load_tiles<'b>(&self, tile: [usize; 2], room: Room<'b>) -> ViewMut<'b> {
        if self.accumulates && !self.stages {
            return self.out.pack(self.steps.cpu, tile, room, 0);
        }
        let [down, across] = [0, 1].map(|side| self.size()[side].div_ceil(tile[side]));
        let panels = room.matrix(self.steps.sum, [down, across * tile[0] * tile[1]]);
        if self.accumulates {
            self.each_tile(tile, room, Sink::load);
        }
        panels
    }

    /// [`store`](Self::store) for the sums of [`load_tiles`](Self::load_tiles).
    pub fn store_tiles(&self, tile: [usize; 2], room: Room<'_>, panels: View<'_>) {
        if self.stages || self.has_ops() && !self.out.is_row_major() {
            return self.each_tile(tile, room, |sink, sums| sink.store(sums.read_only()));
        }
        // Each panel is finished in the result, where its rows are long, while still in L1.
        let [rows, columns] = self.size();
        let height = if self.has_ops() { tile[0] } else { rows };
        for top in (0..rows).step_by(height) {
            let (sink, first) =
                (self.part([top, 0], [height.min(rows - top), columns]), top / tile[0]);
            sink.out.unpack(self.steps.cpu, tile, panels.rows(first, panels.size()[0] - first));
            sink.finish();
        }
    }

    fn each_tile<'b>(
        &self,
        tile @ [m0, n0]: [usize; 2],
        mut room: Room<'b>,
        visit: impl Fn(&Self, ViewMut<'b>),
    ) {
        let [rows, columns] = self.size();
        for i in (0..rows).step_by(m0) {
            for j in (0..columns).step_by(n0) {
                let sink = self.part([i, j], [m0.min(rows - i), n0.min(columns - j)]);
                visit(&sink, room.matrix(self.steps.sum, tile));
                room = room.after(self.steps.sum.bytes(m0 * n0));
            }
        }
    }
}
