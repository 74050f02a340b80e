//! Quantizes rows of f32 activations into the strips that the kernels read.
//!
//! A strip is its codes, as `[K / K0][rows][K0]`, and then the factors of each run: what each row's
//! integer sums start from, what its offsets are multiplied by, and its scale.

use super::Kernels;
use crate::vector::{self, Binary, LANES, Pass, Vector};
use core::array;
use tilewright_spec::quantization::{Offset, RUN, fixed_zero};

/// The factors that a row has for each run.
pub(super) const FACTORS: usize = 3;

/// Some rows of f32.
#[derive(Clone, Copy, Debug)]
pub struct Activations {
    /// The first element.
    pub data: *const f32,
    /// The rows, and their length.
    pub size: [usize; 2],
    /// The elements from row to row, and from column to column.
    pub strides: [usize; 2],
}

impl Activations {
    /// The run of `row` from `first` on, with zeros outside the matrix.
    #[inline(always)]
    unsafe fn run<V: Vector>(&self, row: usize, first: usize) -> [V; RUN / LANES] {
        let len = if row < self.size[0] { self.size[1].saturating_sub(first) } else { 0 };
        // SAFETY: the caller vouches for the matrix, and only elements inside it are read.
        let [a, b, c, d] = unsafe {
            let at = |k| self.data.add(row * self.strides[0] + (first + k) * self.strides[1]);
            let gathered: [f32; RUN];
            let run = if len >= RUN && self.strides[1] == 1 {
                at(0)
            } else {
                gathered = array::from_fn(|k| if k < len { at(k).read() } else { 0.0 });
                gathered.as_ptr()
            };
            run.cast::<[[u32; LANES]; RUN / LANES]>().read()
        };
        [V::of(a), V::of(b), V::of(c), V::of(d)]
    }
}

impl Kernels {
    /// The size of a strip for `rows`.
    pub fn strip_bytes(&self, rows: usize) -> usize {
        self.runs().saturating_mul(self.block(rows).rows * (RUN + 4 * FACTORS))
    }

    /// Where the factors are in a strip of this height.
    pub(super) fn factors(&self, strip: *const u8, height: usize) -> *const u8 {
        strip.wrapping_add(self.runs() * height * RUN)
    }

    /// Writes the strip for at most a tile's rows.
    ///
    /// # Safety
    /// The rows must be valid, and `strip` aligned for f32 with room for
    /// [`strip_bytes`](Self::strip_bytes).
    pub unsafe fn quantize(&self, rows: Activations, strip: *mut u8) {
        vector::run(self.cpu, Quantizing { kernels: self, rows, strip });
    }
}

/// The arguments of `quantize`, which its caller has vouched for.
struct Quantizing<'a> {
    kernels: &'a Kernels,
    rows: Activations,
    strip: *mut u8,
}

impl Pass for Quantizing<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        match self.kernels.tile.k0 {
            1 => self.write::<V, 1>(),
            4 => self.write::<V, 4>(),
            8 => self.write::<V, 8>(),
            k0 => unreachable!("no kernel has steps of {k0}"),
        }
    }
}

impl Quantizing<'_> {
    #[inline(always)]
    fn write<V: Vector, const K0: usize>(self) {
        let Self { kernels: kernels @ &Kernels { format, codes, .. }, rows, strip } = self;
        let height = kernels.block(rows.size[0]).rows;
        let factors = kernels.factors(strip, height).cast_mut().cast::<u32>();
        // A zero point is taken off, where a minimum is added.
        let sign = if format.offset == Offset::ZeroPoint { -1 } else { 1 };
        // Starting a sum from a multiple of the row's makes up for the code that counts as zero.
        let (excess, in_halves) =
            (i32::from(codes.zero) - i32::from(fixed_zero(format)), codes.in_halves);
        for run in 0..kernels.runs() {
            for row in 0..height {
                // SAFETY: the rows are valid, and the strip has room for every run of them.
                unsafe {
                    let (codes, sum, scale) = quantize(rows.run::<V>(row, run * RUN));
                    let tiles = strip.add(run * height * RUN).cast::<[u8; K0]>();
                    for (tile, codes) in codes.as_chunks().0.iter().enumerate() {
                        tiles.add(tile * height + row).write(*codes);
                    }
                    let half = u32::from((excess / 2 * sum) as u16);
                    let start = if in_halves { half << 16 | half } else { (excess * sum) as u32 };
                    let values = [start, ((sign * sum) as f32).to_bits(), scale.to_bits()];
                    for (index, bits) in values.into_iter().enumerate() {
                        factors.add((run * FACTORS + index) * height + row).write(bits);
                    }
                }
            }
        }
    }
}

/// Codes from −127 to 127, their sum, and their scale. An infinity or a NaN gives a scale and codes
/// whose every product is NaN.
#[inline(always)]
fn quantize<V: Vector>(mut values: [V; RUN / LANES]) -> ([u8; RUN], i32, f32) {
    /// Adding this rounds a small number to an integer, and leaves that in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    let (mut greatest, mut sums) = (V::splat(0), V::splat(0));
    for value in values {
        // As integers, magnitudes are in the same order, with NaN above them all.
        greatest = greatest.integers(Binary::AtLeast, value.and(V::splat(!0 >> 1)));
    }
    let scale = f32::from_bits(greatest.reduce(Binary::AtLeast)) / 127.0;
    let scale = if scale < f32::MIN_POSITIVE { f32::MIN_POSITIVE } else { scale };
    let (inverse, rounder) = (V::splat((1.0 / scale).to_bits()), V::splat(ROUNDER.to_bits()));
    for value in &mut values {
        *value = value.floats(Binary::Multiply, inverse).floats(Binary::Add, rounder);
        sums = sums.integers(Binary::Add, *value);
    }
    (V::low_bytes(values), i32::from(sums.reduce(Binary::Add) as i16), scale)
}
