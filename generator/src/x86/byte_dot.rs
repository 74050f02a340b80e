//! u8 × s8, s8 × s8 and s8 × s4 as unsigned × signed bytes, four products to a 32-bit lane.

use super::X86;
use super::bias::{Columns, ReadsBiased, Rows, unbias};
use super::dot::{Dot, ONES};
use super::machine::memory;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape, Sums};
use tilewright_spec::{Element, Isa};

/// The recipe for packed operands.
pub struct ByteDot {
    shape: Shape,
    dot: Dot,
    columns: Columns,
    rows: Rows,
}

impl ByteDot {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let dot = Dot::of_bytes(asm, shape);
        Self {
            shape: *shape,
            dot,
            columns: Columns::new(asm, shape),
            rows: Rows::new(asm, shape, dot),
        }
    }
}

impl Recipe for ByteDot {
    type Lhs = Vec<Broadcast>;
    type Rhs = Vec<Reg>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Self::Lhs {
        let shared = self.shape.block.panels > 1 && !self.rhs_is_large();
        let x86 = X86::of(self.shape.tier.isa);
        (0..self.shape.tile.k0)
            .step_by(4)
            .map(|k| x86.broadcast_for(asm, rows[0] + k, shared))
            .collect()
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        self.columns.load(asm, at)
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: &Self::Rhs) {
        let terms: Vec<_> = rhs.iter().copied().zip(lhs.iter().copied()).collect();
        self.dot.bytes(asm, sums[0], &terms);
    }

    fn rhs_is_large(&self) -> bool {
        self.shape.ty.rhs() == Element::S4 && self.shape.tier.isa != Isa::Avx512
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        (self.shape.ty.rhs() == Element::S4).then_some(self.shape.lhs_row_bytes())
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        self.rows.rewrite(asm, from, to);
    }

    fn observe(&self, asm: &mut Asm, lhs: Address) {
        self.rows.sum(asm, &[lhs]);
    }

    fn correct(&self, asm: &mut Asm, sums: &Sums, _: &[Address], _: &[Address]) {
        let row_bytes = self.shape.lhs_row_bytes();
        let stored = asm.scratch(sums.len() * row_bytes);
        self.rows.store_sums(asm, stored);
        unbias(asm, &self.shape, sums, (0..).map(|row| stored + row * row_bytes));
    }
}

/// u8 × s8 in a strip, with both operands as they are.
pub struct UnsignedBytes {
    x86: X86,
    dot: Dot,
}

impl UnsignedBytes {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        Self { x86: *X86::of(shape.tier.isa), dot: Dot::of_bytes(asm, shape) }
    }
}

impl Recipe for UnsignedBytes {
    type Lhs = Reg;
    type Rhs = Reg;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        self.x86.broadcast(asm, rows[0])
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Reg {
        self.x86.load(asm, at)
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], &lhs: &Reg, &rhs: &Reg) {
        self.dot.bytes(asm, sums[0], &[(lhs, Broadcast::Held(rhs))]);
    }
}

/// s8 × s8 by `vpdpbusd`, on rows that are followed by their sums: prepared ones, or a strip's.
pub struct SummedBytes {
    x86: X86,
    shape: Shape,
    /// The sign bit of every byte, if the RHS is not biased yet.
    bias: Option<Reg>,
}

impl ReadsBiased for SummedBytes {
    const DEPTH: usize = 1;
    const K0: usize = 4;

    fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        // The mean of 0 and 255, since a strip has no register for the address of a constant.
        let bias = shape.strided.then(|| {
            let (zeros, ones) = (x86.zeroed(asm), x86.zeroed(asm));
            match shape.tier.isa {
                Isa::Avx512 => emit!(asm, "vpternlogd {ones}, {ones}, {ones}, 0xFF"),
                _ => _ = x86.update(asm, "pcmpeqd", ones, ones),
            }
            x86.update(asm, "pavgb", ones, zeros)
        });
        Self { x86, shape: *shape, bias }
    }
}

impl Recipe for SummedBytes {
    type Lhs = Reg;
    type Rhs = Vec<Reg>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        self.x86.broadcast(asm, rows[0])
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let load = |offset| match self.bias {
            Some(bias) => self.x86.binary(asm, "xorps", bias, memory(at + offset)),
            None => self.x86.load(asm, at + offset),
        };
        (0..self.shape.tile.n0 * Self::K0).step_by(self.x86.bytes).map(load).collect()
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], &lhs: &Reg, rhs: &Vec<Reg>) {
        for (&sum, &columns) in sums.iter().zip(rhs) {
            Dot::of_bytes(asm, &self.shape).bytes(asm, sum, &[(columns, Broadcast::Held(lhs))]);
        }
    }

    fn correct(&self, asm: &mut Asm, sums: &Sums, rows: &[Address], _: &[Address]) {
        unbias(asm, &self.shape, sums, rows.iter().copied());
    }
}

/// s8 × s4 on prepared operands without VNNI, which widens its sums only once in four steps.
/// Meanwhile the registers hold 16-bit sums, and the 32-bit ones wait in scratch.
pub struct PreparedNibbles {
    x86: X86,
    shape: Shape,
    ones: Reg,
    waiting: Address,
}

impl ReadsBiased for PreparedNibbles {
    /// As many steps as `Dot::bytes` may add in 16 bits.
    const DEPTH: usize = 4;
    const K0: usize = 8;

    fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        let (ones, waiting) = (x86.splat(asm, ONES), asm.scratch(shape.block.rows * x86.bytes));
        Self { x86, shape: *shape, ones, waiting }
    }
}

impl Recipe for PreparedNibbles {
    type Lhs = Vec<Address>;
    type Rhs = Address;

    fn group(&self) -> usize {
        self.shape.block.rows
    }

    fn load_lhs(&self, _: &mut Asm, rows: &[Address]) -> Vec<Address> {
        rows.to_vec()
    }

    fn load_rhs(&self, _: &mut Asm, at: Address) -> Address {
        at
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], rows: &Vec<Address>, &rhs: &Address) {
        let (x86, step_bytes) = (self.x86, self.shape.tile.m0 * Self::K0);
        let waiting = |row| self.waiting + row * x86.bytes;
        sums.iter().enumerate().for_each(|(row, &sum)| x86.store(asm, sum, waiting(row)));
        for half in 0..2 * Self::DEPTH {
            let columns = x86.load(asm, rhs + half * x86.bytes);
            for (&sum, &row) in sums.iter().zip(rows) {
                let lhs = x86.broadcast(asm, row + half / 2 * step_bytes + half % 2 * 4);
                x86.set(asm, if half == 0 { sum } else { lhs }, "pmaddubsw", columns, lhs);
                if half > 0 {
                    x86.update(asm, "paddw", sum, lhs);
                }
            }
        }
        for (row, &sum) in sums.iter().enumerate() {
            x86.update(asm, "pmaddwd", sum, self.ones);
            x86.update(asm, "paddd", sum, memory(waiting(row)));
        }
    }

    fn correct(&self, asm: &mut Asm, sums: &Sums, rows: &[Address], _: &[Address]) {
        unbias(asm, &self.shape, sums, rows.iter().copied());
    }
}
