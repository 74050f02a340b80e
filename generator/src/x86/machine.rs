//! x86-64's registers and scalar instructions.

use super::X86;
use crate::asm::{Address, Asm, Bank, Class, Label, Machine, Reg, Sign, Stride};
use std::ops::Range;

/// An address as a memory operand.
pub fn memory(Address { base, index, offset }: Address) -> String {
    let index = match index {
        None => String::new(),
        Some((index, 1)) => format!(" + {index}"),
        Some((index, scale)) => format!(" + {scale} * {index}"),
    };
    if offset == 0 { format!("[{base}{index}]") } else { format!("[{base}{index} + {offset}]") }
}

impl Machine for X86 {
    fn registers(&self, bank: Bank) -> usize {
        match bank {
            // LLVM keeps rsp, rbp and rbx.
            Bank::General => 13,
            Bank::Float | Bank::Vector if self.bytes == 64 => 32,
            Bank::Float | Bank::Vector => 16,
            Bank::Tile => 8,
        }
    }

    fn clobber(&self, _: Bank, number: usize) -> String {
        format!("{}{number}", self.prefix())
    }

    fn argument(&self, asm: &mut Asm, field: &str) -> Reg {
        let (to, call) = (asm.reg(Class::GENERAL, ""), asm.input("call", "call"));
        emit!(asm, "mov {to}, [{call} + {}]", asm.offset_of(field));
        to
    }

    fn add_argument(&self, asm: &mut Asm, pointer: Reg, field: &str) {
        let call = asm.input("call", "call");
        emit!(asm, "add {pointer}, [{call} + {}]", asm.offset_of(field));
    }

    /// An index can be doubled or quadrupled, so only the odd multiples of the stride take registers.
    fn rows(&self, asm: &mut Asm, first: Reg, stride: Reg, count: usize) -> Vec<Address> {
        let (mut rows, mut odd) = (vec![first.into()], vec![stride]);
        for row in 1..count {
            let scale = 1 << row.trailing_zeros();
            if row > 1 && scale == 1 {
                let (multiple, before) = (asm.reg(Class::GENERAL, ""), odd[odd.len() - 1]);
                emit!(asm, "lea {multiple}, [{before} + 2 * {stride}]");
                odd.push(multiple);
            }
            rows.push(Address { index: Some((odd[row / scale / 2], scale)), ..first.into() });
        }
        rows
    }

    fn column(&self, asm: &mut Asm, at: Address, column: usize) -> Address {
        let (distance, call) = (asm.reg(Class::GENERAL, ""), asm.input("call", "call"));
        emit!(asm, "mov {distance}, [{call} + {} + {}]", asm.offset_of("columns"), 8 * column);
        Address { index: Some((distance, 1)), ..at }
    }

    fn add(&self, asm: &mut Asm, to: Reg, from: Reg, stride: Stride) {
        let amount = match stride {
            Stride::Fixed(bytes) => bytes.to_string(),
            Stride::Held(reg) => reg.to_string(),
        };
        if to == from {
            emit!(asm, "add {to}, {amount}")
        } else {
            emit!(asm, "lea {to}, [{from} + {amount}]")
        }
    }

    fn count_down(&self, asm: &mut Asm, counter: Reg, amount: usize, when: Sign, to: Label) {
        emit!(asm, "sub {counter}, {amount}");
        match when {
            Sign::Negative => emit!(asm, "jl {to}"),
            Sign::NotNegative => emit!(asm, "jge {to}"),
        }
    }

    fn jump_if_zero(&self, asm: &mut Asm, value: Reg, to: Label) {
        emit!(asm, "test {value}, {value}");
        emit!(asm, "jz {to}");
    }

    fn jump_unless_equal(&self, asm: &mut Asm, [a, b]: [Reg; 2], to: Label) {
        emit!(asm, "cmp {a}, {b}");
        emit!(asm, "jne {to}");
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        emit!(asm, "jmp {to}");
    }

    fn prefetch(&self, asm: &mut Asm, at: Address) {
        emit!(asm, "prefetcht0 {}", memory(at));
    }

    /// SSE code that follows is slow while the upper halves are in use.
    fn leave(&self, asm: &mut Asm) -> Range<usize> {
        if !self.avx {
            return 0..0;
        }
        emit!(asm, "vzeroupper");
        0..16
    }
}
