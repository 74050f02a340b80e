//! The one vector pass: it reads a matrix, widens it, does the epilogue, narrows and writes it.

use super::side::{Group, Side};
use super::{Op, Ops};
use crate::view::{View, ViewMut};
use core::array;
use tilewright_spec::Element;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::vector::{self, Binary, LANES, Pass, Vector};

/// Copies a matrix to the start of another, whose elements may be wider.
#[inline]
pub fn convert(cpu: Cpu, from: View<'_>, to: ViewMut<'_>) {
    if from.element() == to.element() && from.is_row_major() {
        return to.copy_from(from);
    }
    let steps = Steps { ops: &[], sum: to.element(), first: 0, by_row: false };
    vector::run(cpu, Transfer::new(from, to.part([0, 0], from.size()), steps));
}

/// An epilogue, for a part of the result.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub ops: &'a [Op],
    pub sum: Element,
    /// The user's column of the part's first element.
    pub first: usize,
    /// Whether the user's columns are its rows.
    pub by_row: bool,
}

/// Fills one matrix from another that is at least as large.
pub struct Transfer<'a> {
    from: View<'a>,
    to: ViewMut<'a>,
    steps: Steps<'a>,
}

impl<'a> Transfer<'a> {
    #[inline]
    pub fn new(from: View<'a>, to: ViewMut<'a>, steps: Steps<'a>) -> Self {
        assert!(from.size()[0] >= to.size()[0] && from.size()[1] >= to.size()[1]);
        Self { from, to, steps }
    }
}

impl Pass for Transfer<'_> {
    /// A group is a stretch of one row where rows are long, and else a square.
    #[inline(always)]
    fn run<V: Vector>(self) {
        const STRETCH: usize = LANES * LANES;
        let Self { from, to, steps } = self;
        let ([rows, columns], source, target) = (to.size(), Side::of(from), Side::of(to));
        let is_upright = from.is_row_major() && to.is_row_major();
        let long = if is_upright { columns - columns % STRETCH } else { 0 };
        // SAFETY: each group lies within `to`, and so within `from`. The ops have a number for each
        // of the user's columns.
        unsafe {
            for row in 0..if long > 0 { rows } else { 0 } {
                for column in (0..long).step_by(STRETCH) {
                    let mut group = source.read_stretch::<V>([row, column]);
                    steps.apply(
                        &mut group,
                        #[inline(always)]
                        |_, all| match steps.by_row {
                            true => steps.down(all, row, 1),
                            false => steps.along(all, column),
                        },
                    );
                    target.write_stretch([row, column], group);
                }
            }
            for column in (long..columns).step_by(LANES) {
                let across = steps.across::<V>(column, LANES.min(columns - column));
                // Whole squares that need no turning get a loop with few choices in it.
                let is_plain = is_upright && !steps.by_row && column + LANES <= from.size()[1];
                let plain = if is_plain { rows - rows % LANES } else { 0 };
                for row in (0..plain).step_by(LANES) {
                    let mut group = source.read_whole::<V>([row, column]);
                    steps.apply(
                        &mut group,
                        #[inline(always)]
                        |index, _| [across[index]; _],
                    );
                    target.write_tall([row, column], group);
                }
                for row in (plain..rows).step_by(LANES) {
                    let mut group = source.read_square::<V>([row, column]);
                    steps.apply(
                        &mut group,
                        #[inline(always)]
                        |index, all| match steps.by_row {
                            true => steps.down(all, row, LANES.min(rows - row)),
                            false => [across[index]; _],
                        },
                    );
                    target.write_square([row, column], group);
                }
            }
        }
    }
}

impl Steps<'_> {
    /// Does each op. `numbers` gives each lane's own, from the op's index and from all of them.
    #[inline(always)]
    fn apply<V: Vector>(
        &self,
        group: &mut Group<V>,
        numbers: impl Fn(usize, *const u32) -> Group<V>,
    ) {
        for (index, &op) in self.ops.iter().enumerate().take(Ops::MOST) {
            match op {
                Op::Scale(all) => self.combine(group, Binary::Multiply, numbers(index, all)),
                Op::Bias(all) => self.combine(group, Binary::Add, numbers(index, all)),
                Op::AtLeast(bound) => self.combine(group, Binary::AtLeast, [V::splat(bound); _]),
                Op::AtMost(bound) => self.combine(group, Binary::AtMost, [V::splat(bound); _]),
            }
        }
    }

    #[inline(always)]
    fn combine<V: Vector>(&self, group: &mut Group<V>, op: Binary, others: Group<V>) {
        if self.sum.is_float() {
            for (vector, other) in group.iter_mut().zip(others) {
                *vector = vector.floats(op, other);
            }
        } else {
            for (vector, other) in group.iter_mut().zip(others) {
                *vector = vector.integers(op, other);
            }
        }
    }

    /// The numbers of a stretch of the user's columns.
    #[inline(always)]
    unsafe fn along<V: Vector>(&self, all: *const u32, column: usize) -> Group<V> {
        let mut group = [V::splat(0); LANES];
        for (index, vector) in group.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the stretch.
            *vector = V::of(unsafe {
                all.add(self.first + column).cast::<[u32; LANES]>().add(index).read()
            });
        }
        group
    }

    /// The number of each of `count` rows that are the user's columns. The last fills the group.
    #[inline(always)]
    unsafe fn down<V: Vector>(&self, all: *const u32, row: usize, count: usize) -> Group<V> {
        let mut group = [V::splat(0); LANES];
        for (index, vector) in group.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the rows.
            *vector = V::splat(unsafe { all.add(self.first + row + index.min(count - 1)).read() });
        }
        group
    }

    /// For each op, its numbers in `count` of the user's columns.
    #[inline(always)]
    unsafe fn across<V: Vector>(&self, column: usize, count: usize) -> [V; Ops::MOST] {
        let mut each = [V::splat(0); _];
        for (vector, op) in each.iter_mut().zip(self.ops).filter(|_| !self.by_row) {
            if let Op::Scale(all) | Op::Bias(all) = op {
                // SAFETY: the caller vouches for the columns.
                *vector = V::of(unsafe {
                    let first = all.add(self.first + column);
                    match count {
                        LANES => first.cast::<[u32; LANES]>().read(),
                        _ => array::from_fn(|lane| first.add(lane.min(count - 1)).read()),
                    }
                });
            }
        }
        each
    }
}
