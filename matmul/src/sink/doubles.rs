//! The pass for f64, which no lane of a `Vector` holds. Its loops are left to the optimizer.

use super::steps::Steps;
use super::{Numbers, Op};
use crate::problem::Matrix;
use crate::view::{View, ViewMut};
use core::mem::MaybeUninit;
use core::slice;
use tilewright_spec::Element::F64;
use tilewright_ukernels::vector::{Pass, Vector};

/// The most numbers that go through the ops together.
const MOST: usize = 512;
/// The fewest rows among them, unless both matrices are row-major. A column of them fills a cache line.
const LINE: usize = 8;

/// Two matrices of one size.
pub struct Doubles<'a> {
    pub from: View<'a>,
    pub to: ViewMut<'a>,
    pub steps: Steps<'a>,
}

impl Pass for Doubles<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let (Self { from, to, steps }, mut room) = (self, [MaybeUninit::<f64>::uninit(); MOST]);
        let (is_upright, [rows, columns]) = (from.is_row_major() && to.is_row_major(), to.size());
        let width = columns.clamp(1, if is_upright { MOST } else { MOST / LINE });
        for top in (0..rows).step_by(MOST / width) {
            for left in (0..columns).step_by(width) {
                let (at, size) =
                    ([top, left], [(MOST / width).min(rows - top), width.min(columns - left)]);
                if steps.ops.is_empty() {
                    to.part(at, size).copy_from(from.part(at, size));
                    continue;
                }
                let start = room.as_mut_ptr().cast::<f64>();
                // SAFETY: the room holds so many, which are written first. The ops have numbers for them.
                unsafe {
                    let block: ViewMut<'_> = View::new(start.cast(), Matrix::dense(F64, size), 0);
                    block.copy_from(from.part(at, size));
                    apply(
                        steps.at(at),
                        slice::from_raw_parts_mut(start, size[0] * size[1]),
                        size[1],
                    );
                    to.part(at, size).copy_from(block.read_only());
                }
            }
        }
    }
}

/// Does each op to some rows that follow each other.
#[inline(always)]
unsafe fn apply(
    Steps { ops, origin: [top, left], .. }: Steps<'_>,
    sums: &mut [f64],
    columns: usize,
) {
    /// Replaces each sum, given its number.
    macro_rules! update {
        ($numbers:expr, |$sum:ident, $number:ident| $value:expr) => {
            for (row, sums) in (top..).zip(sums.chunks_exact_mut(columns)) {
                let (first, apart) = ($numbers.at([row, left]).cast::<f64>(), $numbers.strides[1]);
                let mut each = |apart: usize| {
                    for (column, sum) in sums.iter_mut().enumerate() {
                        // SAFETY: the caller vouches for the numbers.
                        let ($sum, $number) = (*sum, unsafe {
                            first.wrapping_add(column.wrapping_mul(apart)).read_unaligned()
                        });
                        *sum = $value;
                    }
                };
                // A stride that is known makes a loop of vectors.
                match apart {
                    0 => each(0),
                    1 => each(1),
                    _ => each(apart),
                }
            }
        };
    }
    for op in ops {
        match *op {
            Op::Multiply(factors) => update!(factors, |sum, factor| sum * factor),
            Op::Add(terms) => update!(terms, |sum, term| sum + term),
            Op::AddProduct(Numbers { data, .. }, terms) => {
                // SAFETY: only β is such a factor of floats, and it is one number.
                let beta = unsafe { data.cast::<f64>().read_unaligned() };
                update!(terms, |sum, term| sum + beta * term)
            }
            Op::AtLeast(least) => {
                let least = least.value(F64);
                sums.iter_mut().for_each(|sum| *sum = if *sum <= least { least } else { *sum })
            }
            Op::AtMost(most) => {
                let most = most.value(F64);
                sums.iter_mut().for_each(|sum| *sum = if *sum > most { most } else { *sum })
            }
            Op::Function(_) | Op::Scale(..) | Op::Round(_) => {
                unreachable!("the check refuses these for f64")
            }
        }
    }
}
