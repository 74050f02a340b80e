//! The kernels of AArch64.

use super::family::{Family, family};
use super::{Bytes, Rhs, Strided, Transposers};
use crate::MatmulType::*;
use crate::Recipe::*;
use crate::Rounding::{EachStep, Fast};
use crate::{Features, Isa, Tier, aarch64};

impl Tier {
    /// Every AArch64 CPU.
    pub const NEON: Self = Self { name: "neon", isa: Isa::Neon, features: Features::NONE };
    /// NEON with arithmetic in f16.
    pub const FULLFP16: Self = Self::NEON.plus("fullfp16", &[aarch64::FULLFP16]);
    /// NEON with `fmlal`, which sums products of f16 in f32.
    pub const FP16FML: Self = Self::NEON.plus("fp16fml", &[aarch64::FP16FML]);
    /// NEON with `sdot`.
    pub const DOTPROD: Self = Self::NEON.plus("dotprod", &[aarch64::DOTPROD]);
    /// NEON with `smmla`.
    pub const I8MM: Self = Self::NEON.plus("i8mm", &[aarch64::I8MM]);
    /// NEON with `bfmmla`.
    pub const BF16: Self = Self::NEON.plus("bf16", &[aarch64::BF16]);
    /// SVE, at any vector length.
    pub const SVE: Self = Self { name: "sve", isa: Isa::Sve, features: aarch64::SVE };
    /// SVE with `smmla`.
    pub const SVE_I8MM: Self = Self::SVE.plus("sve_i8mm", &[aarch64::I8MM]);
    /// SVE with `bfmmla`.
    pub const SVE_BF16: Self = Self::SVE.plus("sve_bf16", &[aarch64::BF16]);
    /// SME, Arm's matrix unit, at any streaming length. It needs no SVE outside its own mode.
    pub const SME: Self = Self::NEON.plus("sme", &[aarch64::SME]);
}

const FLOATS: Strided = Strided { halves: true, packs: true, sweeps: true, ..Strided::PLAIN };
const SVE_FLOATS: Strided = Strided { packs: false, ..FLOATS };
const LANES: Strided = SVE_FLOATS;
const BYTES: Strided = Strided::PLAIN;
const TURNED: Strided = Strided { rhs: Rhs::Turned, ..Strided::PLAIN };
const SPLIT: Strided = Strided { rhs: Rhs::Split, ..TURNED };

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    // For an RHS that is used too few times to be packed. CPUs with more features run them too.
    family(Tier::NEON, S8S8S32, Widening).tile(4, 16, 1).strips(LANES),
    family(Tier::NEON, S16S16S32, Widening).tile(4, 16, 1).strips(LANES),
    family(Tier::NEON, S16S8S32, Widening).tile(4, 16, 1).strips(LANES),
    family(Tier::NEON, S8S8S32, Widening).tile(4, 8, 1).strips(TURNED),
    family(Tier::NEON, S16S16S32, Widening).tile(4, 8, 1).strips(TURNED),
    family(Tier::NEON, S16S8S32, Widening).tile(4, 8, 1).strips(TURNED),
    family(Tier::DOTPROD, S8S8S32, ByteDot).tile(4, 8, 4).strips(TURNED),
    family(Tier::NEON, F32F32F32, Fma).tile(4, 8, 1).strips(TURNED),
    family(Tier::NEON, F64F64F64, Fma).tile(4, 4, 1).strips(TURNED),
    family(Tier::NEON, F32F16F32, Fma).tile(4, 8, 1).strips(TURNED),
    family(Tier::NEON, F32Bf16F32, Fma).tile(4, 8, 1).strips(TURNED),
    family(Tier::NEON, F16F16F32, Fma).tile(4, 8, 1).strips(TURNED.widened()),
    family(Tier::NEON, Bf16Bf16F32, Fma).tile(4, 8, 1).strips(TURNED.widened()),
    family(Tier::NEON, F32F32F32, Fma).tile(4, 4, 1).strips(SPLIT),
    family(Tier::NEON, F32F16F32, Fma).tile(4, 4, 1).strips(SPLIT),
    family(Tier::NEON, F32Bf16F32, Fma).tile(4, 4, 1).strips(SPLIT),
    family(Tier::NEON, F16F16F32, Fma).tile(4, 4, 1).strips(SPLIT.widened()),
    family(Tier::NEON, Bf16Bf16F32, Fma).tile(4, 4, 1).strips(SPLIT.widened()),

    family(Tier::NEON, F32F32F32, Fma).tile(8, 8, 1),
    family(Tier::NEON, F16F16F32, Fma).tile(8, 8, 1),
    family(Tier::NEON, F16F16F16, Fma).tile(8, 8, 1),
    family(Tier::NEON, Bf16Bf16F32, Fma).tile(8, 8, 1),
    family(Tier::NEON, Bf16Bf16Bf16, Fma).tile(8, 8, 1),
    family(Tier::NEON, S8S8S32, Widening).tile(8, 8, 1),
    family(Tier::NEON, S16S16S32, Widening).tile(8, 8, 1),
    family(Tier::NEON, S16S8S32, Widening).tile(8, 8, 1),
    family(Tier::NEON, S16U4S32, Widening).tile(8, 8, 2),
    family(Tier::NEON, S8S4S32, Widening).tile(4, 16, 2),

    // These must widen or shift first, so NEON's own instructions for the type are preferred.
    family(Tier::SVE, F16F16F32, Fma).tile(8, 8, 1).unqueried(),
    family(Tier::SVE, F16F16F16, Fma).tile(8, 8, 1).unqueried(),
    family(Tier::SVE, Bf16Bf16F32, Fma).tile(8, 8, 1).unqueried(),
    family(Tier::SVE, Bf16Bf16Bf16, Fma).tile(8, 8, 1).unqueried(),
    family(Tier::SVE, S8S4S32, ByteDot).tile(8, 8, 8).unqueried(),

    family(Tier::FULLFP16, F16F16F16, Fma).tile(8, 8, 1).rounding(EachStep),
    family(Tier::FP16FML, F16F16F32, Widening).tile(8, 8, 1),
    family(Tier::FP16FML, F16F16F16, Widening).tile(8, 8, 1),
    family(Tier::DOTPROD, S8S8S32, ByteDot).tile(8, 8, 4),
    family(Tier::DOTPROD, S8S4S32, ByteDot).tile(8, 8, 8),
    family(Tier::I8MM, S8S8S32, Matrix).tile(8, 8, 8),
    family(Tier::I8MM, S8S4S32, Matrix).tile(4, 8, 16),

    family(Tier::NEON, F32F32F32, Fma).tile(6, 16, 1).strips(FLOATS),
    family(Tier::NEON, F64F64F64, Fma).tile(6, 8, 1).strips(FLOATS),
    family(Tier::NEON, F32F16F32, Fma).tile(6, 16, 1).strips(FLOATS),
    family(Tier::NEON, F32Bf16F32, Fma).tile(6, 16, 1).strips(FLOATS),
    family(Tier::NEON, F16F16F32, Fma).tile(6, 16, 1).strips(FLOATS.widened()),
    family(Tier::NEON, Bf16Bf16F32, Fma).tile(6, 16, 1).strips(FLOATS.widened()),
    family(Tier::DOTPROD, S8S8S32, ByteDot).tile(6, 8, 4).block(6, 2).strips(BYTES),
    family(Tier::I8MM, S8S8S32, Matrix).tile(6, 8, 8).block(6, 2).strips(BYTES),
    family(Tier::BF16, Bf16Bf16F32, Matrix).tile(8, 8, 4).rounding(Fast),
    family(Tier::BF16, Bf16Bf16Bf16, Matrix).tile(8, 8, 4).rounding(Fast),

    family(Tier::SVE, F32F32F32, Fma).tile(8, 8, 1).unqueried(),
    family(Tier::SVE, S8S8S32, ByteDot).tile(8, 8, 4).unqueried(),
    family(Tier::SVE_I8MM, S8S8S32, Matrix).tile(8, 8, 8).unqueried(),
    family(Tier::SVE, F32F32F32, Fma).tile(6, 16, 1).strips(SVE_FLOATS),
    family(Tier::SVE, F64F64F64, Fma).tile(6, 8, 1).strips(SVE_FLOATS),
    family(Tier::SVE, F32F16F32, Fma).tile(6, 16, 1).strips(SVE_FLOATS),
    family(Tier::SVE, F32Bf16F32, Fma).tile(6, 16, 1).strips(SVE_FLOATS),
    family(Tier::SVE, F16F16F32, Fma).tile(6, 16, 1).strips(SVE_FLOATS.widened()),
    family(Tier::SVE, Bf16Bf16F32, Fma).tile(6, 16, 1).strips(SVE_FLOATS.widened()),
    family(Tier::SVE, S8S8S32, ByteDot).tile(6, 8, 4).block(6, 2).strips(BYTES),
    family(Tier::SVE_I8MM, S8S8S32, Matrix).tile(6, 8, 8).block(6, 2).strips(BYTES),
    family(Tier::SVE_BF16, Bf16Bf16F32, Matrix).tile(8, 8, 4).rounding(Fast).unqueried(),
    family(Tier::SVE_BF16, Bf16Bf16Bf16, Matrix).tile(8, 8, 4).rounding(Fast).unqueried(),

    family(Tier::DOTPROD, S8S8S32, ByteDot).tile(8, 4, 4).quantized(Bytes::Signed),
    family(Tier::SVE, S8S8S32, ByteDot).tile(8, 4, 4).quantized(Bytes::Signed),
    family(Tier::I8MM, S8S8S32, Matrix).tile(8, 4, 8).quantized(Bytes::Signed),
    family(Tier::SVE_I8MM, S8S8S32, Matrix).tile(8, 4, 8).quantized(Bytes::Signed),
];

/// M0 and N0 are those of a streaming length of 128 bits.
#[rustfmt::skip]
pub const UNITS: &[Family] = &[
    family(Tier::SME, F32F32F32, Unit).tile(4, 4, 1).block(2, 2).unit(),
    family(Tier::SME, S8S8S32, Unit).tile(4, 4, 4).block(2, 2).unit(),
    family(Tier::SME, U8S8S32, Unit).tile(4, 4, 4).block(2, 2).unit(),
    family(Tier::SME, F16F16F32, Unit).tile(4, 4, 2).block(2, 2).unit().rounding(Fast),
    family(Tier::SME, Bf16Bf16F32, Unit).tile(4, 4, 2).block(2, 2).unit().rounding(Fast),
];

#[rustfmt::skip]
pub const TRANSPOSERS: Transposers = &[
    (Tier::NEON, &[2, 4, 8, 16], &[1, 2, 4, 8]),
    (Tier::SVE, &[2, 4, 8], &[1, 2, 4, 8]),
];

#[cfg(test)]
mod tests {
    use crate::MatmulType::*;
    use crate::{Arch, Features, Target, Tile, choice};

    fn target(features: &str) -> Target {
        let features = Features::parse(Arch::Aarch64, features).unwrap();
        Target { arch: Arch::Aarch64, features, vector_bits: 256 }
    }

    #[test]
    fn the_query_answers_with_the_best_neon_tile() {
        let tiles = |features| {
            [S8S8S32, S8S4S32, Bf16Bf16F32].map(|ty| {
                let Tile { m0, n0, k0 } = choice::query(target(features), ty);
                [m0, n0, k0]
            })
        };
        assert_eq!(tiles(""), [[8, 8, 1], [4, 16, 2], [8, 8, 1]]);
        assert_eq!(tiles("dotprod"), [[8, 8, 4], [8, 8, 8], [8, 8, 1]]);
        assert_eq!(tiles("dotprod,i8mm,bf16,sve"), [[8, 8, 8], [4, 8, 16], [8, 8, 4]]);
    }

    #[test]
    fn a_tuned_tile_fills_two_sve_registers_and_rounds_reproducibly() {
        let tile = |ty| choice::tuned(target("i8mm,bf16,sve"), ty, None);
        assert_eq!(tile(S8S8S32), Tile::new(8, 16, 8));
        assert_eq!(tile(Bf16Bf16F32), Tile::new(8, 16, 1));
    }
}
