//! What the assembler and the schedules need to know of an architecture.

use super::{Address, Asm, Bank, Label, Reg, Stride};
use std::ops::Range;

/// When a counter's branch is taken.
#[derive(Clone, Copy)]
pub enum Sign {
    Negative,
    NotNegative,
}

/// An architecture's registers, and the scalar instructions that loops are made of.
pub trait Machine {
    /// How many registers of a bank a kernel may use.
    fn registers(&self, bank: Bank) -> usize;

    /// Rust's name for a float or vector register.
    fn clobber(&self, bank: Bank, number: usize) -> String;

    /// Whether an instruction may write a register that it reads for the last time.
    fn writes_in_place(&self) -> bool {
        true
    }

    /// How many bytes past a pointer every load reaches by an offset.
    fn reach(&self) -> usize {
        usize::MAX
    }

    /// A register that holds a field of the call. A machine with few registers can load it only
    /// now, from `asm.offset_of(field)`, and so not keep one for it throughout.
    fn argument(&self, asm: &mut Asm, field: &str) -> Reg {
        asm.field(field)
    }

    /// Moves a pointer on by a field of the call.
    fn add_argument(&self, asm: &mut Asm, pointer: Reg, field: &str) {
        let stride = Stride::Held(self.argument(asm, field));
        asm.add(pointer, stride);
    }

    /// The addresses of `count` rows that lie `stride` apart. Those without an index have a pointer
    /// of their own.
    fn rows(&self, asm: &mut Asm, first: Reg, stride: Reg, count: usize) -> Vec<Address> {
        let mut rows = vec![first.into()];
        (1..count).for_each(|row| rows.push(asm.past(rows[row - 1], Stride::Held(stride))));
        rows
    }

    /// The address `call.columns[column]` past `at`, for one use.
    fn column(&self, asm: &mut Asm, at: Address, column: usize) -> Address {
        let distance = asm.column(column);
        asm.past(at, Stride::Held(distance))
    }

    /// Sets `to` to `from + stride`.
    fn add(&self, asm: &mut Asm, to: Reg, from: Reg, stride: Stride);

    /// Subtracts `amount` from `counter`, and branches on the sign of what is left.
    fn count_down(&self, asm: &mut Asm, counter: Reg, amount: usize, when: Sign, to: Label);

    fn jump_if_zero(&self, asm: &mut Asm, value: Reg, to: Label);

    fn jump_unless_equal(&self, asm: &mut Asm, values: [Reg; 2], to: Label);

    fn jump(&self, asm: &mut Asm, to: Label);

    /// Hints that a cache line will be read. The address need not be valid.
    fn prefetch(&self, asm: &mut Asm, at: Address);

    /// Ends the kernel, and says which vector registers that changes.
    fn leave(&self, _: &mut Asm) -> Range<usize> {
        0..0
    }
}
