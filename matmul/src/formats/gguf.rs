//! Where GGUF's blocks have their scales and their codes.

use super::group::{Factors, Run, read_scale};
use tilewright_spec::quantization::{Codes, Scheme, WeightFormat};

pub fn factors(format: WeightFormat, block: &[u8]) -> Factors {
    let scheme = Scheme::of(format);
    let at = |index| read_scale(scheme.scale, block, index);
    match format {
        WeightFormat::Q4_K | WeightFormat::Q5_K => Factors { scale: at(0), offset: -at(1) },
        WeightFormat::Q6_K => Factors { scale: at(104), offset: 0.0 },
        _ => Factors { scale: at(0), offset: if scheme.factors() > 1 { at(1) } else { 0.0 } },
    }
}

#[inline(always)]
pub fn run(format: WeightFormat, block: &[u8], run: usize) -> Run {
    match format {
        // Two f16, the multipliers, a byte of fifth bits for each place in a run, and then the nibbles.
        WeightFormat::Q4_K | WeightFormat::Q5_K => {
            let (low, high) =
                (bytes::<32>(block, block.len() - 128 + run / 2 * 32), bytes::<32>(block, 16));
            let fifth = u8::from(format == WeightFormat::Q5_K);
            let code = |k: usize| low[k] >> (run % 2 * 4) & 15 | (high[k] >> run & fifth) << 4;
            Run {
                multipliers: [0, 1].map(|which| six_bits(bytes(block, 4), which, run)),
                ..Run::of(code)
            }
        }
        // The nibbles, the pairs of upper bits, and then the multipliers.
        WeightFormat::Q6_K => {
            let (half, within) = (run / 8, run % 8);
            let low = bytes::<16>(block, half * 64 + within % 4 * 16);
            let high = bytes::<16>(block, 128 + half * 32 + within % 2 * 16);
            let code = |k: usize| {
                low[k % 16] >> (within / 4 * 4) & 15 | (high[k % 16] >> (within / 2 * 2) & 3) << 4
            };
            Run { multipliers: [block[192 + run].cast_signed(), 1], ..Run::of(code) }
        }
        // An f16, the upper two bits of each multiplier, their lower four, and then the nibbles.
        WeightFormat::IQ4_XS => {
            let upper = block[2 + run / 4] >> (run % 4 * 2) & 3;
            let multiplier =
                (upper << 4 | block[4 + run / 2] >> (run % 2 * 4) & 15).cast_signed() - 32;
            Run { multipliers: [multiplier, 1], ..nibbles(bytes(block, 8 + run * 16)) }
        }
        // The others are one run, whose codes end the block.
        _ => match Scheme::of(format).codes {
            Codes::Eight => Run::of(|k| bytes::<32>(block, 2)[k] ^ 0x80),
            Codes::Five => {
                let (low, high) =
                    (nibbles(bytes(block, block.len() - 16)), bytes::<4>(block, block.len() - 20));
                Run::of(|k| low.codes[k] | u8::from(high[k / 8] & 1 << (k % 8) != 0) << 4)
            }
            _ => nibbles(bytes(block, block.len() - 16)),
        },
    }
}

#[inline(always)]
fn bytes<const COUNT: usize>(block: &[u8], first: usize) -> &[u8; COUNT] {
    block[first..].first_chunk().expect("the block has its type's size")
}

/// The first half of the run is in the low ones.
#[inline(always)]
fn nibbles(bytes: &[u8; 16]) -> Run {
    Run::of(|k| bytes[k % 16] >> (k / 16 * 4) & 15)
}

/// The multiplier of a run's scale (0) or minimum (1). Those of the first four runs lie whole in a byte.
/// The others have their upper bits above those, and the rest in the last four bytes.
#[inline(always)]
fn six_bits(all: &[u8; 12], which: usize, run: usize) -> i8 {
    let own = all[which * 4 + run % 4];
    (if run < 4 { own & 63 } else { own >> 6 << 4 | all[4 + run] >> (which * 4) & 15 })
        .cast_signed()
}
