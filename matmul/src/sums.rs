//! The sums of rows and columns of bytes, which make up for zero points.

use crate::view::View;
use core::slice;
use tilewright_spec::Element;
use tilewright_ukernels::vector::{self, Binary, LANES, Pass, Vector};
use tilewright_ukernels::{Cpu, place};

/// Writes the sum of each row of a matrix of bytes.
pub fn of_rows(cpu: Cpu, matrix: View<'_>, sums: &mut [i32]) {
    vector::run(cpu, Rows { matrix, is_signed: matrix.element() == Element::S8, sums });
}

/// Gives `add` each column's index and its sum, in parts. The signed bytes of `n` columns are packed in
/// a tile, with a row for each panel.
pub fn of_panels(
    cpu: Cpu,
    panels: View<'_>,
    [n0, k0]: [usize; 2],
    n: usize,
    mut add: impl FnMut(usize, i32),
) {
    /// The bytes of a tile that are summed side by side.
    const ABREAST: usize = 64;
    for left in (0..n).step_by(n0) {
        let (places, len) =
            (panels.rows(left / n0, 1).unfolded(n0 * k0).transposed(), n0.min(n - left) * k0);
        for first in (0..len).step_by(ABREAST) {
            let sums = &mut [0; ABREAST][..ABREAST.min(len - first)];
            vector::run(
                cpu,
                Rows { matrix: places.rows(first, sums.len()), is_signed: true, sums },
            );
            (first..).zip(sums).for_each(|(place, sum)| add(left + place / k0, *sum));
        }
    }
}

struct Rows<'a> {
    matrix: View<'a>,
    is_signed: bool,
    sums: &'a mut [i32],
}

impl Pass for Rows<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        let Self { matrix, is_signed, sums } = self;
        let ([rows, columns], [down, across]) = (matrix.size(), matrix.strides());
        // Unsigned bytes are the faster to sum.
        let (flip, sums) = (u8::from(is_signed) << 7, &mut sums[..rows]);
        let plus = |sum: i32, byte: &u8| sum.wrapping_add((byte ^ flip).into());
        sums.fill((columns as i32).wrapping_mul(-i32::from(flip)));
        // SAFETY: it is asked only for elements of the view that follow each other.
        let run = |row, column, len| unsafe {
            slice::from_raw_parts(
                matrix.pointer().wrapping_add(place([row, column], [down, across])),
                len,
            )
        };
        match (down, across) {
            _ if rows == 0 || columns == 0 => {}
            (_, 1) => {
                for (row, sum) in sums.iter_mut().enumerate() {
                    let (vectors, rest) = run(row, 0, columns).as_chunks::<{ 4 * LANES }>();
                    let mut lanes = V::splat(0);
                    for bytes in vectors {
                        // SAFETY: any bytes are lanes.
                        let bytes = V::of(unsafe {
                            bytes.as_ptr().cast::<[u32; LANES]>().read_unaligned()
                        });
                        lanes = lanes.integers(
                            Binary::Add,
                            bytes.xor(V::splat(u32::from_ne_bytes([flip; 4]))).sum_bytes(),
                        );
                    }
                    *sum = rest
                        .iter()
                        .fold(sum.wrapping_add_unsigned(lanes.reduce(Binary::Add)), plus);
                }
            }
            (1, _) => {
                for column in 0..columns {
                    sums.iter_mut()
                        .zip(run(0, column, rows))
                        .for_each(|(sum, byte)| *sum = plus(*sum, byte));
                }
            }
            _ => {
                for (row, sum) in sums.iter_mut().enumerate() {
                    *sum = (0..columns).map(|column| &run(row, column, 1)[0]).fold(*sum, plus);
                }
            }
        }
    }
}
