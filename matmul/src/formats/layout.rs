//! Where each scale, offset and code of packed quantized weights lies.

use crate::memory::check_length;
use crate::problem::Matrix;
use crate::{Error, select};
use core::fmt;
use core::ops::Range;
use half::{bf16, f16};
use tilewright_spec::quantization::{Bits, Offset, Quantization, RUN, code_bytes, fixed_zero};
use tilewright_spec::{Element, Operand, Target};
use tilewright_ukernels::quantized::Kernels;

/// How a quantized K×N matrix is packed: in the panels that [`tilewright_ukernels::quantized`]
/// describes, with K padded to whole groups and N to whole panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuantizedLayout {
    format: Quantization,
    size: [usize; 2],
    tile: [usize; 2],
}

/// The unsigned codes of a run of one column.
pub(super) type Codes = [u8; RUN];

/// What the weights of one group of one column share.
#[derive(Clone, Copy)]
pub(super) struct Factors {
    pub scale: f32,
    /// The zero point or the minimum, and 0 in a format with neither.
    pub offset: f32,
}

impl QuantizedLayout {
    /// The layout in which `target` reads a `k`×`n` RHS.
    pub fn new(target: Target, format: Quantization, k: usize, n: usize) -> Result<Self, Error> {
        let family = select::for_codes(target, format.bits);
        let tile = family.map_or(Kernels::PORTABLE, |(_, family)| family.tile_on(target));
        Self::with_tile(format, k, n, tile.of(Operand::Rhs))
    }

    /// A layout from its parts, as they were stored.
    pub fn with_tile(
        format: Quantization,
        k: usize,
        n: usize,
        tile @ [n0, k0]: [usize; 2],
    ) -> Result<Self, Error> {
        let too_large = Error::TooLarge(Operand::Rhs, [k, n]);
        if format.group == 0 || format.group < k && !format.group.is_multiple_of(RUN) {
            return Err(Error::Group(format.group));
        } else if !(1..1 << 15).contains(&n0) || !(RUN / 2).is_multiple_of(k0) {
            return Err(Error::Tile(tile));
        }
        let group = format.group.min(k.max(1)).checked_next_multiple_of(RUN).ok_or(too_large)?;
        // Two bytes for each weight of the padded matrix cover the factors too.
        let padded = [(k.max(1), group), (n.max(1), n0)];
        let bytes = padded.into_iter().try_fold(2isize, |bytes, (len, grain)| {
            bytes.checked_mul(len.checked_next_multiple_of(grain)?.try_into().ok()?)
        });
        bytes.ok_or(too_large)?;
        Ok(Self { format: Quantization { group, ..format }, size: [k, n], tile })
    }

    /// The format. A group is no longer than K, rounded up to a multiple of 32.
    pub fn format(&self) -> Quantization {
        self.format
    }

    /// K and N.
    pub fn size(&self) -> [usize; 2] {
        self.size
    }

    /// `n0` and `k0`.
    pub fn tile(&self) -> [usize; 2] {
        self.tile
    }

    /// The size of the packed matrix. A matmul needs its buffer aligned to 4 bytes.
    pub fn bytes(&self) -> usize {
        self.size[1].div_ceil(self.tile[0]) * self.panel_bytes()
    }

    /// Writes the K weights of one column, each rounded to f32.
    ///
    /// # Panics
    /// If there is no such column.
    pub fn dequantize(&self, packed: &[u8], column: usize, to: &mut [f32]) -> Result<(), Error> {
        assert!(column < self.size[1]);
        check_length("packed RHS", packed, self.bytes())?;
        for (run, to) in to.chunks_mut(RUN).take(self.size[0].div_ceil(RUN)).enumerate() {
            let at = self.place(column, run * RUN / self.format.group);
            let Factors { scale, offset } = self.factors(packed, at);
            let codes = self.codes(packed, at, run % self.runs_per_group());
            for (weight, code) in to.iter_mut().zip(codes) {
                let code = f32::from(code) - f32::from(fixed_zero(self.format));
                *weight = match self.format.offset {
                    Offset::Minimum => scale * code + offset,
                    _ => scale * (code - offset),
                };
            }
        }
        Ok(())
    }

    pub(crate) fn groups(&self) -> usize {
        self.size[0].div_ceil(self.format.group)
    }

    pub(super) fn runs_per_group(&self) -> usize {
        self.format.group / RUN
    }

    pub(crate) fn panels(&self) -> Matrix {
        Matrix::dense(Element::S8, [self.size[1].div_ceil(self.tile[0]), self.panel_bytes()])
    }

    pub(crate) fn panel_bytes(&self) -> usize {
        self.tile[0] * self.groups() * self.group_bytes()
    }

    /// One column's share of a group.
    fn group_bytes(&self) -> usize {
        self.factor_bytes() + code_bytes(self.format.bits, self.format.group)
    }

    /// The bytes of one group's [`Factors`].
    pub(super) fn factor_bytes(&self) -> usize {
        self.format.scale.element().bytes(self.factor_count())
    }

    fn factor_count(&self) -> usize {
        if self.format.offset == Offset::None { 1 } else { 2 }
    }

    pub(super) fn place(&self, column: usize, group: usize) -> Place {
        let n0 = self.tile[0];
        Place {
            start: (column / n0 * self.groups() + group) * n0 * self.group_bytes(),
            lane: column % n0,
        }
    }

    pub(super) fn factors(&self, packed: &[u8], Place { start, lane }: Place) -> Factors {
        let read = |index| read_float(self.format.scale.element(), &packed[start..], index);
        let offset = (self.format.offset != Offset::None).then(|| read(self.tile[0] + lane));
        Factors { scale: read(lane), offset: offset.unwrap_or_default() }
    }

    /// Rounds the factors to the format's type.
    pub(super) fn set_factors(&self, packed: &mut [u8], at: Place, factors: Factors) {
        let (to, values) = (&mut packed[at.start..], [factors.scale, factors.offset]);
        for (index, value) in values.into_iter().take(self.factor_count()).enumerate() {
            let index = index * self.tile[0] + at.lane;
            match self.format.scale.element() {
                Element::F16 => to.as_chunks_mut().0[index] = f16::from_f32(value).to_le_bytes(),
                _ => to.as_chunks_mut().0[index] = value.to_le_bytes(),
            }
        }
    }

    pub(super) fn codes(&self, packed: &[u8], at: Place, run: usize) -> Codes {
        let mut codes = [0; RUN];
        self.each_tile(at, run, |bytes, first| {
            let (bytes, codes) = (&packed[bytes], &mut codes[first..]);
            if self.format.bits == Bits::Four {
                let (low, high) = codes.split_at_mut(bytes.len());
                low.iter_mut().zip(bytes).for_each(|(code, byte)| *code = byte & 15);
                high.iter_mut().zip(bytes).for_each(|(code, byte)| *code = byte >> 4);
            } else {
                codes.iter_mut().zip(bytes).for_each(|(code, byte)| *code = byte ^ 0x80);
            }
        });
        codes
    }

    pub(super) fn set_codes(&self, packed: &mut [u8], at: Place, run: usize, codes: &Codes) {
        self.each_tile(at, run, |bytes, first| {
            let (low, high) = codes[first..].split_at(bytes.len());
            let bytes = packed[bytes].iter_mut().zip(low);
            if self.format.bits == Bits::Four {
                bytes.zip(high).for_each(|((byte, low), high)| *byte = low | high << 4);
            } else {
                bytes.for_each(|(byte, code)| *byte = code ^ 0x80);
            }
        });
    }

    /// Visits the bytes that a run of a column has in each tile, with the index of their first code.
    #[inline(always)]
    fn each_tile(&self, at: Place, run: usize, mut visit: impl FnMut(Range<usize>, usize)) {
        let ([n0, k0], bits) = (self.tile, self.format.bits);
        let mut byte =
            at.start + n0 * (self.factor_bytes() + run * code_bytes(bits, RUN)) + at.lane * k0;
        let mut first = 0;
        while first < RUN {
            visit(byte..byte + k0, first);
            (byte, first) = (byte + n0 * k0, first + if bits == Bits::Four { 2 * k0 } else { k0 });
        }
    }
}

/// One group of one column: where its group starts in the panel, and which of the columns it is.
#[derive(Clone, Copy)]
pub(super) struct Place {
    start: usize,
    lane: usize,
}

/// `array::from_fn` for a run, as a loop that the optimizer turns into vector code.
#[inline(always)]
pub(super) fn run_of<T: Copy + Default>(element: impl Fn(usize) -> T) -> [T; RUN] {
    let mut run = [T::default(); RUN];
    for (k, place) in run.iter_mut().enumerate() {
        *place = element(k);
    }
    run
}

/// One of the little-endian floats in `data`.
#[inline(always)]
pub(super) fn read_float(element: Element, data: &[u8], index: usize) -> f32 {
    match element {
        Element::F16 => f16::from_le_bytes(data.as_chunks().0[index]).to_f32(),
        Element::Bf16 => bf16::from_le_bytes(data.as_chunks().0[index]).to_f32(),
        _ => f32::from_le_bytes(data.as_chunks().0[index]),
    }
}

impl fmt::Display for QuantizedLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, size: [k, n], tile: [n0, k0] } = self;
        write!(f, "{k}x{n}x{format}, in tiles of {n0}x{k0}")
    }
}
