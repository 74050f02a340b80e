//! SME's tile storage, ZA. Each kernel enters and leaves streaming mode by itself.

use crate::Cpu;
use core::arch::asm;

/// How many times the catalog's tile a CPU with SME has.
pub fn scale(_: Cpu) -> Option<usize> {
    let bytes: usize;
    // SAFETY: only a CPU that has SME is asked.
    unsafe { asm!(".arch_extension sme", "rdsvl {}, #1", out(reg) bytes, options(nomem, nostack, preserves_flags)) };
    Some(bytes / 16)
}

/// A caller may have left ZA for its callees to save. It then points TPIDR2 at a buffer's address
/// and a count of rows, and takes a null there to mean that they were saved.
pub unsafe fn enter() {
    // SAFETY: the caller vouches for the unit, and the procedure call standard for the buffer.
    unsafe {
        asm!(
            ".arch_extension sme",
            "mrs {block}, tpidr2_el0",
            "cbz {block}, 4f",
            "ldr {row}, [{block}]",
            "ldrh {count:w}, [{block}, #8]",
            "cbz {row}, 3f",
            "mov w12, #0",
            "2:",
            "cmp w12, {count:w}",
            "b.hs 3f",
            "str za[w12, 0], [{row}]",
            "addsvl {row}, {row}, #1",
            "add w12, w12, #1",
            "b 2b",
            "3:",
            "msr tpidr2_el0, xzr",
            "4:",
            "smstart za",
            block = out(reg) _,
            row = out(reg) _,
            count = out(reg) _,
            out("x12") _,
            options(nostack),
        );
    }
}

pub unsafe fn leave() {
    // SAFETY: the caller vouches for the unit.
    unsafe { asm!(".arch_extension sme", "smstop za", options(nostack, preserves_flags)) }
}
