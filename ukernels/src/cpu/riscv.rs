//! Feature detection on RISC-V, where only the operating system can say what the CPU has.

use core::arch::asm;
use tilewright_spec::Features;
use tilewright_spec::riscv::*;

/// What Linux has enabled. Anywhere else, nothing.
pub fn detect() -> Features {
    let features = cfg_select! {
        any(target_os = "linux", target_os = "android") => linux::extensions(),
        _ => Features::NONE,
    };
    let bits = vector_bits(features);
    [(ZVL256B, 256), (ZVL1024B, 1024), (ZVL4096B, 4096)]
        .into_iter()
        .filter(|&(_, least)| bits >= least)
        .fold(features, |all, (length, _)| all.with(length))
}

/// VLEN, if `features` grant V.
#[inline]
pub fn vector_bits(features: Features) -> usize {
    if !features.contains(V) {
        return 0;
    }
    let bytes: usize;
    // SAFETY: the features are those of a `Cpu`, so V is there. The block is not `pure`, which
    // would let the compiler move it above the check.
    unsafe { asm!("csrr {}, vlenb", out(reg) bytes, options(nomem, nostack, preserves_flags)) };
    8 * bytes
}

#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux {
    use super::*;
    use crate::cpu::linux::{PRCTL, hwcaps, syscall};

    const RISCV_HWPROBE: usize = 258;

    pub fn extensions() -> Features {
        match hwprobe() {
            _ if vectors_are_off() => Features::NONE,
            Some(word) => decode(word),
            // Vendors' kernels had V before they had hwprobe, and some mean the draft by it.
            None if has_letter(b'V') && vectors_are_ratified() => V,
            None => Features::NONE,
        }
    }

    fn decode(hwprobe: u64) -> Features {
        // Older kernels spread bit 31 over all those above it. No CPU has all of these: some are
        // extensions of 32-bit RISC-V alone.
        let is_spread = hwprobe as i64 >> 31 == -1;
        let has = |bit: u32| hwprobe >> bit & 1 == 1 && !(is_spread && bit > 31);
        // The smaller vector extensions of embedded CPUs can have the others without V.
        [(V, 2), (ZVFH.with(ZVFHMIN), 30), (ZVFHMIN, 31), (ZVFBFWMA, 54)]
            .into_iter()
            .filter(|&(_, bit)| has(2) && has(bit))
            .fold(Features::NONE, |all, (feature, _)| all.with(feature))
    }

    /// The extensions that every core has.
    fn hwprobe() -> Option<u64> {
        const KEY_IMA_EXT_0: u64 = 4;
        let mut pair = [KEY_IMA_EXT_0, 0];
        // SAFETY: the call writes the one pair that it is given.
        let status = unsafe { syscall(RISCV_HWPROBE, [pair.as_mut_ptr() as usize, 1, 0]) };
        (status == 0).then_some(pair[1])
    }

    /// Whether this process is denied the vector registers, which hwprobe does not tell.
    fn vectors_are_off() -> bool {
        const V_GET_CONTROL: usize = 70;
        const OFF: isize = 1;
        // SAFETY: the call only returns a number.
        let control = unsafe { syscall(PRCTL, [V_GET_CONTROL, 0, 0]) };
        control >= 0 && control & 3 == OFF
    }

    /// Whether the CPU has an extension whose name is one letter.
    fn has_letter(letter: u8) -> bool {
        hwcaps()[0] >> (letter - b'A') & 1 == 1
    }

    /// Whether a CPU with vectors has version 1.0. To 0.7, `ta` and `ma` are an illegal type.
    fn vectors_are_ratified() -> bool {
        let lanes: usize;
        // SAFETY: the hwcap has V, and both versions encode this instruction alike.
        unsafe {
            asm!(
                ".option push",
                ".option arch, +v",
                "vsetvli {}, zero, e8, m1, ta, ma",
                ".option pop",
                out(reg) lanes,
                options(nomem, nostack),
            );
        }
        lanes != 0
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn an_extension_counts_only_with_v() {
            assert_eq!(decode(1 << 2 | 1 << 30 | 1 << 31 | 1 << 54), V.with(ZVFHMIN).with(ZVFH).with(ZVFBFWMA));
            assert_eq!(decode(1 << 2 | 1 << 31), V.with(ZVFHMIN));
            assert_eq!(decode(!(1 << 2)), Features::NONE);
        }

        #[test]
        fn a_bit_that_was_extended_as_a_sign_is_not_believed() {
            assert_eq!(decode(1 << 2 | i32::MIN as u64), V.with(ZVFHMIN));
        }

        #[test]
        fn the_hwcap_agrees_with_hwprobe() {
            assert!(has_letter(b'I'));
            assert_eq!(has_letter(b'V') && vectors_are_ratified(), detect().contains(V));
        }

        #[test]
        fn the_length_features_follow_vlen() {
            let (features, bits) = (detect(), vector_bits(detect()));
            assert_eq!(features.contains(V), bits >= 128);
            assert_eq!(features.contains(ZVL256B), bits >= 256);
            assert_eq!(features.contains(ZVL1024B), bits >= 1024);
        }
    }
}
