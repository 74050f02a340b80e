//! The kernels of x86-64.

use super::family::{Family, family};
use super::{Bytes, Edge, Lhs, Rhs, Strided, Transposers};
use crate::MatmulType::*;
use crate::Recipe::*;
use crate::{Features, Isa, Rounding, Tier, x86};

impl Tier {
    /// Every x86-64 CPU.
    pub const SSE2: Self = Self { name: "sse2", isa: Isa::Sse, features: Features::NONE };
    /// AVX2, with FMA and F16C.
    pub const AVX2: Self =
        Self { isa: Isa::Avx, ..Self::SSE2 }.plus("avx2", &[x86::AVX2, x86::FMA, x86::F16C]);
    /// The same CPUs, in vectors as short as SSE2's.
    pub const AVX2_SHORT: Self = Self { isa: Isa::Avx128, ..Self::AVX2 };
    /// AVX2 with the 256-bit form of VNNI, which IREE has no bit for.
    pub const AVXVNNI: Self = Self::AVX2.plus("avxvnni", &[x86::AVXVNNI]);
    /// AVX-512 F, CD, VL, DQ and BW.
    pub const AVX512: Self = Self { isa: Isa::Avx512, ..Self::AVX2 }.plus(
        "avx512",
        &[x86::AVX512F, x86::AVX512CD, x86::AVX512VL, x86::AVX512DQ, x86::AVX512BW],
    );
    /// AVX-512 with dot products of integers.
    pub const AVX512VNNI: Self = Self::AVX512.plus("avx512vnni", &[x86::AVX512VNNI]);
    /// AVX-512 with dot products of bf16.
    pub const AVX512BF16: Self = Self::AVX512.plus("avx512bf16", &[x86::AVX512BF16]);
    /// AMX, the matrix unit of Intel's servers.
    pub const AMX: Self = Self::AVX512.plus("amx", &[x86::AMX_TILE, x86::AMX_INT8, x86::AMX_BF16]);

    /// Whether one instruction adds a dot product of integers to a sum.
    pub const fn has_vnni(self) -> bool {
        self.features.contains(x86::AVXVNNI) || self.features.contains(x86::AVX512VNNI)
    }
}

const FLOATS: Strided =
    Strided { edge: Edge::Masked, halves: true, packs: true, sweeps: true, ..Strided::PLAIN };
const WORDS: Strided = Strided { edge: Edge::Clipped, ..Strided::PLAIN };
const BYTES: Strided = Strided { lhs: Lhs::Summed, ..WORDS };
const LANES: Strided = Strided { halves: true, sweeps: true, ..WORDS };
const TURNED: Strided = Strided { rhs: Rhs::Turned, edge: Edge::Any, ..Strided::PLAIN };
const SPLIT: Strided = Strided { rhs: Rhs::Split, ..TURNED };

/// AVX2 cannot mask a load of 16-bit elements.
const fn clipped(strided: Strided) -> Strided {
    Strided { edge: Edge::Clipped, ..strided }
}

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    family(Tier::SSE2, F32F32F32, Fma).tile(8, 4, 1).block(4, 2),
    family(Tier::SSE2, S8S8S32, WordDot).tile(8, 4, 2).block(4, 2),
    family(Tier::SSE2, S16S16S32, WordDot).tile(8, 4, 2).block(4, 2),
    family(Tier::SSE2, F32F32F32, Fma).tile(4, 8, 1).strips(Strided { edge: Edge::Padded, ..FLOATS }),
    family(Tier::SSE2, F64F64F64, Fma).tile(4, 4, 1).strips(Strided { edge: Edge::Padded, ..FLOATS }),

    // For a caller that chose its tile for any x86-64, and passes the features that it finds.
    family(Tier::AVX2_SHORT, F32F32F32, Fma).tile(8, 4, 1).block(4, 3),

    // For an RHS that is used too few times to be packed. CPUs with more features run them too.
    family(Tier::AVX2, S8S8S32, Widening).tile(4, 16, 1).strips(LANES.widened()),
    family(Tier::AVX2, S8S4S32, Widening).tile(4, 16, 1).strips(LANES.widened()),
    family(Tier::AVX2, S16S16S32, Widening).tile(4, 16, 1).strips(LANES),
    family(Tier::AVX2, S16S8S32, Widening).tile(4, 16, 1).strips(LANES),
    family(Tier::AVX2, S16U4S32, Widening).tile(4, 16, 1).strips(LANES),
    family(Tier::AVX2, S8S8S32, WordDot).tile(4, 8, 2).strips(TURNED.widened()),
    family(Tier::AVX2, S8S4S32, WordDot).tile(4, 8, 2).strips(TURNED.widened()),
    family(Tier::AVX2, S16S16S32, WordDot).tile(4, 8, 2).strips(TURNED),
    family(Tier::AVX2, S16S8S32, WordDot).tile(4, 8, 2).strips(TURNED),
    family(Tier::AVX2, S16U4S32, WordDot).tile(4, 8, 2).strips(TURNED),
    family(Tier::AVX2, F32F32F32, Fma).tile(6, 8, 1).strips(TURNED),
    family(Tier::AVX2, F32F16F32, Fma).tile(6, 8, 1).strips(TURNED),
    family(Tier::AVX2, F32Bf16F32, Fma).tile(6, 8, 1).strips(TURNED),
    family(Tier::AVX2, F16F16F32, Fma).tile(6, 8, 1).strips(TURNED.widened()),
    family(Tier::AVX2, Bf16Bf16F32, Fma).tile(6, 8, 1).strips(TURNED.widened()),
    family(Tier::AVX2, F64F64F64, Fma).tile(6, 4, 1).strips(TURNED),
    family(Tier::AVX2, F64F64F64, Fma).tile(3, 4, 1).strips(SPLIT),
    family(Tier::AVX2_SHORT, F32F32F32, Fma).tile(3, 4, 1).strips(SPLIT),
    family(Tier::AVX2_SHORT, F32F16F32, Fma).tile(3, 4, 1).strips(SPLIT),
    family(Tier::AVX2_SHORT, F32Bf16F32, Fma).tile(3, 4, 1).strips(SPLIT),
    family(Tier::AVX2_SHORT, F16F16F32, Fma).tile(3, 4, 1).strips(SPLIT.widened()),
    family(Tier::AVX2_SHORT, Bf16Bf16F32, Fma).tile(3, 4, 1).strips(SPLIT.widened()),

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
    family(Tier::AVX2, F32F32F32, Fma).tile(6, 16, 1).strips(FLOATS),
    family(Tier::AVX2, F64F64F64, Fma).tile(6, 8, 1).strips(FLOATS),
    family(Tier::AVX2, F32F16F32, Fma).tile(6, 16, 1).strips(clipped(FLOATS)),
    family(Tier::AVX2, F32Bf16F32, Fma).tile(6, 16, 1).strips(clipped(FLOATS)),
    family(Tier::AVX2, F16F16F32, Fma).tile(6, 16, 1).strips(clipped(FLOATS).widened()),
    family(Tier::AVX2, Bf16Bf16F32, Fma).tile(6, 16, 1).strips(clipped(FLOATS).widened()),
    family(Tier::AVX2, S8S8S32, WordDot).tile(6, 8, 2).block(6, 2).strips(WORDS.widened()),
    family(Tier::AVX2, S16S8S32, WordDot).tile(6, 8, 2).block(6, 2).strips(WORDS),
    family(Tier::AVX2, S16S16S32, WordDot).tile(6, 8, 2).block(6, 2).strips(WORDS),
    family(Tier::AVX2, U8S8S32, WordDot).tile(4, 8, 4).block(4, 2).strips(Strided { lhs: Lhs::Dealt, ..WORDS }),
    family(Tier::AVX2, U8S8S32, ByteDot).tile(4, 8, 4).block(4, 2).strips(Strided { saturates: true, ..WORDS }),
    family(Tier::AVX2, S8S8S32, ByteDot).tile(6, 8, 4).quantized(Bytes::Small),

    family(Tier::AVXVNNI, S8S8S32, ByteDot).tile(8, 8, 4).block(4, 2).prepared(ByteDot, 4, 3).unqueried(),
    family(Tier::AVXVNNI, S16S16S32, WordDot).tile(8, 8, 2).block(4, 3).unqueried(),
    family(Tier::AVXVNNI, S8S4S32, ByteDot).tile(8, 8, 8).unqueried(),
    family(Tier::AVXVNNI, S8S8S32, ByteDot).tile(6, 8, 4).block(6, 2).strips(BYTES),
    family(Tier::AVXVNNI, S8S8S32, ByteDot).tile(6, 8, 4).quantized(Bytes::Unsigned),

    family(Tier::AVX512, F32F32F32, Fma).tile(16, 16, 1).block(8, 3),
    family(Tier::AVX512, F16F16F32, Fma).tile(16, 16, 1).block(8, 3),
    family(Tier::AVX512, F16F16F16, Fma).tile(16, 16, 1).block(8, 3),
    family(Tier::AVX512, Bf16Bf16F32, Fma).tile(16, 16, 1).block(8, 3),
    family(Tier::AVX512, Bf16Bf16Bf16, Fma).tile(16, 16, 1).block(8, 3),
    family(Tier::AVX512, S8S8S32, WordDot).tile(16, 16, 2).block(8, 3).prepared(WordDot, 8, 3),
    family(Tier::AVX512, S16S16S32, WordDot).tile(16, 16, 2).block(8, 3),
    family(Tier::AVX512, S16S8S32, WordDot).tile(16, 16, 2).block(8, 3),
    family(Tier::AVX512, S8S4S32, ByteDot).tile(16, 16, 8).block(8, 2),
    // For a result of few columns, such as a convolution's block of 16 channels.
    family(Tier::AVX512, F32F32F32, Fma).tile(8, 16, 1).block(8, 2).strips(Strided { edge: Edge::Masked, ..Strided::PLAIN }),
    family(Tier::AVX512, F32F32F32, Fma).tile(6, 32, 1).block(6, 2).strips(FLOATS),
    family(Tier::AVX512, F64F64F64, Fma).tile(6, 16, 1).block(6, 2).strips(FLOATS),
    family(Tier::AVX512, F32F16F32, Fma).tile(6, 32, 1).block(6, 2).strips(FLOATS),
    family(Tier::AVX512, F32Bf16F32, Fma).tile(6, 32, 1).block(6, 2).strips(FLOATS),
    family(Tier::AVX512, F16F16F32, Fma).tile(6, 32, 1).block(6, 2).strips(FLOATS.widened()),
    family(Tier::AVX512, Bf16Bf16F32, Fma).tile(6, 32, 1).block(6, 2).strips(FLOATS.widened()),

    family(Tier::AVX512VNNI, S8S8S32, WordDot).tile(16, 16, 2).block(8, 3).prepared(ByteDot, 8, 3),
    family(Tier::AVX512VNNI, S8S8S32, ByteDot).tile(16, 16, 4).block(8, 3).prepared(ByteDot, 8, 3).unqueried(),
    family(Tier::AVX512VNNI, S16S16S32, WordDot).tile(16, 16, 2).block(8, 3),
    family(Tier::AVX512VNNI, S16U4S32, WordDot).tile(1, 32, 8).block(1, 4),
    family(Tier::AVX512VNNI, S16U4S32, WordDot).tile(16, 16, 8).unqueried(),
    family(Tier::AVX512VNNI, S8S4S32, ByteDot).tile(16, 16, 8).block(8, 2),
    family(Tier::AVX512VNNI, S8S8S32, ByteDot).tile(6, 32, 4).block(6, 2).strips(Strided { halves: true, ..BYTES }),
    family(Tier::AVX512VNNI, S16S8S32, WordDot).tile(6, 32, 2).block(6, 2).strips(Strided { halves: true, ..WORDS }),
    family(Tier::AVX512VNNI, S8S8S32, ByteDot).tile(6, 16, 4).block(6, 2).quantized(Bytes::Unsigned),

    family(Tier::AVX512BF16, Bf16Bf16F32, Bf16Dot).tile(16, 16, 2).block(8, 3).rounding(Rounding::Fast),
    family(Tier::AVX512BF16, Bf16Bf16Bf16, Bf16Dot).tile(16, 16, 2).block(8, 3).rounding(Rounding::Fast),
];

/// A panel of bytes is that of VNNI's strips, so the same packed weights serve both.
#[rustfmt::skip]
pub const UNITS: &[Family] = &[
    family(Tier::AMX, S8S8S32, Unit).tile(16, 32, 64).block(2, 1).unit(),
    family(Tier::AMX, U8S8S32, Unit).tile(16, 32, 64).block(2, 1).unit(),
    family(Tier::AMX, Bf16Bf16F32, Unit).tile(16, 32, 32).block(2, 1).unit().rounding(Rounding::Fast),
];

#[rustfmt::skip]
pub const TRANSPOSERS: Transposers = &[
    (Tier::SSE2, &[2, 4, 8], &[1, 2, 4, 8]),
    (Tier::AVX2, &[2, 4, 8], &[1, 2, 4, 8]),
    (Tier::AVX2, &[8], &[16, 32]),
    (Tier::AVX2, &[16], &[4]),
    (Tier::AVX512, &[4, 8, 16], &[1, 2, 4, 8]),
    (Tier::AVX512, &[32], &[4]),
];
