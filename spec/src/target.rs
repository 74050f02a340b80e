//! The CPU that tiles are chosen for.

use crate::{Arch, Features, UnknownFeature, aarch64, features::items, riscv};
use core::fmt;

/// A CPU to compile for, which need not be the one that is running.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The architecture.
    #[doc(hidden)]
    pub arch: Arch,
    /// What it has beyond the baseline.
    #[doc(hidden)]
    pub features: Features,
    /// The length of an SVE or RVV register, and 0 without one.
    #[doc(hidden)]
    pub vector_bits: usize,
}

/// Why some words describe no [`Target`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InvalidTarget {
    /// The triple starts with no architecture that has tiles.
    Triple,
    /// The architecture lacks a feature.
    Feature(UnknownFeature),
    /// Its vectors cannot have this length.
    VectorBits(usize),
}

impl fmt::Display for InvalidTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Triple => f.write_str(
                "expected a triple that starts with x86_64, aarch64, riscv64 or riscv32",
            ),
            Self::Feature(unknown) => unknown.fmt(f),
            Self::VectorBits(bits) => write!(
                f,
                "cannot have vectors of {bits} bits: that takes SVE or RVV, and a power of two from 128 up to 2048 or 65536"
            ),
        }
    }
}

impl core::error::Error for InvalidTarget {}

impl Target {
    /// The CPU of LLVM's triple and list of features, such as `aarch64-linux-gnu` and `+dotprod,+i8mm`.
    /// The list is read as by [`Features::parse`], and no feature implies another.
    pub fn parse(triple: &str, features: &str) -> Result<Self, InvalidTarget> {
        let arch = Some(Arch::of_triple(triple)).filter(|&arch| arch != Arch::Other);
        let arch = arch.ok_or(InvalidTarget::Triple)?;
        Features::parse(arch, features).map_err(InvalidTarget::Feature)?;
        Ok(Self::of_llvm(arch, features))
    }

    /// The same CPU, with SVE or RVV registers of this length.
    pub fn with_vector_bits(self, bits: usize) -> Result<Self, InvalidTarget> {
        let longest = if self.arch == Arch::Aarch64 { 2048 } else { 1 << 16 };
        let is_valid =
            self.vector_bits > 0 && bits.is_power_of_two() && (128..=longest).contains(&bits);
        is_valid
            .then_some(Self { vector_bits: bits, ..self })
            .ok_or(InvalidTarget::VectorBits(bits))
    }

    /// A CPU with these features, and the shortest vectors that they allow.
    pub fn new(arch: Arch, features: Features) -> Self {
        let lengths: &[_] = match arch {
            Arch::Aarch64 => &[(aarch64::SVE, 128), (aarch64::SVE2, 128)],
            Arch::Riscv64 if features.contains(riscv::V) => &[
                (riscv::V, 128),
                (riscv::ZVL256B, 256),
                (riscv::ZVL1024B, 1024),
                (riscv::ZVL4096B, 4096),
            ],
            _ => &[],
        };
        let longest = lengths.iter().rfind(|(feature, _)| features.contains(*feature));
        Self { arch, features, vector_bits: longest.map_or(0, |&(_, bits)| bits) }
    }

    /// The CPU of one of LLVM's lists of features. Those that matter to no kernel are passed over.
    #[doc(hidden)]
    pub fn of_llvm(arch: Arch, list: &str) -> Self {
        let target = Self::new(arch, Features::known_in(arch, list));
        // RISC-V has a name for each length of vectors, and IREE a bit for only three of them.
        let length = |(sign, name): (_, &str)| {
            let bits: usize = name.strip_prefix("zvl")?.strip_suffix('b')?.parse().ok()?;
            (sign != Some('-') && bits.is_power_of_two() && bits <= 1 << 16).then_some(bits)
        };
        let lengths = items(list).filter_map(length).filter(|_| target.vector_bits > 0);
        Self { vector_bits: lengths.fold(target.vector_bits, usize::max), ..target }
    }
}
