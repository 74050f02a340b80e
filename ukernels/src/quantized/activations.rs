//! Quantizes rows of f32 activations into the strips that the kernels read.
//!
//! A strip is its codes, as `[K / K0][rows][K0]`, and then the factors of each run: what each row's
//! integer sums start from, what its offsets are multiplied by, and its scale.

use super::Kernels;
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
    unsafe fn run(&self, row: usize, first: usize) -> [f32; RUN] {
        let len = if row < self.size[0] { self.size[1].saturating_sub(first) } else { 0 };
        // SAFETY: the caller vouches for the matrix, and only elements inside it are read.
        unsafe {
            let at = |k| self.data.add(row * self.strides[0] + (first + k) * self.strides[1]);
            if len >= RUN && self.strides[1] == 1 {
                at(0).cast::<[f32; RUN]>().read()
            } else {
                array::from_fn(|k| if k < len { at(k).read() } else { 0.0 })
            }
        }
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
        let write = match self.tile.k0 {
            #[cfg(target_arch = "x86_64")]
            4 if self.family.is_some() => Self::write_strip_with_avx2,
            1 => Self::write_strip::<1>,
            4 => Self::write_strip::<4>,
            _ => Self::write_strip::<8>,
        };
        // SAFETY: the caller vouches for both sides, and these are all the K0 that kernels have.
        // Every family of x86 needs AVX2.
        unsafe { write(self, rows, strip) }
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    unsafe fn write_strip_with_avx2(&self, rows: Activations, strip: *mut u8) {
        // SAFETY: the caller vouches for both sides.
        unsafe { self.write_strip::<4>(rows, strip) }
    }

    #[inline(always)]
    unsafe fn write_strip<const K0: usize>(&self, rows: Activations, strip: *mut u8) {
        let height = self.block(rows.size[0]).rows;
        let factors = self.factors(strip, height).cast_mut().cast::<u32>();
        // A zero point is taken off, where a minimum is added.
        let sign = if self.format.offset == Offset::ZeroPoint { -1 } else { 1 };
        // Starting a sum from a multiple of the row's makes up for the code that counts as zero.
        let zero = self.family.map_or(0, |family| family.zero());
        let excess = i32::from(zero) - i32::from(fixed_zero(self.format));
        let in_halves = self.family.is_some_and(|family| family.sums_in_halves());
        for row in 0..height {
            for run in 0..self.runs() {
                // SAFETY: the caller vouches for the rows, and for room for every run of them.
                unsafe {
                    let (codes, sum, scale) = quantize(&rows.run(row, run * RUN));
                    let tiles = strip.add(run * height * RUN).cast::<[i8; K0]>();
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
fn quantize(values: &[f32; RUN]) -> ([i8; RUN], i32, f32) {
    /// Adding this rounds a small number to an integer, and leaves that in the low bits.
    const ROUNDER: f32 = (3 << 22) as f32;
    // As integers, magnitudes are in the same order, with NaN above them all.
    let greatest = values.iter().fold(0, |most, value| most.max(value.abs().to_bits() as i32));
    let scale = f32::from_bits(greatest as u32) / 127.0;
    let scale = if scale < f32::MIN_POSITIVE { f32::MIN_POSITIVE } else { scale };
    let (inverse, mut codes, mut sum) = (1.0 / scale, [0; RUN], 0i32);
    for (code, value) in codes.iter_mut().zip(values) {
        let rounded = (value * inverse + ROUNDER).to_bits().cast_signed();
        (*code, sum) = (rounded as i8, sum.wrapping_add(rounded));
    }
    (codes, i32::from(sum as i16), scale)
}
