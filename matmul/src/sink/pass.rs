//! The one vector pass: it reads a matrix, widens it, does the epilogue, narrows and writes it.

use super::doubles::Doubles;
use super::side::Side;
use super::steps::{Shape, Steps};
use crate::view::{View, ViewMut};
use core::mem::MaybeUninit;
use tilewright_spec::Element;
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
    transfer(from, to.part([0, 0], from.size()), Steps::none(cpu, to.element()));
}

/// Fills one matrix from another that is at least as large.
#[inline]
pub fn transfer(from: View<'_>, to: ViewMut<'_>, steps: Steps<'_>) {
    let size @ [rows, columns] = to.size();
    let (from, mut done) = (from.part([0, 0], size), 0);
    if to.element() == Element::F64 {
        return vector::run(steps.cpu, Doubles { from, to, steps });
    }
    let is_short = columns < STRETCH && !columns.is_multiple_of(LANES) && rows >= STRETCH;
    if is_short && to.is_dense() && from.is_dense() {
        done = Transfer { from, to, steps }.run_joined();
    }
    Transfer { from, to, steps }.part([done, 0], [rows - done, columns]).run();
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

    /// A few short rows that follow each other make whole vectors. It gives how many rows it did.
    #[inline(never)]
    fn run_joined(self) -> usize {
        let (Self { from, to, steps }, [rows, columns]) = (self, self.to.size());
        let (count, mut room) =
            (LANES >> columns.trailing_zeros(), [MaybeUninit::uninit(); 2 * LANES * STRETCH]);
        // SAFETY: the ops have numbers for the columns.
        let Some(ops) = (unsafe { steps.joined(columns, count, &mut room) }) else { return 0 };
        let steps = Steps { ops: ops.as_slice(), origin: [0, 0], ..steps };
        Transfer { from: from.folded(count), to: to.folded(count), steps }.run();
        rows - rows % count
    }

    /// Gives each pass the rectangle that suits it.
    #[inline(always)]
    fn run(self) {
        let (Self { from, to, steps: steps @ Steps { cpu, .. } }, [rows, columns]) =
            (self, self.to.size());
        let (long, wide, tall) = match from.is_row_major()
            && to.is_row_major()
            && steps.are_upright()
        {
            true => (columns - columns % STRETCH, columns - columns % LANES, rows - rows % LANES),
            false => (0, 0, 0),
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
                // SAFETY: the group lies within both sides, and the ops have numbers for it.
                unsafe {
                    let mut group = source.read_stretch::<V>([row, column]);
                    steps.apply(&mut group, [row, column], Shape::Stretch);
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
            for row in (0..rows).step_by(LANES) {
                // SAFETY: the group lies within both sides, and the ops have numbers for it.
                unsafe {
                    let mut group = source.read_whole::<V>([row, column]);
                    steps.apply(&mut group, [row, column], Shape::Whole);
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
            for row in (0..rows).step_by(LANES) {
                let mut group = source.read_square::<V>([row, column]);
                let size = [LANES.min(rows - row), LANES.min(columns - column)];
                // SAFETY: the ops have numbers for so much of the square.
                unsafe { steps.apply(&mut group, [row, column], Shape::Square(size)) };
                target.write_square([row, column], group);
            }
        }
    }
}
