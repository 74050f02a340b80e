//! The forms in which an RHS is given.

mod header;
mod packed;
mod summary;

pub use header::Header;
pub use packed::PackedLayout;
pub(crate) use summary::Summary;

use crate::{QuantizedLayout, Strides};

/// How the RHS lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RhsLayout {
    /// As K×N matrices.
    Strided(Strides),
    /// As one prepacked matrix, which the whole batch shares.
    Packed(PackedLayout),
    /// The same, but quantized. The type is then `F32F32F32`.
    Quantized(QuantizedLayout),
}

impl RhsLayout {
    /// Where its elements are, if strides can say so. They can for one panel of single steps.
    pub(crate) fn strides(&self) -> Option<Strides> {
        match *self {
            Self::Strided(strides) => Some(strides),
            Self::Packed(layout) => {
                let ([n0, k0], [_, n]) = (layout.tile(), layout.size());
                (k0 == 1 && n <= n0).then_some(Strides { batch: 0, row: n0, column: 1 })
            }
            Self::Quantized(_) => None,
        }
    }

    /// The first version of the packed format that has it.
    pub fn version(&self) -> u8 {
        if matches!(self, Self::Quantized(it) if it.format().grouped().is_none()) { 2 } else { 1 }
    }

    /// N0 and K0, if it is packed.
    pub fn tile(&self) -> Option<[usize; 2]> {
        match self {
            Self::Strided(_) => None,
            Self::Packed(layout) => Some(layout.tile()),
            Self::Quantized(layout) => Some(layout.tile()),
        }
    }
}
