//! The CPU that tiles are chosen for.

use crate::{Arch, Features, aarch64, features::items, riscv};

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

impl Target {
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
