//! Packs quantized weights from the forms that they come in.

use super::group::{Factors, Place, Run, read_float, read_scale, run_of};
use super::{QuantizedLayout, gguf, rounding};
use crate::memory::check_length;
use crate::problem::Matrix;
use crate::{Error, Strides};
use tilewright_spec::quantization::{Codes, GgufType, Offset, RUN, Scheme};
use tilewright_spec::{Element, Operand};

/// Weights to be packed. Their bytes are little-endian, and need no alignment.
#[derive(Clone, Copy, Debug)]
pub enum Weights<'a> {
    /// A K×N matrix of f32, f16 or bf16, to be quantized. Its `batch` stride is unused.
    Floats(Element, &'a [u8], Strides),
    /// GGUF's blocks: all those of the first column, then of the second, and so on.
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
        let (format, scheme, [k, n]) = (self.format(), self.scheme(), self.size());
        let groups = n * self.groups();
        match weights {
            Weights::Floats(..) | Weights::NBits { .. } if format.grouped().is_none() => {
                Err(Error::Unsupported(ONLY_GGUF))
            }
            Weights::Floats(element, data, strides) => check_length(
                "RHS",
                data,
                Matrix { element, size: [k, n], strides }.span(Operand::Rhs)?,
            ),
            Weights::Gguf(blocks) => {
                exactly("GGUF tensor", blocks, groups * self.gguf_block_bytes()?)
            }
            Weights::NBits { block, codes, scales, zero_points } => {
                let covers = block.is_multiple_of(RUN) && block >= scheme.group;
                if scheme.offset == Offset::Minimum || !covers {
                    return Err(Error::Unsupported(NBITS));
                }
                exactly("`B` input", codes, groups.saturating_mul(scheme.codes.bytes(block)))?;
                exactly("`scales` input", scales, groups * scheme.scale.bytes())?;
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
        let Scheme { codes: kind, scale, group: len, .. } = self.scheme();
        match weights {
            Weights::Floats(element, data, strides) => {
                let format = format.grouped().ok_or(Error::Unsupported(ONLY_GGUF))?;
                self.fill(packed, |column, group| {
                    let weights = move |run: usize| {
                        let first = group * len + run * RUN;
                        // Repeating the last weight past K leaves the group's range as it is.
                        let place = |index: usize| {
                            (first + index).min(k - 1) * strides.row + column * strides.column
                        };
                        read_floats(element, data, place)
                    };
                    let rounder = rounding::fit(format, (0..len / RUN).map(weights));
                    (rounder.factors, move |run| rounder.run(&weights(run)))
                })
            }
            Weights::Gguf(blocks) => {
                let size = self.gguf_block_bytes()?;
                self.fill(packed, |column, group| {
                    let block = &blocks[(column * groups + group) * size..][..size];
                    (gguf::factors(format, block), move |run| gguf::run(format, block, run))
                })
            }
            Weights::NBits { block, codes, scales, zero_points } => {
                let (blob, zero_row) = (kind.bytes(block), self.zero_point_row_bytes());
                self.fill(packed, |column, group| {
                    let index = column * groups + group;
                    let zeros = &zero_points[column * zero_row..];
                    let offset = if zero_row > 0 { code(kind, zeros, group).into() } else { 0.0 };
                    let codes = &codes[index * blob..];
                    let run = move |run: usize| {
                        let bytes = &codes[run * kind.bytes(RUN)..];
                        match kind {
                            Codes::Four => Run::of(|k| code(Codes::Four, &bytes[..RUN / 2], k)),
                            _ => Run::of(|k| bytes[..RUN][k]),
                        }
                    };
                    (Factors { scale: read_scale(scale, scales, index), offset }, run)
                })
            }
            Weights::Packed(tile, data) => {
                let from = Self::with_tile(format, k, n, tile)?;
                self.fill(packed, |column, group| {
                    let at = from.place(column, group);
                    (at.factors(data), move |run| at.run(data, run))
                })
            }
        }
    }

    fn gguf_block_bytes(&self) -> Result<usize, Error> {
        let ty = GgufType::of(self.format())
            .filter(|_| self.size()[0].is_multiple_of(self.scheme().group));
        ty.map(|it| it.block_bytes).ok_or(Error::Unsupported(GGUF))
    }

    fn zero_point_row_bytes(&self) -> usize {
        let Scheme { codes, offset, .. } = self.scheme();
        if offset == Offset::None { 0 } else { (self.groups() * codes.bits()).div_ceil(8) }
    }

    /// Writes each group of each column, given its factors and its runs.
    fn fill<Runs: Fn(usize) -> Run>(
        &self,
        packed: &mut [u8],
        source: impl Fn(usize, usize) -> (Factors, Runs),
    ) -> Result<(), Error> {
        check_length("packed RHS", packed, self.bytes())?;
        let (Scheme { group: len, run, .. }, groups) = (self.scheme(), self.groups());
        let runs = len / run;
        packed[..self.bytes()].fill(0);
        for column in (0..self.size()[1]).take_while(|_| groups > 0) {
            let (first, apart) = (self.place(column, 0), self.panel_bytes() / groups);
            for group in 0..groups {
                let (at, (factors, run)) =
                    (Place { start: first.start + group * apart, ..first }, source(column, group));
                at.set_factors(packed, factors);
                let Factors { scale, offset } = at.factors(packed);
                if !(scale.is_finite() && offset.is_finite()) {
                    return Err(Error::NotFinite([group * len, column]));
                }
                (0..runs).for_each(|index| at.set_run(packed, index, &run(index)));
            }
        }
        Ok(())
    }
}

const GGUF: &str = "GGUF's blocks have one of its formats, and K is a multiple of their length";
const ONLY_GGUF: &str = "weights of this format come only from GGUF's blocks";
const NBITS: &str = "MatMulNBits has no minimum, and its block size is a multiple of 32";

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
fn code(kind: Codes, data: &[u8], index: usize) -> u8 {
    if matches!(kind, Codes::Four) { data[index / 2] >> (index % 2 * 4) & 15 } else { data[index] }
}

/// An array of another length was made for another shape or format, even if it is longer.
fn exactly(buffer: &'static str, data: &[u8], needed: usize) -> Result<(), Error> {
    let found = data.len();
    if found == needed { Ok(()) } else { Err(Error::WrongLength { buffer, needed, found }) }
}
