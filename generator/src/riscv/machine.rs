//! RISC-V's registers and scalar instructions.

use super::Rvv;
use crate::asm::{Address, Asm, Bank, Class, Label, Machine, Reg, Sign, Stride};
use std::ops::Range;

/// An address as the operand of a scalar instruction.
pub fn memory(Address { base, offset, .. }: Address) -> String {
    format!("{offset}({base})")
}

pub fn general(asm: &mut Asm) -> Reg {
    asm.reg(Class::GENERAL, "")
}

impl Machine for Rvv {
    fn registers(&self, bank: Bank) -> usize {
        match bank {
            // LLVM keeps zero, sp, gp, tp, s0 and s1.
            Bank::General => 26,
            // ft0 to ft11, which nobody has to save.
            Bank::Float => 12,
            Bank::Vector => 32,
            Bank::Tile => 0,
        }
    }

    fn clobber(&self, bank: Bank, number: usize) -> String {
        format!("{}{number}", if bank == Bank::Float { "ft" } else { "v" })
    }

    /// Most overlaps between groups of different sizes are illegal.
    fn writes_in_place(&self) -> bool {
        false
    }

    fn add(&self, asm: &mut Asm, to: Reg, from: Reg, stride: Stride) {
        match stride {
            Stride::Fixed(bytes) => emit!(asm, "addi {to}, {from}, {bytes}"),
            Stride::Held(bytes) => emit!(asm, "add {to}, {from}, {bytes}"),
        }
    }

    fn count_down(&self, asm: &mut Asm, counter: Reg, amount: usize, when: Sign, to: Label) {
        emit!(asm, "addi {counter}, {counter}, -{amount}");
        match when {
            Sign::Negative => emit!(asm, "bltz {counter}, {to}"),
            Sign::NotNegative => emit!(asm, "bgez {counter}, {to}"),
        }
    }

    fn jump_if_zero(&self, asm: &mut Asm, value: Reg, to: Label) {
        emit!(asm, "beqz {value}, {to}");
    }

    fn jump_unless_equal(&self, asm: &mut Asm, [a, b]: [Reg; 2], to: Label) {
        emit!(asm, "bne {a}, {b}, {to}");
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        emit!(asm, "j {to}");
    }

    /// To a CPU without Zicbop this is an `ori` into the zero register.
    fn prefetch(&self, asm: &mut Asm, at: Address) {
        emit!(asm, "prefetch.r {}", memory(at));
    }

    /// Undoes the `.option push` that a kernel begins with.
    fn leave(&self, asm: &mut Asm) -> Range<usize> {
        emit!(asm, ".option pop");
        0..0
    }
}
