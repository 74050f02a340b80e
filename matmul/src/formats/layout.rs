//! The size of packed quantized weights, and where each group of them lies.

use super::group::{Factors, Place, Run};
use crate::memory::check_length;
use crate::problem::Matrix;
use crate::{Error, select};
use core::fmt;
use tilewright_spec::quantization::{Offset, Quantization, RUN, Scheme, WeightFormat};
use tilewright_spec::{Element, Operand, Target};
use tilewright_ukernels::cache::divide;
use tilewright_ukernels::quantized::Kernels;

/// How a quantized K×N matrix is packed: in the panels that [`tilewright_ukernels::quantized`]
/// describes, with K padded to whole groups and N to whole panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct QuantizedLayout {
    format: WeightFormat,
    size: [usize; 2],
    tile: [usize; 2],
}

impl QuantizedLayout {
    /// The layout in which `target` reads a `k`×`n` RHS.
    pub fn new(target: Target, format: WeightFormat, k: usize, n: usize) -> Result<Self, Error> {
        let family = select::for_format(target, format);
        let tile = family.map_or(Kernels::PORTABLE, |(_, family)| family.tile_on(target));
        Self::with_tile(format, k, n, tile.of(Operand::Rhs))
    }

    /// A layout from its parts, as they were stored.
    pub fn with_tile(
        format: WeightFormat,
        k: usize,
        n: usize,
        tile @ [n0, k0]: [usize; 2],
    ) -> Result<Self, Error> {
        let too_large = Error::TooLarge(Operand::Rhs, [k, n]);
        let scheme @ Scheme { mut group, .. } = Scheme::of(format);
        if group == 0 || group < k && !group.is_multiple_of(RUN) {
            return Err(Error::Group(group));
        } else if !(1..1 << 15).contains(&n0) || !scheme.suits(k0) {
            return Err(Error::Tile(tile));
        }
        let format = match format.grouped() {
            Some(grouped) => {
                group = group.min(k.max(1)).checked_next_multiple_of(RUN).ok_or(too_large)?;
                Quantization { group, ..grouped }.into()
            }
            None => format,
        };
        // Two bytes for each weight of the padded matrix cover the factors too.
        let padded = [(k.max(1), group), (n.max(1), n0)];
        let bytes = padded.into_iter().try_fold(2isize, |bytes, (len, grain)| {
            bytes.checked_mul(len.checked_next_multiple_of(grain)?.try_into().ok()?)
        });
        bytes.ok_or(too_large)?;
        Ok(Self { format, size: [k, n], tile })
    }

    /// The format. The group of a [`Quantization`] is no longer than K, rounded up to a multiple of 32.
    pub fn format(&self) -> WeightFormat {
        self.format
    }

    pub(super) fn scheme(&self) -> Scheme {
        Scheme::of(self.format)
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
        let (scheme, len) = (self.scheme(), to.len().min(self.size[0]));
        for (group, to) in to[..len].chunks_mut(scheme.group).enumerate() {
            let at = self.place(column, group);
            let Factors { scale, offset } = at.factors(packed);
            for (run, to) in to.chunks_mut(scheme.run).enumerate() {
                let Run { codes, multipliers } = at.run(packed, run);
                let (scale, offset) =
                    (scale * f32::from(multipliers[0]), offset * f32::from(multipliers[1]));
                for (weight, code) in to.iter_mut().zip(codes) {
                    let integer = f32::from(scheme.integer(code));
                    *weight = match scheme.offset {
                        Offset::Minimum => scale * integer + offset,
                        _ => scale * (integer - offset),
                    };
                }
            }
        }
        Ok(())
    }

    pub(crate) fn groups(&self) -> usize {
        self.size[0].div_ceil(self.scheme().group)
    }

    pub(crate) fn panels(&self) -> Matrix {
        Matrix::dense(Element::S8, [self.size[1].div_ceil(self.tile[0]), self.panel_bytes()])
    }

    pub(crate) fn panel_bytes(&self) -> usize {
        self.tile[0] * self.groups() * self.group_bytes()
    }

    /// One column's share of a group.
    fn group_bytes(&self) -> usize {
        let scheme = self.scheme();
        scheme.factors() * scheme.scale.bytes()
            + divide(scheme.group, scheme.run).0 * scheme.run_bytes()
    }

    pub(super) fn place(&self, column: usize, group: usize) -> Place {
        let (n0, (panel, lane)) = (self.tile[0], divide(column, self.tile[0]));
        let start = panel * self.panel_bytes() + group * n0 * self.group_bytes();
        Place { scheme: self.scheme(), tile: self.tile, start, lane }
    }
}

impl fmt::Display for QuantizedLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { format, size: [k, n], tile: [n0, k0] } = self;
        write!(f, "{k}x{n}x{format}, in tiles of {n0}x{k0}")
    }
}
