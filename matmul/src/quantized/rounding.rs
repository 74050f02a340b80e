//! Rounds a group of float weights to codes. In GGUF's formats the results are those of ggml.

use super::layout::Factors;
use tilewright_spec::quantization::{Bits, Offset, Quantization, fixed_zero};

/// How the weights of one group become codes.
#[derive(Clone, Copy)]
pub struct Rounder {
    format: Quantization,
    pub factors: Factors,
    /// The codes in a unit of weight.
    inverse: f32,
}

/// Spreads the codes over the range of `weights`. If one is not finite, nor is the scale.
pub fn fit(format: Quantization, weights: impl Iterator<Item = f32>) -> Rounder {
    let (mut least, mut most, mut farthest) = (f32::INFINITY, f32::NEG_INFINITY, 0f32);
    for weight in weights {
        least = if weight < least { weight } else { least };
        most = if weight > most { weight } else { most };
        farthest = if weight.abs() > farthest.abs() || weight.is_nan() { weight } else { farthest };
    }
    // A zero point is a code, so zero must be in the range.
    let below_zero = if least < 0.0 { -least } else { 0.0 };
    let above_zero = if most > 0.0 { most } else { 0.0 };
    let scale = match (format.offset, format.bits) {
        _ if !farthest.is_finite() => farthest,
        (Offset::Minimum, _) => (most - least) / f32::from(greatest(format)),
        (Offset::ZeroPoint, _) => (above_zero + below_zero) / f32::from(greatest(format)),
        // There is one more code below zero than above it, which matters with so few.
        (_, Bits::Four) => farthest / -8.0,
        _ => farthest.abs() / 127.0,
    };
    let inverse = if scale == 0.0 { 0.0 } else { 1.0 / scale };
    let offset = match format.offset {
        Offset::Minimum => least,
        Offset::ZeroPoint => ((below_zero * inverse + 0.5) as u8).min(greatest(format)).into(),
        _ => 0.0,
    };
    Rounder { format, factors: Factors { scale, offset }, inverse }
}

impl Rounder {
    #[inline(always)]
    pub fn code(&self, weight: f32) -> u8 {
        let (offset, zero) = (self.factors.offset, f32::from(fixed_zero(self.format)));
        // The casts cut off the fraction, and saturate.
        let code = match (self.format.offset, self.format.bits) {
            (Offset::Minimum, _) => ((weight - offset) * self.inverse + 0.5) as u8,
            (Offset::None, Bits::Eight) => {
                let codes = f64::from(weight * self.inverse);
                ((codes + 0.5f64.copysign(codes)) as i8).cast_unsigned() ^ 0x80
            }
            _ => (weight * self.inverse + (zero + offset + 0.5)) as u8,
        };
        code.min(greatest(self.format))
    }
}

fn greatest(format: Quantization) -> u8 {
    u8::MAX >> (8 - format.bits as u8)
}
