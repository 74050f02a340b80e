//! Packs quantized weights from the forms that they come in.

use super::layout::{Codes, Factors, QuantizedLayout, read_float, run_of};
use super::rounding;
use crate::memory::check_length;
use crate::problem::Matrix;
use crate::{Error, Strides};
use tilewright_spec::quantization::{Bits, Offset, Quantization, RUN, Scale, code_bytes};
use tilewright_spec::{Element, Operand};

/// Weights to be packed. Their bytes are little-endian, and need no alignment.
#[derive(Clone, Copy, Debug)]
pub enum Weights<'a> {
    /// A K×N matrix of f32, f16 or bf16, to be quantized. Its `batch` stride is unused.
    Floats(Element, &'a [u8], Strides),
    /// GGUF's blocks of 32 weights: all those of the first column, then of the second, and so on.
    Gguf(&'a [u8]),
    /// The inputs of onnxruntime's MatMulNBits, which have a row for each of the N columns.
    NBits {
        /// Its `block_size`, which may be longer than the layout's group if it is longer than K.
        block: usize,
        /// `B`: whole blocks of codes, with the low nibble first.
        codes: &'a [u8],
        /// A scale for each block.
        scales: &'a [u8],
        /// A zero point for each block, packed as codes are, with each row starting a byte. It is
        /// empty in a format without them.
        zero_points: &'a [u8],
    },
    /// The same weights in other tiles: N0 and K0.
    Packed([usize; 2], &'a [u8]),
}

impl QuantizedLayout {
    /// Checks that `weights` have this layout's format and size, without reading them.
    pub fn check(&self, weights: Weights<'_>) -> Result<(), Error> {
        let (format, [k, n]) = (self.format(), self.size());
        let groups = n * self.groups();
        match weights {
            Weights::Floats(element, data, strides) => check_length(
                "RHS",
                data,
                Matrix { element, size: [k, n], strides }.span(Operand::Rhs)?,
            ),
            Weights::Gguf(blocks) => {
                let known = [Quantization::Q4_0, Quantization::Q4_1, Quantization::Q8_0];
                if !known.contains(&format) || !k.is_multiple_of(RUN) {
                    return Err(Error::Unsupported(GGUF));
                }
                exactly("GGUF tensor", blocks, groups * self.gguf_block_bytes())
            }
            Weights::NBits { block, codes, scales, zero_points } => {
                let covers = block.is_multiple_of(RUN) && block >= format.group;
                if format.offset == Offset::Minimum || !covers {
                    return Err(Error::Unsupported(NBITS));
                }
                exactly("`B` input", codes, groups.saturating_mul(code_bytes(format.bits, block)))?;
                exactly("`scales` input", scales, format.scale.element().bytes(groups))?;
                exactly("`zero_points` input", zero_points, n * self.zero_point_row_bytes())
            }
            Weights::Packed(tile, data) => {
                exactly("packed RHS", data, Self::with_tile(format, k, n, tile)?.bytes())
            }
        }
    }

    /// Packs `weights`, once they pass the [`check`](Self::check). Only [`Weights::Floats`] are
    /// rounded. After [`Error::NotFinite`], `packed` is partly written.
    pub fn pack(&self, weights: Weights<'_>, packed: &mut [u8]) -> Result<(), Error> {
        self.check(weights)?;
        let (format, [k, n], groups) = (self.format(), self.size(), self.groups());
        let (bits, scale) = (format.bits, format.scale.element());
        match weights {
            Weights::Floats(element, data, strides) => {
                self.fill(packed, |column, group| {
                    let weights = move |run: usize| {
                        let first = (group * self.runs_per_group() + run) * RUN;
                        // Repeating the last weight past K leaves the group's range as it is.
                        let place = |index: usize| {
                            (first + index).min(k - 1) * strides.row + column * strides.column
                        };
                        read_floats(element, data, place)
                    };
                    let rounder = rounding::fit(format, (0..self.runs_per_group()).map(weights));
                    (rounder.factors, move |run| rounder.codes(&weights(run)))
                })
            }
            Weights::Gguf(blocks) => {
                let size = self.gguf_block_bytes();
                self.fill(packed, |column, group| {
                    gguf_block(format, &blocks[(column * groups + group) * size..][..size])
                })
            }
            Weights::NBits { block, codes, scales, zero_points } => {
                let (blob, zero_row) = (code_bytes(bits, block), self.zero_point_row_bytes());
                self.fill(packed, |column, group| {
                    let index = column * groups + group;
                    let zeros = &zero_points[column * zero_row..];
                    let offset = if zero_row > 0 { code(bits, zeros, group).into() } else { 0.0 };
                    let codes = &codes[index * blob..];
                    let run = move |run: usize| {
                        let bytes = &codes[run * code_bytes(bits, RUN)..];
                        match bits {
                            Bits::Four => run_of(|k| code(Bits::Four, &bytes[..RUN / 2], k)),
                            _ => run_of(|k| bytes[..RUN][k]),
                        }
                    };
                    (Factors { scale: read_float(scale, scales, index), offset }, run)
                })
            }
            Weights::Packed(tile, data) => {
                let from = Self::with_tile(format, k, n, tile)?;
                self.fill(packed, |column, group| {
                    let at = from.place(column, group);
                    (from.factors(data, at), move |run| from.codes(data, at, run))
                })
            }
        }
    }

    fn gguf_block_bytes(&self) -> usize {
        self.factor_bytes() + code_bytes(self.format().bits, RUN)
    }

    fn zero_point_row_bytes(&self) -> usize {
        let Quantization { bits, offset, .. } = self.format();
        if offset == Offset::None { 0 } else { (self.groups() * bits as usize).div_ceil(8) }
    }

    /// Writes each group of each column, given its factors and the codes of its runs.
    fn fill<Runs: Fn(usize) -> Codes>(
        &self,
        packed: &mut [u8],
        source: impl Fn(usize, usize) -> (Factors, Runs),
    ) -> Result<(), Error> {
        check_length("packed RHS", packed, self.bytes())?;
        let whole_panels = self.size()[1] / self.tile()[0];
        packed[whole_panels * self.panel_bytes()..self.bytes()].fill(0);
        for column in (0..self.size()[1]).take_while(|_| self.groups() > 0) {
            for group in 0..self.groups() {
                let (at, (factors, runs)) = (self.place(column, group), source(column, group));
                self.set_factors(packed, at, factors);
                let Factors { scale, offset } = self.factors(packed, at);
                if !(scale.is_finite() && offset.is_finite()) {
                    return Err(Error::NotFinite([group * self.format().group, column]));
                }
                (0..self.runs_per_group())
                    .for_each(|run| self.set_codes(packed, at, run, &runs(run)));
            }
        }
        Ok(())
    }
}

const GGUF: &str = "GGUF blocks are Q4_0, Q4_1 or Q8_0, and K is a multiple of 32";
const NBITS: &str = "MatMulNBits has no minimum, and its block size is a multiple of 32";

/// A block is its scale, any minimum, and its codes. Signed bytes are in order, and nibbles have
/// the first half of the block in the low ones.
fn gguf_block(format: Quantization, block: &[u8]) -> (Factors, impl Fn(usize) -> Codes) {
    let factor = |index| read_float(Scale::F16.element(), block, index);
    let offset = if format.offset == Offset::Minimum { factor(1) } else { 0.0 };
    let bytes = &block[block.len() - code_bytes(format.bits, RUN)..];
    let codes = move |_| match format.bits {
        Bits::Four => run_of(|k| bytes[..RUN / 2][k % (RUN / 2)] >> (k / (RUN / 2) * 4) & 15),
        _ => run_of(|k| bytes[..RUN][k] ^ 0x80),
    };
    (Factors { scale: factor(0), offset }, codes)
}

/// A run of floats, given where each is.
#[inline(always)]
fn read_floats(element: Element, data: &[u8], place: impl Fn(usize) -> usize) -> [f32; RUN] {
    // Each type gets a loop of its own.
    match element {
        Element::F16 => run_of(|k| read_float(Element::F16, data, place(k))),
        Element::Bf16 => run_of(|k| read_float(Element::Bf16, data, place(k))),
        _ => run_of(|k| read_float(Element::F32, data, place(k))),
    }
}

/// One of the unsigned codes in `data`, where the low nibble comes first.
#[inline(always)]
fn code(bits: Bits, data: &[u8], index: usize) -> u8 {
    if bits == Bits::Four { data[index / 2] >> (index % 2 * 4) & 15 } else { data[index] }
}

/// An array of another length was made for another shape or format, even if it is longer.
fn exactly(buffer: &'static str, data: &[u8], needed: usize) -> Result<(), Error> {
    let found = data.len();
    if found == needed { Ok(()) } else { Err(Error::WrongLength { buffer, needed, found }) }
}
