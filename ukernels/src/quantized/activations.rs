//! Quantizes rows of f32 activations into the strips that the kernels read.
//!
//! A strip is its codes, as `[K / K0][rows][K0]`, and then the factors of each run: what each row's
//! integer sums start from, what its offsets are multiplied by, and its scale.

use super::Kernels;
use crate::vector::{self, Binary, LANES, Pass, ROUNDER, Vector};
use core::mem::MaybeUninit;
use core::slice;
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

/// The runs of a row whose scales are found before any is rounded. Each division is a long wait.
const CHUNK: usize = 16;

/// The bits of a run.
type Run = [[u32; LANES]; RUN / LANES];

impl Activations {
    /// Some runs of `row` from element `first` on, with zeros outside the matrix. They are copied into
    /// `room` unless they lie so.
    #[inline(always)]
    unsafe fn runs<'a>(
        &self,
        [row, first]: [usize; 2],
        room: &'a mut [MaybeUninit<Run>],
    ) -> &'a [Run] {
        let len = if row < self.size[0] { self.size[1].saturating_sub(first) } else { 0 };
        // SAFETY: the caller vouches for the matrix, and only elements inside it are read.
        unsafe {
            let at = |k| self.data.add(row * self.strides[0] + (first + k) * self.strides[1]);
            if len >= room.len() * RUN && self.strides[1] == 1 {
                return slice::from_raw_parts(at(0).cast(), room.len());
            }
            room.fill(MaybeUninit::zeroed());
            let to = room.as_mut_ptr().cast::<f32>();
            (0..len.min(room.len() * RUN)).for_each(|k| to.add(k).write(at(k).read()));
            slice::from_raw_parts(to.cast(), room.len())
        }
    }
}

impl Kernels {
    /// The size of a strip for `rows`.
    pub fn strip_bytes(&self, rows: usize) -> usize {
        self.runs().saturating_mul(self.block(rows).rows * (RUN + 4 * FACTORS))
    }

    /// All that decides the bytes of the strips for `rows`, besides those and their values.
    pub fn strip_form(&self, rows: usize) -> [usize; 3] {
        let (Self { format, codes, tile, .. }, last) =
            (*self, self.block(rows % self.tile.m0).rows);
        let kind = [codes.zero, codes.in_halves.into(), format.bits as u8, format.offset as u8];
        let heights = [tile.m0, last, tile.k0, 0].map(|size| size as u8);
        [self.runs(), u32::from_le_bytes(kind) as usize, u32::from_le_bytes(heights) as usize]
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
        let (mut room, mut scales) = ([MaybeUninit::uninit(); CHUNK], [0.0; CHUNK]);
        for first in (0..kernels.runs()).step_by(CHUNK) {
            let room = &mut room[..CHUNK.min(kernels.runs() - first)];
            for row in 0..height {
                // SAFETY: the rows are valid.
                let runs = unsafe { rows.runs([row, first * RUN], room) };
                for (run, to) in runs.iter().zip(&mut scales) {
                    *to = scale::<V>(run);
                }
                for (run, (values, scale)) in (first..).zip(runs.iter().zip(scales)) {
                    let (codes, sum) = round::<V>(values, scale);
                    let half = u32::from((excess / 2 * sum) as u16);
                    let start = if in_halves { half << 16 | half } else { (excess * sum) as u32 };
                    let values = [start, ((sign * sum) as f32).to_bits(), scale.to_bits()];
                    // SAFETY: the strip has room for every run of the rows.
                    unsafe {
                        let tiles = strip.add(run * height * RUN).cast::<[u8; K0]>();
                        for (tile, codes) in codes.as_chunks().0.iter().enumerate() {
                            tiles.add(tile * height + row).write(*codes);
                        }
                        for (index, bits) in values.into_iter().enumerate() {
                            factors.add((run * FACTORS + index) * height + row).write(bits);
                        }
                    }
                }
            }
        }
    }
}

/// What makes the greatest magnitude 127. An infinity or a NaN gives a scale, and then codes, whose
/// every product is NaN.
#[inline(always)]
fn scale<V: Vector>(run: &Run) -> f32 {
    let mut greatest = V::splat(0);
    for &values in run {
        // As integers, magnitudes are in the same order, with NaN above them all.
        greatest = greatest.integers(Binary::AtLeast, V::of(values).and(V::splat(!0 >> 1)));
    }
    let scale = f32::from_bits(greatest.reduce(Binary::AtLeast)) / 127.0;
    if scale < f32::MIN_POSITIVE { f32::MIN_POSITIVE } else { scale }
}

/// Codes from −127 to 127, and their sum.
#[inline(always)]
fn round<V: Vector>(run: &Run, scale: f32) -> ([u8; RUN], i32) {
    let (inverse, rounder) = (V::splat((1.0 / scale).to_bits()), V::splat(ROUNDER.to_bits()));
    let (mut rounded, mut sums) = ([V::splat(0); RUN / LANES], V::splat(0));
    for (rounded, &values) in rounded.iter_mut().zip(run) {
        *rounded = V::of(values).floats(Binary::Multiply, inverse).floats(Binary::Add, rounder);
        sums = sums.integers(Binary::Add, *rounded);
    }
    (V::low_bytes(rounded), i32::from(sums.reduce(Binary::Add) as i16))
}
