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
        target_os = "linux" => from_id_registers(),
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

/// Linux traps a read of an ID register, and answers with what it has enabled on every core.
#[cfg(all(target_os = "linux", any(test, not(feature = "std"))))]
fn from_id_registers() -> Features {
    let (pfr0, isar0, isar1, zfr0): (u64, u64, u64, u64);
    // SAFETY: Linux has answered these reads since 4.11, with zero for a register that it lacks.
    unsafe {
        asm!(
            "mrs {}, ID_AA64PFR0_EL1",
            "mrs {}, ID_AA64ISAR0_EL1",
            "mrs {}, ID_AA64ISAR1_EL1",
            // ID_AA64ZFR0_EL1, whose name the assembler knows only with SVE.
            "mrs {}, S3_0_C0_C4_4",
            out(reg) pfr0, out(reg) isar0, out(reg) isar1, out(reg) zfr0,
            options(nomem, nostack, preserves_flags),
        );
    }
    let zfr0 = if pfr0 >> 32 & 0xF == 0 { 0 } else { zfr0 };
    // Each field has four bits, and grows with what it grants. Where it is signed, −1 is nothing.
    #[rustfmt::skip]
    let table = [
        (FP_ARMV8, pfr0, 16, 0), (FULLFP16, pfr0, 20, 1), (SVE, pfr0, 32, 1),
        (LSE, isar0, 20, 2), (DOTPROD, isar0, 44, 1), (FP16FML, isar0, 48, 1),
        (BF16, isar1, 44, 1), (I8MM, isar1, 52, 1),
        (SVE2, zfr0, 0, 1), (SVE2_BITPERM, zfr0, 16, 1), (F32MM, zfr0, 52, 1), (F64MM, zfr0, 56, 1),
    ];
    those_present(table.map(|(feature, register, bit, least)| {
        (feature, (least..8).contains(&(register >> bit & 0xF)))
    }))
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
    fn the_id_registers_agree_with_the_standard_library() {
        assert_eq!(from_id_registers(), from_std());
    }

    #[test]
    fn only_sve_has_a_vector_length() {
        assert_eq!(vector_bits(detect().within(DOTPROD)), 0);
        assert_eq!(vector_bits(detect()) >= 128, detect().contains(SVE));
    }
}
