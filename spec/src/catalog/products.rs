//! How a kernel for quantized weights multiplies a format's integers, so that its sums are exact.

use crate::quantization::{Codes, Scheme};

/// The weights that a family's instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bytes {
    /// Signed bytes.
    Signed,
    /// Unsigned bytes.
    Unsigned,
    /// Small unsigned bytes, whose products it sums in 16 bits. Others are signed, and take longer.
    Small,
}

/// How one family multiplies by one format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Products {
    /// What it multiplies by, less the integer that a code stands for.
    pub lift: i16,
    /// Whether it sums a run in the two 16-bit halves of a lane, which are then added. Each half has two
    /// of the four products of a step.
    pub in_halves: bool,
    /// What is left out of each integer, so that such a half cannot overflow. It is added back as a float.
    pub centre: i16,
}

impl Products {
    /// The integers as they are.
    pub const PLAIN: Self = Self { lift: 0, in_halves: false, centre: 0 };

    /// Those of a family that takes `bytes`.
    pub fn of(bytes: Bytes, scheme: &Scheme) -> Self {
        let [least, most] = match scheme.codes {
            Codes::Table(table) => table
                .iter()
                .fold([0, 0], |[least, most], &it| [least.min(it), most.max(it)])
                .map(i16::from),
            codes => [0, u8::MAX >> (8 - codes.bits())].map(|code| scheme.integer(code)),
        };
        let limit = i16::MAX / 127 / (scheme.run / 2) as i16;
        let in_halves = bytes == Bytes::Small && most - least <= 2 * limit;
        let lift = match scheme.codes {
            Codes::Table(_) if bytes != Bytes::Unsigned && !in_halves => 0,
            Codes::Eight if bytes != Bytes::Unsigned => -least - 128,
            _ => -least,
        };
        Self { lift, in_halves, centre: if in_halves && most > limit { limit } else { 0 } }
    }
}
