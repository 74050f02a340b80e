//! The one vector pass: it reads a matrix, widens it, does the epilogue, narrows and writes it.

use super::side::Side;
use super::steps::Steps;
use crate::view::{View, ViewMut};
use tilewright_ukernels::Cpu;
use tilewright_ukernels::vector::{self, LANES, Pass, Vector};

/// The elements of one row that make a group.
const STRETCH: usize = LANES * LANES;

/// Copies a matrix to the start of another, whose elements may be wider.
#[inline]
pub fn convert(cpu: Cpu, from: View<'_>, to: ViewMut<'_>) {
    if from.element() == to.element() && from.is_row_major() {
        return to.copy_from(from);
    }
    transfer(cpu, from, to.part([0, 0], from.size()), Steps::none(to.element()));
}

/// Fills one matrix from another that is at least as large.
#[inline]
pub fn transfer(cpu: Cpu, from: View<'_>, to: ViewMut<'_>, steps: Steps<'_>) {
    let size @ [rows, columns] = to.size();
    let (from, mut done) = (from.part([0, 0], size), 0);
    let is_short = columns < STRETCH && !columns.is_multiple_of(LANES) && rows >= STRETCH;
    // A few short rows that follow each other make whole vectors.
    if is_short && !steps.by_row && to.is_dense() && from.is_dense() {
        let count = LANES >> columns.trailing_zeros();
        let steps = Steps { period: columns, ..steps };
        Transfer { from: from.folded(count), to: to.folded(count), steps }.run(cpu);
        done = rows - rows % count;
    }
    Transfer { from, to, steps }.part([done, 0], [rows - done, columns]).run(cpu);
}

/// Two matrices of one size.
#[derive(Clone, Copy)]
struct Transfer<'a> {
    from: View<'a>,
    to: ViewMut<'a>,
    steps: Steps<'a>,
}

/// Upright rows of whole stretches. A group is one of those.
struct Stretches<'a>(Transfer<'a>);
/// Upright rows of whole squares, which need a loop with few choices in it.
struct Wholes<'a>(Transfer<'a>);
/// Anything else. A group is a square, or as much of one as there is.
struct Squares<'a>(Transfer<'a>);

impl Transfer<'_> {
    #[inline(always)]
    fn part(self, origin: [usize; 2], size: [usize; 2]) -> Self {
        let (from, to) = (self.from.part(origin, size), self.to.part(origin, size));
        Self { from, to, steps: self.steps.at(origin) }
    }

    /// Gives each pass the rectangle that suits it.
    #[inline(always)]
    fn run(self, cpu: Cpu) {
        let (Self { from, to, steps }, [rows, columns]) = (self, self.to.size());
        let is_upright = from.is_row_major() && to.is_row_major();
        let long = if is_upright && steps.period == 0 { columns - columns % STRETCH } else { 0 };
        let (wide, tall) = match is_upright && !steps.by_row {
            true => (columns - columns % LANES, rows - rows % LANES),
            false => (long, 0),
        };
        let part = |origin, size: [usize; 2]| (!size.contains(&0)).then(|| self.part(origin, size));
        if let Some(part) = part([0, 0], [rows, long]) {
            vector::run(cpu, Stretches(part));
        }
        if let Some(part) = part([0, long], [tall, wide - long]) {
            vector::run(cpu, Wholes(part));
        }
        let rest = [
            part([tall, long], [rows - tall, wide - long]),
            part([0, wide], [rows, columns - wide]),
        ];
        rest.into_iter().flatten().for_each(|part| vector::run(cpu, Squares(part)));
    }
}

impl Pass for Stretches<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Transfer { from, to, steps } = self.0;
        let ([rows, columns], source, target) = (to.size(), Side::of(from), Side::of(to));
        for row in 0..rows {
            for column in (0..columns).step_by(STRETCH) {
                // SAFETY: the group lies within both sides, and the ops have the user's columns.
                unsafe {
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
        }
    }
}

impl Pass for Wholes<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Transfer { from, to, steps } = self.0;
        let ([rows, columns], source, target) = (to.size(), Side::of(from), Side::of(to));
        for column in (0..columns).step_by(LANES) {
            // SAFETY: each group lies within both sides, and the ops have the user's columns.
            unsafe {
                let across = steps.across::<V>(column, LANES);
                for row in (0..rows).step_by(LANES) {
                    let mut group = source.read_whole::<V>([row, column]);
                    steps.apply(
                        &mut group,
                        #[inline(always)]
                        |index, _| [across[index]; _],
                    );
                    target.write_whole([row, column], group);
                }
            }
        }
    }
}

impl Pass for Squares<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Transfer { from, to, steps } = self.0;
        let ([rows, columns], source, target) = (to.size(), Side::of(from), Side::of(to));
        for column in (0..columns).step_by(LANES) {
            // SAFETY: the ops have the user's columns.
            unsafe {
                let across = steps.across::<V>(column, LANES.min(columns - column));
                for row in (0..rows).step_by(LANES) {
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
