//! Feature detection on AArch64, where only the operating system can say.

use core::arch::asm;
use tilewright_spec::Features;
use tilewright_spec::aarch64::*;

/// The length of an SVE register.
#[inline]
pub fn vector_bits(features: Features) -> usize {
    if !features.contains(SVE) {
        return 0;
    }
    let bits;
    // SAFETY: the features are those of a `Cpu`, and SVE is among them.
    unsafe {
        asm!(
            ".arch_extension sve",
            "rdvl {}, #8",
            out(reg) bits,
            options(nomem, nostack, preserves_flags),
        );
    }
    bits
}

/// What the operating system reports. Without the standard library, only Linux can be asked.
pub fn detect() -> Features {
    cfg_select! {
        feature = "std" => from_std(),
        target_os = "linux" => from_hwcaps(super::linux::hwcaps()),
        _ => Features::NONE,
    }
}

#[cfg(any(feature = "std", all(test, target_os = "linux")))]
fn from_std() -> Features {
    macro_rules! detected {
        ($($feature:ident $name:tt)*) => {
            [$(($feature, std::arch::is_aarch64_feature_detected!($name))),*]
        };
    }
    those_present(detected! {
        FP_ARMV8 "fp" LSE "lse" FULLFP16 "fp16" FP16FML "fhm" DOTPROD "dotprod" I8MM "i8mm"
        BF16 "bf16" SVE "sve" SVE2 "sve2" SVE2_BITPERM "sve2-bitperm" F32MM "f32mm" F64MM "f64mm"
    })
}

/// Linux's own words, unlike the ID registers, can be read on every kernel and under every tool.
#[cfg(all(target_os = "linux", any(test, not(feature = "std"))))]
fn from_hwcaps([first, second]: [usize; 2]) -> Features {
    #[rustfmt::skip]
    let table = [
        (FP_ARMV8, first, 0), (LSE, first, 8), (FULLFP16, first, 10), (DOTPROD, first, 20),
        (SVE, first, 22), (FP16FML, first, 23),
        (SVE2, second, 1), (SVE2_BITPERM, second, 4), (F32MM, second, 10), (F64MM, second, 11),
        (I8MM, second, 13), (BF16, second, 14),
    ];
    those_present(table.map(|(feature, word, bit)| (feature, word >> bit & 1 == 1)))
}

#[cfg(any(feature = "std", target_os = "linux"))]
fn those_present<const N: usize>(features: [(Features, bool); N]) -> Features {
    let present = features.iter().filter(|(_, present)| *present);
    present.fold(Features::NONE, |all, &(feature, _)| all.with(feature))
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn the_hwcaps_agree_with_the_standard_library() {
        assert_eq!(from_hwcaps(crate::cpu::linux::hwcaps()), from_std());
        assert_eq!(from_hwcaps([0; 2]), Features::NONE);
    }

    #[test]
    fn only_sve_has_a_vector_length() {
        assert_eq!(vector_bits(detect().within(DOTPROD)), 0);
        assert_eq!(vector_bits(detect()) >= 128, detect().contains(SVE));
    }
}
