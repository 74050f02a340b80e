//! The kernels of 64-bit RISC-V.

use super::family::{Family, family};
use super::{Bytes, Edge, Rhs, Strided, Transposers};
use crate::MatmulType::*;
use crate::Recipe::*;
use crate::{Isa, Rounding, Tier, riscv};

impl Tier {
    /// The vector extension, version 1.0.
    pub const RVV: Self = Self { name: "rvv", isa: Isa::Rvv, features: riscv::V };
    /// RVV with conversions of f16.
    pub const ZVFHMIN: Self = Self::RVV.plus("zvfhmin", &[riscv::ZVFHMIN]);
    /// RVV with arithmetic on f16.
    pub const ZVFH: Self = Self::RVV.plus("zvfh", &[riscv::ZVFH]);
    /// RVV with a multiply-add of bf16 into f32.
    pub const ZVFBFWMA: Self = Self::RVV.plus("zvfbfwma", &[riscv::ZVFBFWMA]);
}

const INTEGERS: Strided = Strided { edge: Edge::Any, ..Strided::PLAIN };
const FLOATS: Strided = Strided { sweeps: true, ..INTEGERS };
const TURNED: Strided = Strided { rhs: Rhs::Turned, ..INTEGERS };

#[rustfmt::skip]
pub const FAMILIES: &[Family] = &[
    // For an RHS that is used too few times to be packed.
    family(Tier::RVV, S8S8S32, Widening).tile(3, 16, 1).strips(TURNED),
    family(Tier::RVV, S16S16S32, Widening).tile(3, 16, 1).strips(TURNED),
    family(Tier::RVV, F32F32F32, Fma).tile(3, 16, 1).strips(TURNED),
    family(Tier::RVV, F64F64F64, Fma).tile(3, 8, 1).strips(TURNED),
    family(Tier::RVV, F32Bf16F32, Fma).tile(3, 16, 1).strips(TURNED),
    family(Tier::RVV, Bf16Bf16F32, Fma).tile(3, 16, 1).strips(TURNED.widened()),
    family(Tier::ZVFHMIN, F32F16F32, Fma).tile(3, 16, 1).strips(TURNED),
    family(Tier::ZVFHMIN, F16F16F32, Fma).tile(3, 16, 1).strips(TURNED.widened()),

    family(Tier::RVV, F32F32F32, Fma).tile(7, 16, 1),
    family(Tier::RVV, Bf16Bf16F32, Fma).tile(7, 16, 1),
    family(Tier::RVV, Bf16Bf16Bf16, Fma).tile(7, 16, 1),
    family(Tier::RVV, S8S8S32, Widening).tile(7, 16, 1),
    family(Tier::RVV, S16S16S32, Widening).tile(7, 16, 1),
    family(Tier::RVV, S8S4S32, Widening).tile(7, 16, 2),

    family(Tier::ZVFHMIN, F16F16F32, Fma).tile(6, 16, 1),
    family(Tier::ZVFHMIN, F16F16F16, Fma).tile(6, 16, 1),

    family(Tier::ZVFH, F16F16F32, Widening).tile(7, 16, 1),
    family(Tier::ZVFH, F16F16F16, Fma).tile(7, 16, 1).rounding(Rounding::EachStep),
    family(Tier::ZVFH, F16F16F16, Widening).tile(7, 16, 1),

    family(Tier::ZVFBFWMA, Bf16Bf16F32, Widening).tile(7, 16, 1),
    family(Tier::ZVFBFWMA, Bf16Bf16Bf16, Widening).tile(7, 16, 1),

    family(Tier::RVV, F32F32F32, Fma).tile(7, 16, 1).strips(FLOATS),
    family(Tier::RVV, F64F64F64, Fma).tile(7, 8, 1).strips(FLOATS),
    family(Tier::RVV, F32Bf16F32, Fma).tile(7, 16, 1).strips(FLOATS),
    family(Tier::RVV, Bf16Bf16F32, Fma).tile(7, 16, 1).strips(FLOATS.widened()),
    family(Tier::RVV, S8S8S32, Widening).tile(7, 16, 1).strips(INTEGERS),
    family(Tier::RVV, S16S16S32, Widening).tile(7, 16, 1).strips(INTEGERS),
    family(Tier::ZVFHMIN, F32F16F32, Fma).tile(6, 16, 1).strips(FLOATS),
    family(Tier::ZVFHMIN, F16F16F32, Fma).tile(6, 16, 1).strips(FLOATS.widened()),

    family(Tier::RVV, S8S8S32, Widening).tile(3, 16, 1).quantized(Bytes::Signed),
];

#[rustfmt::skip]
pub const TRANSPOSERS: Transposers = &[
    (Tier::RVV, &[2, 3, 4, 5, 6, 7, 8], &[1, 2, 4, 8]),
];
