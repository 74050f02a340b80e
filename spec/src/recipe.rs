//! The catalog's vocabulary: CPU tiers, the generator's recipes, and how they round.

use crate::{Arch, Features, Target, x86};

/// A set of CPUs that run the same kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tier {
    /// The last part of a kernel's name.
    pub name: &'static str,
    /// The vector instructions that its kernels are written in.
    pub isa: Isa,
    /// What a CPU must have.
    pub features: Features,
}

impl Tier {
    /// Every x86-64 CPU.
    pub const SSE2: Self = Self { name: "sse2", isa: Isa::Sse, features: Features::NONE };
    /// x86-64 with AVX2, FMA and F16C.
    pub const AVX2: Self =
        Self { isa: Isa::Avx, ..Self::SSE2.plus("avx2", &[x86::AVX2, x86::FMA, x86::F16C]) };

    const fn plus(self, name: &'static str, more: &[Features]) -> Self {
        match more {
            [] => Self { name, ..self },
            [first, rest @ ..] => {
                Self { features: self.features.with(*first), ..self }.plus(name, rest)
            }
        }
    }

    /// Whether `target` can run this tier's kernels.
    #[inline]
    pub fn runs_on(self, target: Target) -> bool {
        self.isa.arch() == target.arch && target.features.contains(self.features)
    }
}

/// A file of vector registers, with the instructions that every CPU has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// x86's 16 registers of 128 bits.
    Sse,
    /// x86's 16 registers of 256 bits.
    Avx,
}

impl Isa {
    /// The architecture that it belongs to.
    #[inline]
    pub const fn arch(self) -> Arch {
        match self {
            Self::Sse | Self::Avx => Arch::X86_64,
        }
    }

    /// The bytes in one of `target`'s registers.
    #[inline]
    pub const fn vector_bytes(self, _target: Target) -> usize {
        match self {
            Self::Sse => 16,
            Self::Avx => 32,
        }
    }
}

/// One instruction family's way to do a step. The generator has a file for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Recipe {
    /// x86 `vfmadd231ps`, or a multiply and an add before AVX2.
    Fma,
    /// x86 `pmaddwd`, on operands widened to 16 bits.
    WordDot,
    /// x86 `pmaddubsw`, on an RHS made unsigned.
    ByteDot,
    /// x86 `pmaddwd` in Winograd's inner product, which halves the multiplications.
    Winograd,
}

/// How a floating-point sum may be rounded. Integers are always exact.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// One chain of fused multiply-adds in f32, in K order, and one rounding to the result's
    /// type. The bits are the same on every CPU that has FMA.
    #[default]
    Reproducible,
    /// As `Reproducible`, but bf16 dot-product instructions may be used, which round their own way.
    Fast,
    /// As `Fast`, but an f16 or bf16 result is rounded after every multiply-add.
    EachStep,
}
