//! The formats in which each group of weights has a float of its own.

use crate::Element;
use core::fmt;

/// How weights are quantized. Each is a small unsigned code, and a group of them along K shares a
/// scale and perhaps an [`Offset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quantization {
    /// The width of a code.
    pub bits: Bits,
    /// The weights in a group: a multiple of 32. K or more makes one group of them all.
    pub group: usize,
    /// The type of the scales, and of the offsets.
    pub scale: Scale,
    /// Which code stands for which weight.
    pub offset: Offset,
}

/// The width of a quantized weight.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bits {
    /// Codes from 0 to 15.
    Four = 4,
    /// Codes from 0 to 255.
    Eight = 8,
}

/// The type of a group's scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scale {
    /// IEEE binary16.
    F16 = 16,
    /// IEEE binary32.
    F32 = 32,
}

/// What a group has besides its scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Offset {
    /// Nothing. A weight is `scale × (code − 8)`, or with eight bits `scale × (code − 128)`.
    None = 0,
    /// A weight is `scale × (code − zero_point)`.
    ZeroPoint = 1,
    /// A weight is `scale × code + minimum`.
    Minimum = 2,
}

impl Quantization {
    /// GGUF's Q4_0: four bits, and an f16 scale for each 32.
    pub const Q4_0: Self =
        Self { bits: Bits::Four, group: 32, scale: Scale::F16, offset: Offset::None };
    /// GGUF's Q4_1: four bits, and an f16 scale and minimum for each 32.
    pub const Q4_1: Self = Self { offset: Offset::Minimum, ..Self::Q4_0 };
    /// GGUF's Q8_0: eight bits, and an f16 scale for each 32.
    pub const Q8_0: Self = Self { bits: Bits::Eight, ..Self::Q4_0 };
}

impl Scale {
    /// The same type, as an element.
    #[doc(hidden)]
    pub const fn element(self) -> Element {
        match self {
            Self::F16 => Element::F16,
            Self::F32 => Element::F32,
        }
    }
}

impl fmt::Display for Quantization {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (bits, scale) = (self.bits as u8, self.scale.element());
        let offset = match self.offset {
            Offset::None => "",
            Offset::ZeroPoint => " and zero point",
            Offset::Minimum => " and minimum",
        };
        write!(f, "{bits} bits with an {scale} scale{offset} for each {}", self.group)
    }
}
