//! The s and fs registers belong to the caller.

use std::arch::asm;

/// Each callee-saved register holds the same after `call` as before.
pub fn around(mut call: &mut dyn FnMut()) {
    extern "C" fn trampoline(call: &mut &mut dyn FnMut()) {
        call();
    }

    let changed: usize;
    // SAFETY: s0 and s1, which cannot be operands, are restored from an aligned frame. Every other
    // register is declared, and the trampoline gets the argument that it expects.
    unsafe {
        asm!(
            "addi sp, sp, -16",
            "sd s0, 0(sp)",
            "sd s1, 8(sp)",
            ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11",
            r"li s\r, 0x5A00 + \r",
            r"fmv.d.x fs\r, s\r",
            ".endr",
            "call {trampoline}",
            "li a0, 0",
            ".irp r, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11",
            r"li t0, 0x5A00 + \r",
            r"fmv.x.d t1, fs\r",
            "xor t1, t1, t0",
            r"xor t0, t0, s\r",
            "or t0, t0, t1",
            "snez t0, t0",
            r"slli t0, t0, \r",
            "or a0, a0, t0",
            ".endr",
            "ld s0, 0(sp)",
            "ld s1, 8(sp)",
            "addi sp, sp, 16",
            trampoline = sym trampoline,
            inlateout("a0") &raw mut call => changed,
            out("s2") _, out("s3") _, out("s4") _, out("s5") _, out("s6") _,
            out("s7") _, out("s8") _, out("s9") _, out("s10") _, out("s11") _,
            out("fs0") _, out("fs1") _, out("fs2") _, out("fs3") _, out("fs4") _, out("fs5") _,
            out("fs6") _, out("fs7") _, out("fs8") _, out("fs9") _, out("fs10") _, out("fs11") _,
            clobber_abi("C"),
        );
    }
    assert_eq!(changed, 0, "bit n is set if sn or fsn changed");
}
