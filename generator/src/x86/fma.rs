//! Floats: each row's element is broadcast, and multiplied into a vector of columns.

use super::X86;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

pub struct Fma {
    x86: X86,
    shape: Shape,
}

impl Fma {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self { x86: *X86::of(shape.tier), shape: *shape }
    }
}

impl Recipe for Fma {
    type Lhs = Broadcast;
    type Rhs = Reg;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Broadcast {
        self.x86.broadcast_for(asm, rows[0], self.shape.block.panels > 1)
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Reg {
        match self.shape.ty.rhs() {
            Element::F32 => self.x86.load(asm, at),
            half => self.x86.load_widened(asm, half, at, self.x86.bytes / 2),
        }
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Broadcast, rhs: &Reg) {
        let (x86, sum) = (self.x86, sums[0]);
        let lhs = x86.in_register(asm, *lhs);
        if x86.avx {
            emit!(asm, "vfmadd231ps {sum}, {rhs}, {lhs}");
        } else {
            let product = x86.binary(asm, "mulps", lhs, rhs);
            x86.update(asm, "addps", sum, product);
        }
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        (self.shape.ty.lhs() != Element::F32).then_some(4)
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        self.x86.widen(asm, self.shape.ty.lhs(), from, to, 2 * self.shape.block.rows);
    }
}
