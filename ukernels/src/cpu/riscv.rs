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

/// Asks by raw system calls, since there may be no libc.
#[cfg(any(target_os = "linux", target_os = "android"))]
mod linux {
    use super::*;

    const OPENAT: usize = 56;
    const CLOSE: usize = 57;
    const READ: usize = 63;
    const PRCTL: usize = 167;
    const RISCV_HWPROBE: usize = 258;

    pub fn extensions() -> Features {
        match hwprobe() {
            _ if vectors_are_off() => Features::NONE,
            Some(word) => decode(word),
            // Vendors' kernels had V before they had hwprobe, and some mean the draft by it.
            None if hwcap() >> (b'V' - b'A') & 1 == 1 && vectors_are_ratified() => V,
            None => Features::NONE,
        }
    }

    fn decode(hwprobe: u64) -> Features {
        let has = |bit: u32| hwprobe >> bit & 1 == 1;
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

    /// A bit for each extension whose name is one letter, or 0 if `/proc` cannot be read.
    fn hwcap() -> usize {
        const AT_HWCAP: usize = 16;
        const O_CLOEXEC: usize = 0o2_000_000;
        let mut pairs = [[0; 2]; 32];
        // SAFETY: the path is a C string, `read` is told the buffer's size, and the file is ours.
        unsafe {
            let file = syscall(OPENAT, [0, c"/proc/self/auxv".as_ptr() as usize, O_CLOEXEC]);
            if let Ok(file) = usize::try_from(file) {
                syscall(READ, [file, pairs.as_mut_ptr() as usize, size_of_val(&pairs)]);
                syscall(CLOSE, [file, 0, 0]);
            }
        }
        pairs.iter().find(|[key, _]| *key == AT_HWCAP).map_or(0, |[_, value]| *value)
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

    /// A system call whose further arguments are zero.
    unsafe fn syscall(number: usize, [a0, a1, a2]: [usize; 3]) -> isize {
        let result;
        // SAFETY: the caller vouches for the arguments. Linux may discard the vector registers,
        // as any C function may.
        unsafe {
            asm!(
                "ecall",
                inlateout("a0") a0 => result,
                in("a1") a1,
                in("a2") a2,
                in("a3") 0,
                in("a4") 0,
                in("a7") number,
                clobber_abi("C"),
                options(nostack),
            );
        }
        result
    }

    #[cfg(test)]
    mod tests {
        use super::*;

        #[test]
        fn an_extension_counts_only_with_v() {
            assert_eq!(decode(!0), V.with(ZVFHMIN).with(ZVFH).with(ZVFBFWMA));
            assert_eq!(decode(1 << 2 | 1 << 31), V.with(ZVFHMIN));
            assert_eq!(decode(!(1 << 2)), Features::NONE);
        }

        #[test]
        fn the_hwcap_agrees_with_hwprobe() {
            let has = |letter: u8| hwcap() >> (letter - b'A') & 1 == 1;
            assert!(has(b'I'));
            assert_eq!(has(b'V') && vectors_are_ratified(), detect().contains(V));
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
