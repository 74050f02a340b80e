//! The sets of CPUs that share kernels, and the vector registers that those have.

use crate::{Arch, Features, Target};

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
    /// The tier that also needs `more` features.
    pub(crate) const fn plus(self, name: &'static str, more: &[Features]) -> Self {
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
        target.features.contains(self.features) && self.isa.arch() == target.arch
    }
}

/// A file of vector registers, with the instructions that every CPU has for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// x86's 16 registers of 128 bits.
    Sse,
    /// The same, with the instructions of AVX.
    Avx128,
    /// x86's 16 registers of 256 bits.
    Avx,
    /// x86's 32 registers of 512 bits.
    Avx512,
    /// Arm's 32 registers of 128 bits.
    Neon,
    /// Arm's 32 registers of scalable length.
    Sve,
    /// RISC-V's 32 registers of scalable length.
    Rvv,
}

impl Isa {
    /// The architecture that it belongs to.
    #[inline]
    pub const fn arch(self) -> Arch {
        match self {
            Self::Sse | Self::Avx128 | Self::Avx | Self::Avx512 => Arch::X86_64,
            Self::Neon | Self::Sve => Arch::Aarch64,
            Self::Rvv => Arch::Riscv64,
        }
    }

    /// Whether the CPU decides the length of a register. The catalog gives N0 for 128 bits.
    #[inline]
    pub const fn is_scalable(self) -> bool {
        matches!(self, Self::Sve | Self::Rvv)
    }

    /// How many times the catalog's N0 `target` has.
    #[inline]
    pub(crate) const fn scale(self, target: Target) -> usize {
        if target.vector_bits > 0 && self.is_scalable() { target.vector_bits / 128 } else { 1 }
    }

    /// A kernel's name counts a scalable N0 in vectors of 32-bit lanes.
    pub(crate) const fn columns_in_names(self, n0: usize) -> (usize, &'static str) {
        if self.is_scalable() { (n0 / 4, "v") } else { (n0, "") }
    }

    /// The bytes in one of `target`'s registers.
    #[inline]
    pub const fn vector_bytes(self, target: Target) -> usize {
        match self {
            Self::Sse | Self::Avx128 | Self::Neon => 16,
            Self::Avx => 32,
            Self::Avx512 => 64,
            Self::Sve | Self::Rvv => target.vector_bits / 8,
        }
    }
}
