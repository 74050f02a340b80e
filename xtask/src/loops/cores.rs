//! The cores that kernels are modelled on, and the thresholds that they must reach there.

use tilewright_spec::{Arch, Element, Isa, MatmulType, Recipe};

use super::Mmt4d;
use Order::{InOrder, OutOfOrder};

/// A core that llvm-mca has a model of.
pub struct Core {
    /// LLVM's name for it.
    pub name: &'static str,
    pub arch: Arch,
    order: Order,
    /// LLVM's names for those of its features that a tier may need.
    pub features: &'static [&'static [&'static str]],
}

enum Order {
    InOrder,
    OutOfOrder,
}

const AVX512: &[&str] =
    &["avx2", "fma", "f16c", "avx512f", "avx512cd", "avx512vl", "avx512dq", "avx512bw"];
const ARMV8_2: &[&str] = &["fullfp16", "dotprod"];
const ZVFH: &[&str] = &["v", "zvfhmin", "zvfh"];

#[rustfmt::skip]
pub const CORES: [Core; 8] = [
    core("znver4", Arch::X86_64, OutOfOrder, &[AVX512, &["avx512vnni", "avx512bf16"]]),
    // Cascade Lake is this model with VNNI.
    core("skylake-avx512", Arch::X86_64, OutOfOrder, &[AVX512, &["avx512vnni"]]),
    core("neoverse-n1", Arch::Aarch64, OutOfOrder, &[ARMV8_2]),
    core("neoverse-v2", Arch::Aarch64, OutOfOrder, &[ARMV8_2, &["fp16fml", "i8mm", "bf16", "sve", "sve2"]]),
    core("cortex-a55", Arch::Aarch64, InOrder, &[ARMV8_2]),
    core("sifive-p670", Arch::Riscv64, OutOfOrder, &[&["v"]]),
    core("sifive-x280", Arch::Riscv64, InOrder, &[ZVFH]),
    core("spacemit-x60", Arch::Riscv64, InOrder, &[ZVFH]),
];

/// The thresholds that are missed, as (kernel, core, the percentage that it must not fall below).
/// docs/kernels.md gives the reasons.
const KNOWN_MISSES: &[(&str, &str, u32)] = &[
    ("mmt4d_f32f32f32_16x16x1_avx512_block8x3", "znver4", 77),
    ("mmt4d_s8s8s32_16x16x2_avx512vnni_prepared8x3", "znver4", 88),
    ("mmt4d_s8s8s32_16x16x4_avx512vnni_prepared8x3", "znver4", 88),
    ("mmt4d_s8s8s32_16x16x2_avx512_prepared8x3", "znver4", 78),
    ("mmt4d_s8s8s32_16x16x2_avx512_prepared8x3", "skylake-avx512", 74),
];

const fn core(
    name: &'static str,
    arch: Arch,
    order: Order,
    features: &'static [&'static [&'static str]],
) -> Core {
    Core { name, arch, order, features }
}

/// The cores of one architecture.
pub fn of(arch: Arch) -> impl Iterator<Item = &'static Core> {
    CORES.iter().filter(move |core| core.arch == arch)
}

impl Core {
    pub fn runs(&self, kernel: &Mmt4d) -> bool {
        let (has, mut needs) =
            (self.features.concat(), kernel.member.tier.features.names(self.arch));
        kernel.arch() == self.arch && needs.all(|feature| has.contains(&feature))
    }

    /// What `kernel` has reached, if it is known to miss its threshold.
    pub fn known_miss(&self, kernel: &Mmt4d) -> Option<u32> {
        KNOWN_MISSES
            .iter()
            .find(|miss| (miss.0, miss.1) == (&kernel.name, self.name))
            .map(|miss| miss.2)
    }

    /// The least percentage of peak that `kernel` may model at, if it has a threshold.
    pub fn threshold(&self, kernel: &Mmt4d) -> Option<u32> {
        let member = kernel.member;
        let bf16_dot = member.ty.lhs() == Element::Bf16
            && matches!(member.recipe, Recipe::Bf16Dot | Recipe::Matrix);
        let main_type =
            bf16_dot || matches!(member.ty, MatmulType::F32F32F32 | MatmulType::S8S8S32);
        let main_isa = !matches!(member.tier.isa, Isa::Sse | Isa::Avx128 | Isa::Avx);
        (main_type && main_isa && kernel.is_widest()).then_some(match self.order {
            InOrder => 70,
            OutOfOrder => 90,
        })
    }
}
