//! The forms in which an RHS is given.

mod header;
mod packed;

pub use header::Header;
pub use packed::PackedLayout;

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
    /// N0 and K0, if it is packed.
    pub fn tile(&self) -> Option<[usize; 2]> {
        match self {
            Self::Strided(_) => None,
            Self::Packed(layout) => Some(layout.tile()),
            Self::Quantized(layout) => Some(layout.tile()),
        }
    }
}
