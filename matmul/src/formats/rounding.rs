//! Rounds a group of float weights to codes. In GGUF's formats the results are those of ggml.

use super::group::{Factors, Run};
use tilewright_spec::quantization::{Bits, Offset, Quantization, RUN, Scheme};

/// How the weights of one group become codes.
#[derive(Clone, Copy)]
pub struct Rounder {
    format: Quantization,
    pub factors: Factors,
    /// The codes in a unit of weight.
    inverse: f32,
}

/// Spreads the codes over the range of `weights`. If one is not finite, nor is the scale.
pub fn fit(format: Quantization, runs: impl Iterator<Item = [f32; RUN]> + Clone) -> Rounder {
    // Lanes keep the comparisons from waiting for each other.
    let (mut lows, mut highs, mut finite) = ([f32::INFINITY; 8], [f32::NEG_INFINITY; 8], true);
    for run in runs.clone() {
        for weights in run.as_chunks::<8>().0 {
            for (lane, &weight) in weights.iter().enumerate() {
                (lows[lane], highs[lane]) =
                    (lesser(lows[lane], weight), greater(highs[lane], weight));
                finite &= weight.is_finite();
            }
        }
    }
    let least = lows.into_iter().fold(f32::INFINITY, lesser);
    let most = highs.into_iter().fold(f32::NEG_INFINITY, greater);
    // Of two that are equally far from zero, the first counts.
    let farthest = match -least {
        depth if depth == most => {
            runs.flatten().find(|weight| weight.abs() == most).unwrap_or(most)
        }
        depth if depth > most => least,
        _ => most,
    };
    // A zero point is a code, so zero must be in the range.
    let (below_zero, above_zero) = (greater(0.0, -least), greater(0.0, most));
    let scale = match (format.offset, format.bits) {
        _ if !finite => f32::NAN,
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
    pub fn run(&self, weights: &[f32; RUN]) -> Run {
        let Self { format, factors: Factors { offset, .. }, inverse } = *self;
        let (zero, top) =
            (f32::from(-Scheme::of(format.into()).integer(0)), f32::from(greatest(format)));
        let code = |value| whole_part(lesser(top, greater(0.0, value)));
        match (format.offset, format.bits) {
            (Offset::Minimum, _) => Run::of(|k| code((weights[k] - offset) * inverse + 0.5)),
            // Halves round away from zero. Adding a full half would carry what is just below one.
            (Offset::None, Bits::Eight) => Run::of(|k| {
                let size = code((weights[k] * inverse).abs() + 0.5f32.next_down()).min(127);
                if weights[k] < 0.0 { 128 - size } else { 128 + size }
            }),
            _ => Run::of(|k| code(weights[k] * inverse + (zero + offset + 0.5))),
        }
    }
}

/// Cuts the fraction off a number from 0 to 255. A cast would check its range, a lane at a time.
#[inline(always)]
fn whole_part(value: f32) -> u8 {
    /// Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = (1 << 23) as f32;
    let nearest = value + ROUNDER;
    (nearest.to_bits() - u32::from(nearest - ROUNDER > value)) as u8
}

/// Unlike `f32::min`, this is one instruction, and says which zero it gives: `a`, unless `b` is less.
#[inline(always)]
fn lesser(a: f32, b: f32) -> f32 {
    if b < a { b } else { a }
}

#[inline(always)]
fn greater(a: f32, b: f32) -> f32 {
    if b > a { b } else { a }
}

fn greatest(format: Quantization) -> u8 {
    u8::MAX >> (8 - format.bits as u8)
}
