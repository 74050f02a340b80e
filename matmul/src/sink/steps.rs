//! An epilogue as it is done to groups of vectors.

use super::side::Group;
use super::{Op, Ops};
use core::array;
use tilewright_spec::Element;
use tilewright_ukernels::vector::{Binary, LANES, Vector};

/// An epilogue, for a part of the result.
#[derive(Clone, Copy)]
pub struct Steps<'a> {
    pub ops: &'a [Op],
    pub sum: Element,
    /// The user's column of the part's first element.
    pub first: usize,
    /// Whether the user's columns are its rows.
    pub by_row: bool,
    /// After how many of the part's columns the user's start again, or 0 if they do not.
    pub period: usize,
}

impl Steps<'_> {
    pub fn none(sum: Element) -> Self {
        Self { ops: &[], sum, first: 0, by_row: false, period: 0 }
    }

    /// Those of the part that starts at `origin`. A folded matrix is cut only between its rows.
    #[inline(always)]
    pub fn at(self, [row, column]: [usize; 2]) -> Self {
        Self { first: self.first + if self.by_row { row } else { column }, ..self }
    }

    /// Does each op. `numbers` gives each lane's own, from the op's index and from all of them.
    #[inline(always)]
    pub fn apply<V: Vector>(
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
    pub unsafe fn along<V: Vector>(&self, all: *const u32, column: usize) -> Group<V> {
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
    pub unsafe fn down<V: Vector>(&self, all: *const u32, row: usize, count: usize) -> Group<V> {
        let mut group = [V::splat(0); LANES];
        for (index, vector) in group.iter_mut().enumerate() {
            // SAFETY: the caller vouches for the rows.
            *vector = V::splat(unsafe { all.add(self.first + row + index.min(count - 1)).read() });
        }
        group
    }

    /// For each op, its numbers in `count` of the user's columns.
    #[inline(always)]
    pub unsafe fn across<V: Vector>(&self, column: usize, count: usize) -> [V; Ops::MOST] {
        let mut each = [V::splat(0); _];
        for (vector, op) in each.iter_mut().zip(self.ops).filter(|_| !self.by_row) {
            if let Op::Scale(all) | Op::Bias(all) = op {
                // SAFETY: the caller vouches for the columns.
                *vector = V::of(unsafe {
                    let at = |column| all.add(self.first + column);
                    match (self.period, count) {
                        (0, LANES) => at(column).cast::<[u32; LANES]>().read(),
                        (0, _) => array::from_fn(|lane| at(column + lane.min(count - 1)).read()),
                        (period, _) => {
                            let mut columns = (column % period..period).chain((0..period).cycle());
                            array::from_fn(|_| at(columns.next().unwrap_or(0)).read())
                        }
                    }
                });
            }
        }
        each
    }
}
