//! AArch64's registers and scalar instructions.

use super::Arm;
use crate::asm::{Address, Asm, Bank, Label, Machine, Reg, Sign, Stride};

/// An address as a memory operand.
pub fn memory(Address { base, offset, .. }: Address) -> String {
    if offset == 0 { format!("[{base}]") } else { format!("[{base}, #{offset}]") }
}

impl Machine for Arm {
    fn registers(&self, bank: Bank) -> usize {
        match bank {
            // Platforms keep x18, and LLVM x19 and x29. x30 holds the return address.
            Bank::General => 27,
            Bank::Float | Bank::Vector => 32,
            // Those of 32-bit sums.
            Bank::Tile => 4,
        }
    }

    fn clobber(&self, _: Bank, number: usize) -> String {
        format!("{}{number}", self.prefix())
    }

    fn reach(&self) -> usize {
        match self {
            // What `ldr` reaches for single bytes, and `add` in one go.
            Self::Neon => 4095,
            // `ld1rqb` has four bits, with a sign, for a multiple of 16.
            Self::Sve => 128,
        }
    }

    fn add(&self, asm: &mut Asm, to: Reg, from: Reg, stride: Stride) {
        match stride {
            Stride::Fixed(bytes) => emit!(asm, "add {to}, {from}, #{bytes}"),
            Stride::Held(reg) => emit!(asm, "add {to}, {from}, {reg}"),
        }
    }

    fn count_down(&self, asm: &mut Asm, counter: Reg, amount: usize, when: Sign, to: Label) {
        emit!(asm, "subs {counter}, {counter}, #{amount}");
        match when {
            Sign::Negative => emit!(asm, "b.lt {to}"),
            Sign::NotNegative => emit!(asm, "b.ge {to}"),
        }
    }

    fn jump_if_zero(&self, asm: &mut Asm, value: Reg, to: Label) {
        emit!(asm, "cbz {value}, {to}");
    }

    fn jump_unless_equal(&self, asm: &mut Asm, [a, b]: [Reg; 2], to: Label) {
        emit!(asm, "cmp {a}, {b}");
        emit!(asm, "b.ne {to}");
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        emit!(asm, "b {to}");
    }

    fn prefetch(&self, asm: &mut Asm, at: Address) {
        emit!(asm, "prfm pldl1keep, {}", memory(at));
    }
}
