//! x86 code that follows a kernel may use SSE.

use std::arch::asm;
use tilewright_spec::x86::AMX_STATE;
use tilewright_ukernels::Cpu;

/// The upper halves of the vector registers are clean after `call`.
pub fn around(call: &mut dyn FnMut()) {
    if !is_x86_feature_detected!("avx") {
        return call();
    }
    // SAFETY: the CPU has AVX.
    unsafe { asm!("vzeroupper", clobber_abi("C")) };
    call();
    let mut upper_halves = [[0u64; 2]; 16];
    // SAFETY: the CPU has AVX, and the array has room for every store.
    unsafe {
        asm!(
            ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
            r"vextractf128 [{} + 16 * \r], ymm\r, 1",
            ".endr",
            in(reg) &mut upper_halves,
        );
    }
    assert_eq!(upper_halves, [[0; 2]; 16]);
}

/// The CPU with the word that a C caller gives.
pub fn granted(cpu: Cpu) -> Cpu {
    // SAFETY: the test is ignored unless the system has granted it.
    unsafe { Cpu::assume(cpu.features().with(AMX_STATE)) }
}

/// The same, and the tiles are released.
pub fn around_unit(call: &mut dyn FnMut()) {
    around(call);
    // SAFETY: every CPU with AMX can say which of its registers are in use.
    let in_use = unsafe { std::arch::x86_64::_xgetbv(1) };
    assert_eq!(in_use >> 17 & 1, 0, "the tiles are still configured");
}
