//! bf16 by `vdpbf16ps`, which adds two products to each lane and rounds in its own way.

use super::X86;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};

pub struct Bf16Dot {
    x86: X86,
    panels: usize,
}

impl Bf16Dot {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self { x86: *X86::of(shape.tier.isa), panels: shape.block.panels }
    }
}

impl Recipe for Bf16Dot {
    type Lhs = Broadcast;
    type Rhs = Reg;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Broadcast {
        self.x86.broadcast_for(asm, rows[0], self.panels > 1)
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Reg {
        self.x86.load(asm, at)
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Broadcast, columns: &Reg) {
        emit!(asm, "vdpbf16ps {}, {columns}, {}", sums[0], self.x86.operand(asm, *lhs));
    }
}
