//! The kernels of x86-64.

use super::Transposers;
use super::row::{Row, family};
use crate::MatmulType::*;
use crate::Recipe::*;
use crate::{Features, Isa, Tier, x86};

impl Tier {
    /// Every x86-64 CPU.
    pub const SSE2: Self = Self { name: "sse2", isa: Isa::Sse, features: Features::NONE };
    /// AVX2, with FMA and F16C.
    pub const AVX2: Self =
        Self { isa: Isa::Avx, ..Self::SSE2 }.plus("avx2", &[x86::AVX2, x86::FMA, x86::F16C]);
}

#[rustfmt::skip]
pub const FAMILIES: &[Row] = &[
    family(Tier::SSE2, F32F32F32, Fma).tile(8, 4, 1).block(4, 2),
    family(Tier::SSE2, S8S8S32, WordDot).tile(8, 4, 2).block(4, 2),
    family(Tier::SSE2, S16S16S32, WordDot).tile(8, 4, 2).block(4, 2),

    family(Tier::AVX2, F32F32F32, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, F16F16F32, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, F16F16F16, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, Bf16Bf16F32, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, Bf16Bf16Bf16, Fma).tile(8, 8, 1).block(4, 3),
    family(Tier::AVX2, S8S8S32, WordDot).tile(8, 8, 2).block(4, 2).prepared(Winograd, 4, 2),
    family(Tier::AVX2, S16S16S32, WordDot).tile(8, 8, 2).block(4, 2),
    family(Tier::AVX2, S16S8S32, WordDot).tile(8, 8, 2).block(4, 2),
    family(Tier::AVX2, S16U4S32, WordDot).tile(8, 8, 8).prepared(WordDot, 8, 1),
    family(Tier::AVX2, S8S4S32, ByteDot).tile(8, 8, 8).prepared(ByteDot, 8, 1),
];

#[rustfmt::skip]
pub const TRANSPOSERS: Transposers = &[
    (Tier::SSE2, &[2, 4, 8], &[1, 2, 4, 8]),
    (Tier::AVX2, &[2, 4, 8], &[1, 2, 4, 8]),
    (Tier::AVX2, &[8], &[16, 32]),
];
