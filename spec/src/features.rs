//! Architectures and their optional features, numbered as in IREE's `cpu_data`.

use crate::catalog::ARCHES;
use core::{array, fmt};

/// An instruction set architecture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// x86-64.
    X86_64,
    /// 64-bit Arm.
    Aarch64,
    /// 64-bit RISC-V.
    Riscv64,
    /// 32-bit RISC-V, which runs the portable kernels.
    Riscv32,
    /// Anything else, which runs the portable kernels.
    Other,
}

impl Arch {
    /// The architecture that this code was compiled for.
    pub const HOST: Self = cfg_select! {
        target_arch = "x86_64" => Self::X86_64,
        target_arch = "aarch64" => Self::Aarch64,
        target_arch = "riscv64" => Self::Riscv64,
        target_arch = "riscv32" => Self::Riscv32,
        _ => Self::Other,
    };

    /// The architecture that a target triple starts with.
    #[doc(hidden)]
    pub fn of_triple(triple: &str) -> Self {
        match triple.split('-').next().unwrap_or_default() {
            "x86_64" | "amd64" => Self::X86_64,
            "aarch64" | "arm64" => Self::Aarch64,
            name if name.starts_with("riscv64") => Self::Riscv64,
            name if name.starts_with("riscv32") => Self::Riscv32,
            _ => Self::Other,
        }
    }

    /// Every feature of the architecture, under LLVM's name for it.
    #[doc(hidden)]
    pub const fn features(self) -> &'static [(&'static str, Features)] {
        match self {
            Self::X86_64 => x86::ALL,
            Self::Aarch64 => aarch64::ALL,
            Self::Riscv64 => riscv::ALL,
            Self::Riscv32 | Self::Other => &[],
        }
    }

    /// The feature that LLVM calls `name`.
    #[doc(hidden)]
    pub fn feature(self, name: &str) -> Option<Features> {
        let mut all = self.features().iter();
        all.find(|(known, _)| *known == name).map(|&(_, bit)| bit)
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::X86_64 => "x86_64",
            Self::Aarch64 => "aarch64",
            Self::Riscv64 => "riscv64",
            Self::Riscv32 => "riscv32",
            Self::Other => "other",
        })
    }
}

/// A set of optional features of one architecture, under LLVM's names for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features(u64);

/// A name in a list of features that the architecture does not have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownFeature {
    arch: Arch,
    /// The start of the name. A copy lets the error outlive the list, and there is no heap.
    name: [Option<char>; 24],
}

impl UnknownFeature {
    fn new(arch: Arch, name: &str) -> Self {
        let mut letters = name.chars();
        Self { arch, name: array::from_fn(|_| letters.next()) }
    }
}

impl fmt::Display for UnknownFeature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} has no feature named `", self.arch)?;
        self.name.iter().flatten().chain(&['`']).try_for_each(|letter| write!(f, "{letter}"))
    }
}

impl core::error::Error for UnknownFeature {}

impl Features {
    /// Only what every CPU of the architecture has.
    pub const NONE: Self = Self(0);

    /// The bits that IREE assigns. Those above are ours, and never cross its ABI.
    const IREE_BITS: u64 = (1 << 60) - 1;

    /// What the first word of IREE's `cpu_data` grants.
    #[inline]
    #[doc(hidden)]
    pub const fn from_cpu_data(word: u64) -> Self {
        Self(word & Self::IREE_BITS)
    }

    /// The first word of IREE's `cpu_data`.
    #[doc(hidden)]
    pub const fn cpu_data(self) -> u64 {
        self.0 & Self::IREE_BITS
    }

    /// Reads a comma-separated list such as `avx2,fma`; `none` is the empty one.
    ///
    /// It may also be one of LLVM's, such as `+avx2,+bmi2,-avx512f`, where `-` takes a feature away.
    /// LLVM has many features that matter to no kernel, so a name with a sign is refused only if it
    /// is another architecture's.
    pub fn parse(arch: Arch, list: &str) -> Result<Self, UnknownFeature> {
        let is_foreign = |name| ARCHES.iter().any(|other| other.feature(name).is_some());
        let is_unknown = |&(sign, name): &(Option<char>, _)| {
            arch.feature(name).is_none() && (sign.is_none() || is_foreign(name))
        };
        match items(list).find(is_unknown) {
            Some((_, name)) => Err(UnknownFeature::new(arch, name)),
            None => Ok(Self::known_in(arch, list)),
        }
    }

    /// Those of a list that `arch` has.
    pub(crate) fn known_in(arch: Arch, list: &str) -> Self {
        items(list).fold(Self::NONE, |all, (sign, name)| match (arch.feature(name), sign) {
            (Some(feature), Some('-')) => Self(all.0 & !feature.0),
            (feature, _) => all.with(feature.unwrap_or(Self::NONE)),
        })
    }

    /// The features in either set.
    #[inline]
    #[doc(hidden)]
    pub const fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// The features in both sets.
    #[inline]
    #[doc(hidden)]
    pub const fn within(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    /// Whether every feature of `other` is here.
    #[inline]
    pub const fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    /// The names of the features in the set, which must be one of `arch`.
    pub fn names(self, arch: Arch) -> impl Iterator<Item = &'static str> {
        let all = arch.features().iter();
        all.filter(move |(_, bit)| self.contains(*bit)).map(|&(name, _)| name)
    }
}

/// Each name of a list of features, after its sign if it has one.
pub(crate) fn items(list: &str) -> impl Iterator<Item = (Option<char>, &str)> {
    list.split(',').map(str::trim).filter_map(|item| {
        let (sign, name) = (item.chars().next()?, item.trim_start_matches(['+', '-']));
        (!matches!(name, "" | "none")).then_some(((name != item).then_some(sign), name))
    })
}

macro_rules! features {
    ($($constant:ident $name:literal $bit:literal,)*) => {
        use super::Features;
        $(
            #[doc = concat!("`", $name, "`.")]
            pub const $constant: Features = Features(1 << $bit);
        )*
        pub(super) const ALL: &[(&str, Features)] = &[$(($name, $constant)),*];
    };
}

/// The features of x86-64. `amx-state` is ours: it says that the system has granted AMX's registers.
pub mod x86 {
    features! {
        SSE3 "sse3" 0, SSSE3 "ssse3" 1, SSE4_1 "sse4.1" 2, SSE4_2 "sse4.2" 3, SSE4A "sse4a" 4,
        AVX "avx" 10, FMA "fma" 11, FMA4 "fma4" 12, XOP "xop" 13, F16C "f16c" 14, AVX2 "avx2" 15,
        AVX512F "avx512f" 20, AVX512CD "avx512cd" 21, AVX512VL "avx512vl" 22,
        AVX512DQ "avx512dq" 23, AVX512BW "avx512bw" 24, AVX512IFMA "avx512ifma" 25,
        AVX512VBMI "avx512vbmi" 26, AVX512VPOPCNTDQ "avx512vpopcntdq" 27,
        AVX512VNNI "avx512vnni" 28, AVX512VBMI2 "avx512vbmi2" 29, AVX512BITALG "avx512bitalg" 30,
        AVX512BF16 "avx512bf16" 31, AVX512FP16 "avx512fp16" 32,
        AMX_TILE "amx-tile" 50, AMX_INT8 "amx-int8" 51, AMX_BF16 "amx-bf16" 52,
        AVXVNNI "avxvnni" 60, AMX_STATE "amx-state" 61,
    }
}

/// The features of AArch64. NEON is part of the baseline.
pub mod aarch64 {
    features! {
        FP_ARMV8 "fp-armv8" 0, LSE "lse" 1, LSE128 "lse128" 2,
        FULLFP16 "fullfp16" 10, FP16FML "fp16fml" 11, DOTPROD "dotprod" 12, I8MM "i8mm" 13,
        BF16 "bf16" 14,
        SVE "sve" 20, SVE2 "sve2" 21, SVE2P1 "sve2p1" 22, SVE2_BITPERM "sve2-bitperm" 23,
        F32MM "f32mm" 24, F64MM "f64mm" 25,
        SME "sme" 30, SME2 "sme2" 31, SME2P1 "sme2p1" 32, SME_F16F16 "sme-f16f16" 33,
        SME_F64F64 "sme-f64f64" 34, SME_I16I64 "sme-i16i64" 35,
    }
}

/// The features of 64-bit RISC-V.
pub mod riscv {
    features! {
        V "v" 0, ZVFHMIN "zvfhmin" 1, ZVFH "zvfh" 2, ZVFBFWMA "zvfbfwma" 3, XSMTVDOT "xsmtvdot" 4,
        ZVL256B "zvl256b" 5, ZVL1024B "zvl1024b" 6, ZVL4096B "zvl4096b" 7,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::string::ToString;

    #[test]
    fn lists_read_with_or_without_plus_signs() {
        let both = x86::AVX2.with(x86::FMA);
        assert_eq!(Features::parse(Arch::X86_64, "+avx2, fma"), Ok(both));
        assert_eq!(Features::parse(Arch::X86_64, "none"), Ok(Features::NONE));
    }

    #[test]
    fn a_list_of_llvms_may_take_features_away_and_name_ones_that_we_lack() {
        let list = "+avx2,+bmi2,+avx512f,-avx512f,-sahf";
        assert_eq!(Features::parse(Arch::X86_64, list), Ok(x86::AVX2));
        assert_eq!(Features::parse(Arch::Aarch64, "+neon,+dotprod"), Ok(aarch64::DOTPROD));
        assert!(Features::parse(Arch::Aarch64, "+avx2").is_err());
        assert!(Features::parse(Arch::X86_64, "avx3").is_err());
    }

    #[test]
    fn an_unknown_feature_is_named() {
        let error = Features::parse(Arch::Aarch64, "sve,avx2").unwrap_err();
        assert_eq!(error.to_string(), "aarch64 has no feature named `avx2`");
    }

    #[test]
    fn our_own_features_stay_out_of_cpu_data() {
        assert_eq!(x86::AVX2.with(x86::AVXVNNI).cpu_data(), 1 << 15);
        assert!(!Features::from_cpu_data(u64::MAX).contains(x86::AVXVNNI));
    }
}
