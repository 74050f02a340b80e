//! The names of the generator's recipes, and of the CPU tiers that they are written for.

use crate::{Arch, Features, x86};

/// A set of CPUs that run the same kernels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tier {
    /// The last part of a kernel's name.
    pub name: &'static str,
    /// The architecture.
    pub arch: Arch,
    /// What a CPU must have.
    pub features: Features,
    /// The width of a vector register; the least width if that is scalable.
    pub vector_bits: usize,
}

impl Tier {
    /// Every x86-64 CPU.
    pub const SSE2: Self =
        Self { name: "sse2", arch: Arch::X86_64, features: Features::NONE, vector_bits: 128 };
    /// x86-64 with AVX2, FMA and F16C.
    pub const AVX2: Self =
        Self { vector_bits: 256, ..Self::SSE2.plus("avx2", &[x86::AVX2, x86::FMA, x86::F16C]) };

    const fn plus(self, name: &'static str, more: &[Features]) -> Self {
        match more {
            [] => Self { name, ..self },
            [first, rest @ ..] => {
                Self { features: self.features.with(*first), ..self }.plus(name, rest)
            }
        }
    }
}

/// One instruction family's way to do a step. The generator has a file for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Recipe {
    /// x86 `vfmadd231ps`, or a multiply and an add before AVX2.
    Fma,
    /// x86 `pmaddwd` on operands widened to 16 bits.
    Madd,
}
