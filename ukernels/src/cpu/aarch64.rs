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
    .with(those_present([(SME, has_sme())]))
}

/// The standard library cannot yet say.
#[cfg(any(feature = "std", all(test, target_os = "linux")))]
fn has_sme() -> bool {
    cfg_select! {
        target_os = "linux" => from_hwcaps(super::linux::hwcaps()).contains(SME),
        target_vendor = "apple" => {
            use core::ffi::{c_char, c_int};
            unsafe extern "C" {
                fn sysctlbyname(name: *const c_char, value: *mut c_int, len: *mut usize, new: *mut u8, new_len: usize) -> c_int;
            }
            let (name, mut value, mut len) = (c"hw.optional.arm.FEAT_SME", 0, size_of::<c_int>());
            // SAFETY: the call is told the size of the value.
            unsafe { sysctlbyname(name.as_ptr(), &mut value, &mut len, core::ptr::null_mut(), 0) == 0 && value != 0 }
        }
        _ => false,
    }
}

/// Linux's own words, unlike the ID registers, can be read on every kernel and under every tool.
#[cfg(target_os = "linux")]
fn from_hwcaps([first, second]: [usize; 2]) -> Features {
    #[rustfmt::skip]
    let table = [
        (FP_ARMV8, first, 0), (LSE, first, 8), (FULLFP16, first, 10), (DOTPROD, first, 20),
        (SVE, first, 22), (FP16FML, first, 23),
        (SVE2, second, 1), (SVE2_BITPERM, second, 4), (F32MM, second, 10), (F64MM, second, 11),
        (I8MM, second, 13), (BF16, second, 14), (SME, second, 23),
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
