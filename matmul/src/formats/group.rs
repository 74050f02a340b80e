//! Reads and writes one group of one column of packed weights.

use half::{bf16, f16};
use tilewright_spec::Element;
use tilewright_spec::quantization::{Field, RUN, Scale, ScaleType, Scheme};

/// One run of one column.
#[derive(Clone, Copy)]
pub struct Run {
    /// The unsigned codes. A short run has the first of them.
    pub codes: [u8; RUN],
    /// What multiplies the group's scale, and its offset.
    pub multipliers: [i8; 2],
}

impl Run {
    /// One of a format that has no multipliers.
    #[inline(always)]
    pub fn of(code: impl Fn(usize) -> u8) -> Self {
        Self { codes: run_of(code), multipliers: [1, 1] }
    }
}

/// What the weights of one group of one column share.
#[derive(Clone, Copy)]
pub struct Factors {
    pub scale: f32,
    /// The zero point or the minimum, and 0 in a format with neither.
    pub offset: f32,
}

/// Where such a group is.
#[derive(Clone, Copy)]
pub struct Place {
    pub scheme: Scheme,
    /// N0 and K0.
    pub tile: [usize; 2],
    /// Where the panel's group starts, and which of its columns this is.
    pub start: usize,
    pub lane: usize,
}

/// The scale whose exponent is stored as 0. It and the next are subnormal.
const LEAST_POWER: u32 = 1 << 21;

impl Place {
    pub fn factors(&self, packed: &[u8]) -> Factors {
        let read = |index| read_scale(self.scheme.scale, &packed[self.start..], index);
        let offset = (self.scheme.factors() > 1).then(|| read(self.tile[0] + self.lane));
        Factors { scale: read(self.lane), offset: offset.unwrap_or_default() }
    }

    /// Rounds the factors to the format's type.
    pub fn set_factors(&self, packed: &mut [u8], Factors { scale, offset }: Factors) {
        let to = &mut packed[self.start..];
        for (index, value) in [scale, offset].into_iter().take(self.scheme.factors()).enumerate() {
            let index = index * self.tile[0] + self.lane;
            match self.scheme.scale {
                ScaleType::Float(Scale::F16) => {
                    to.as_chunks_mut().0[index] = f16::from_f32(value).to_le_bytes()
                }
                ScaleType::Float(_) => to.as_chunks_mut().0[index] = value.to_le_bytes(),
                ScaleType::Power => {
                    to[index] =
                        (value.to_bits() >> 23) as u8 + u8::from(value.to_bits() > LEAST_POWER)
                }
            }
        }
    }

    pub fn run(&self, packed: &[u8], index: usize) -> Run {
        let mut run = Run::of(|_| self.scheme.codes.flip());
        let take = |to: &mut [u8], from: &[u8], Field { shift, mask, .. }| {
            merge(to, from, |bytes| bytes >> shift & spread(mask))
        };
        self.each_field(index, |byte, code, width, field| match width {
            4 => take(&mut run.codes[code..][..4], &packed[byte..][..4], field),
            _ => take(&mut run.codes[code..][..1], &packed[byte..][..1], field),
        });
        for (multiplier, byte) in run.multipliers.iter_mut().zip(self.multipliers(index)) {
            *multiplier = packed[byte].cast_signed();
        }
        run
    }

    /// Writes a run, whose bytes must be zeros.
    pub fn set_run(&self, packed: &mut [u8], index: usize, run: &Run) {
        let codes = run_of(|k| run.codes[k] ^ self.scheme.codes.flip());
        let put = |to: &mut [u8], from: &[u8], Field { shift, mask, .. }| {
            merge(to, from, |codes| (codes & spread(mask)) << shift)
        };
        self.each_field(index, |byte, code, width, field| match width {
            4 => put(&mut packed[byte..][..4], &codes[code..][..4], field),
            _ => put(&mut packed[byte..][..1], &codes[code..][..1], field),
        });
        for (multiplier, byte) in run.multipliers.into_iter().zip(self.multipliers(index)) {
            packed[byte] = multiplier.cast_unsigned();
        }
    }

    fn run_start(&self, index: usize) -> usize {
        let Self { scheme, tile: [n0, _], start, .. } = *self;
        start + n0 * (scheme.factors() * scheme.scale.bytes() + index * scheme.run_bytes())
    }

    fn multipliers(&self, run: usize) -> impl Iterator<Item = usize> {
        let Self { scheme, tile: [n0, _], lane, .. } = *self;
        let first = self.run_start(run) + n0 * scheme.codes.bytes(scheme.run) + lane;
        (0..scheme.multipliers()).map(move |index| first + index * n0)
    }

    /// Visits each field of a run, one or four codes at a time: with the place of their first byte, the
    /// index of the first code, and how many they are.
    #[inline(always)]
    fn each_field(&self, run: usize, mut visit: impl FnMut(usize, usize, usize, Field)) {
        let Self { scheme: Scheme { codes, run: len, .. }, tile: [n0, k0], lane, .. } = *self;
        let (bundle, width) = (codes.bundle(), if k0 < 4 { 1 } else { 4 });
        let (start, mut first) = (self.run_start(run) + lane * k0, 0);
        while first < len {
            for (step, fields) in bundle.iter().enumerate() {
                for &field in *fields {
                    let (byte, mut k) = (start + n0 * (codes.bytes(first) + field.tile * k0), 0);
                    while k < k0 {
                        visit(byte + k, first + step * k0 + k, width, field);
                        k += width;
                    }
                }
            }
            first += bundle.len() * k0;
        }
    }
}

/// The same byte four times.
#[inline(always)]
fn spread(byte: u8) -> u32 {
    u32::from_le_bytes([byte; 4])
}

/// Flips the bits of up to four bytes that are set in what `select` makes of as many others.
#[inline(always)]
fn merge(to: &mut [u8], from: &[u8], select: impl Fn(u32) -> u32) {
    let word = |bytes: &[u8]| {
        let mut word = [0; 4];
        word[..bytes.len()].copy_from_slice(bytes);
        u32::from_le_bytes(word)
    };
    to.copy_from_slice(&(word(to) ^ select(word(from))).to_le_bytes()[..from.len()]);
}

/// One of the scales or offsets in `data`.
#[inline(always)]
pub fn read_scale(ty: ScaleType, data: &[u8], index: usize) -> f32 {
    match ty {
        ScaleType::Float(scale) => read_float(scale.element(), data, index),
        ScaleType::Power => f32::from_bits(match u32::from(data[index]) {
            exponent @ ..2 => LEAST_POWER << exponent,
            exponent => (exponent - 1) << 23,
        }),
    }
}

/// `array::from_fn` for a run, as a loop that the optimizer turns into vector code.
#[inline(always)]
pub fn run_of<T: Copy + Default>(element: impl Fn(usize) -> T) -> [T; RUN] {
    let mut run = [T::default(); RUN];
    for (k, place) in run.iter_mut().enumerate() {
        *place = element(k);
    }
    run
}

/// One of the little-endian floats in `data`.
#[inline(always)]
pub fn read_float(element: Element, data: &[u8], index: usize) -> f32 {
    match element {
        Element::F16 => f16::from_le_bytes(data.as_chunks().0[index]).to_f32(),
        Element::Bf16 => bf16::from_le_bytes(data.as_chunks().0[index]).to_f32(),
        _ => f32::from_le_bytes(data.as_chunks().0[index]),
    }
}
