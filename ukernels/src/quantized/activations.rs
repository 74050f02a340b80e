//! Quantizes rows of f32 activations into the strips that the kernels read.
//!
//! A strip is its codes, as `[K / K0][rows][K0]`, and then the factors of each run: what each row's
//! integer sums start from, what its offsets are multiplied by, and its scale.

use super::Kernels;
use crate::cache::divide;
use crate::vector::{self, Binary, LANES, Pass, ROUNDER, Vector};
use core::mem::MaybeUninit;
use core::slice;
use tilewright_spec::catalog::Products;
use tilewright_spec::quantization::{Offset, RUN};

/// The factors that a row has for each run.
pub(super) const FACTORS: usize = 3;

/// Some rows of f32, which may lie anywhere.
#[derive(Clone, Copy, Debug)]
pub struct Activations<'a> {
    /// The first element of each.
    pub rows: &'a [*const f32],
    /// Their length.
    pub len: usize,
    /// The elements from column to column.
    pub stride: usize,
}

/// The runs of a row whose scales are found before any is rounded. Each division is a long wait.
const CHUNK: usize = 16;

/// The bits of a run.
type Run = [[u32; LANES]; RUN / LANES];

impl Activations<'_> {
    /// Some runs of `row` from element `first` on, with zeros outside the matrix. They are copied into
    /// `room` unless they lie so.
    #[inline(always)]
    unsafe fn runs<'a>(
        &self,
        [row, first]: [usize; 2],
        room: &'a mut [MaybeUninit<Run>],
    ) -> &'a [Run] {
        let len = if row < self.rows.len() { self.len.saturating_sub(first) } else { 0 };
        // SAFETY: the caller vouches for the matrix, and only elements inside it are read.
        unsafe {
            let at = |k: usize| self.rows[row].wrapping_add((first + k).wrapping_mul(self.stride));
            if len >= room.len() * RUN && self.stride == 1 {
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
        let factors = divide(RUN, self.scheme.run).0 * FACTORS;
        (self.depth() / RUN).saturating_mul(self.block(rows).rows * (RUN + 4 * factors))
    }

    /// All that decides the bytes of the strips for `rows`, besides those and their values.
    pub fn strip_form(&self, rows: usize) -> [usize; 3] {
        let (Self { scheme, products, tile, .. }, last) =
            (*self, self.block(rows % self.tile.m0).rows);
        let [low, high] = (products.lift + products.centre).to_le_bytes();
        let kind = [low, high, products.in_halves.into(), scheme.offset as u8];
        let sizes = [tile.m0, last, tile.k0, scheme.run].map(|size| size as u8);
        [self.depth(), u32::from_le_bytes(kind) as usize, u32::from_le_bytes(sizes) as usize]
    }

    /// Where the factors are in a strip of this height.
    pub(super) fn factors(&self, strip: *const u8, height: usize) -> *const u8 {
        strip.wrapping_add(self.depth() * height)
    }

    /// Writes the strip for at most a tile's rows.
    ///
    /// # Safety
    /// The rows must be valid, and `strip` aligned for f32 with room for
    /// [`strip_bytes`](Self::strip_bytes).
    pub unsafe fn quantize(&self, rows: Activations<'_>, strip: *mut u8) {
        vector::run(self.cpu, Quantizing { kernels: self, rows, strip });
    }
}

/// The arguments of `quantize`, which its caller has vouched for.
struct Quantizing<'a> {
    kernels: &'a Kernels,
    rows: Activations<'a>,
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
        let Self { kernels: kernels @ &Kernels { scheme, products, .. }, rows, strip } = self;
        let (height, count) = (kernels.block(rows.rows.len()).rows, kernels.depth() / RUN);
        let factors = kernels.factors(strip, height).cast_mut().cast::<u32>();
        let (mut room, mut scales) = ([MaybeUninit::uninit(); CHUNK], [0.0; CHUNK]);
        for first in (0..count).step_by(CHUNK) {
            let room = &mut room[..CHUNK.min(count - first)];
            for row in 0..height {
                // SAFETY: the rows are valid.
                let runs = unsafe { rows.runs([row, first * RUN], room) };
                for (run, to) in runs.iter().zip(&mut scales) {
                    *to = scale::<V>(run);
                }
                for (run, (values, scale)) in (first..).zip(runs.iter().zip(scales)) {
                    let (codes, sums) = round::<V>(values, scale);
                    // SAFETY: the strip has room for every run of the rows.
                    unsafe {
                        let tiles = strip.add(run * height * RUN).cast::<[u8; K0]>();
                        for (tile, codes) in codes.as_chunks().0.iter().enumerate() {
                            tiles.add(tile * height + row).write(*codes);
                        }
                        let to = |run: usize| factors.add(run * FACTORS * height + row);
                        let of = |sums| Factors { products, offset: scheme.offset, sums, scale };
                        if scheme.run == RUN {
                            of(sums[0].integers(Binary::Add, sums[1])).write(to(run), height);
                        } else {
                            of(sums[0]).write(to(2 * run), height);
                            of(sums[1]).write(to(2 * run + 1), height);
                        }
                    }
                }
            }
        }
    }
}

/// What the factors of one of the weights' runs are made from.
struct Factors<V> {
    products: Products,
    offset: Offset,
    /// The low halves of its lanes add up to the activations of the run.
    sums: V,
    scale: f32,
}

impl<V: Vector> Factors<V> {
    /// # Safety
    /// There must be room for them, so far `apart`.
    #[inline(always)]
    unsafe fn write(self, to: *mut u32, apart: usize) {
        let Self { products: Products { lift, in_halves, centre }, offset, sums, scale } = self;
        let [a, b, c, d, ..] = sums.integers(Binary::Add, sums.after::<4>()).lanes();
        let [low, high] = [a.wrapping_add(b), c.wrapping_add(d)].map(|sum| i32::from(sum as i16));
        // Starting from a multiple of the activations takes off what the kernel adds to each weight.
        let start = |sum: i32| (-i32::from(lift + centre) * sum).cast_unsigned();
        let start =
            if in_halves { start(high) << 16 | start(low) & 0xFFFF } else { start(low + high) };
        // A zero point is taken off, where a minimum is added.
        let sum = if offset == Offset::ZeroPoint { -(low + high) } else { low + high };
        for (index, bits) in
            [start, (sum as f32).to_bits(), scale.to_bits()].into_iter().enumerate()
        {
            // SAFETY: the caller vouches for the room.
            unsafe { to.add(index * apart).write(bits) };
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

/// Codes from −127 to 127, and the sums of each half of them.
#[inline(always)]
fn round<V: Vector>(run: &Run, scale: f32) -> ([u8; RUN], [V; 2]) {
    let (inverse, rounder) = (V::splat((1.0 / scale).to_bits()), V::splat(ROUNDER.to_bits()));
    let mut rounded = [V::splat(0); RUN / LANES];
    for (rounded, &values) in rounded.iter_mut().zip(run) {
        *rounded = V::of(values).floats(Binary::Multiply, inverse).floats(Binary::Add, rounder);
    }
    let [a, b, c, d] = rounded;
    (V::low_bytes(rounded), [a.integers(Binary::Add, b), c.integers(Binary::Add, d)])
}
