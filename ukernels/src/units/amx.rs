//! AMX's registers: getting them from the system, setting them up, and giving them back.

use crate::Cpu;
use core::arch::asm;
use tilewright_spec::x86::AMX_STATE;

/// How many times the catalog's tile the CPU has, if this process may use the unit.
pub fn scale(cpu: Cpu) -> Option<usize> {
    let is_given = cpu.features().contains(AMX_STATE);
    #[cfg(all(feature = "std", target_os = "linux"))]
    let is_given = is_given || *linux::IS_GRANTED;
    is_given.then_some(1)
}

/// Gives all eight registers 16 rows of 64 bytes.
pub unsafe fn enter() {
    static SHAPES: [u8; 64] = {
        let (mut shapes, mut tile) = ([0; 64], 0);
        // The first byte chooses the palette.
        shapes[0] = 1;
        while tile < 8 {
            (shapes[16 + 2 * tile], shapes[48 + tile]) = (64, 16);
            tile += 1;
        }
        shapes
    };
    // SAFETY: the caller vouches for the unit.
    unsafe { asm!("ldtilecfg [{}]", in(reg) &SHAPES, options(nostack, preserves_flags)) }
}

/// Released registers need not be saved when the thread is switched.
pub unsafe fn leave() {
    // SAFETY: the caller vouches for the unit.
    unsafe { asm!("tilerelease", options(nostack, preserves_flags)) }
}

#[cfg(all(feature = "std", target_os = "linux"))]
mod linux {
    use super::*;
    use core::ffi::c_long;
    use std::sync::LazyLock;

    unsafe extern "C" {
        fn syscall(number: c_long, ...) -> c_long;
    }

    /// Only a CPU that has the unit may look at it.
    pub static IS_GRANTED: LazyLock<bool> = LazyLock::new(|| {
        const ARCH_PRCTL: c_long = 158;
        const REQUEST_PERMISSION: c_long = 0x1023;
        const TILE_DATA: c_long = 18;
        // SAFETY: the call touches no memory, and the unit is tried only once it is granted.
        unsafe { syscall(ARCH_PRCTL, REQUEST_PERMISSION, TILE_DATA) == 0 && reads_signs() }
    });

    /// Whether it multiplies signed bytes rightly, which not every emulator does.
    unsafe fn reads_signs() -> bool {
        let (bytes, mut sums) = ([-1i8; 64], [0i32; 16]);
        // SAFETY: with a pitch of 0, each row is the same 64 bytes.
        unsafe {
            enter();
            asm!(
                "tilezero tmm0",
                "tileloadd tmm1, [{bytes} + {pitch}]",
                "tileloadd tmm2, [{bytes} + {pitch}]",
                "tdpbssd tmm0, tmm1, tmm2",
                "tilestored [{sums} + {pitch}], tmm0",
                bytes = in(reg) &bytes,
                sums = in(reg) &mut sums,
                pitch = in(reg) 0usize,
                options(nostack, preserves_flags),
            );
            leave();
        }
        sums == [64; 16]
    }
}
