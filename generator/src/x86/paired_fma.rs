//! Floats, with two rows broadcast as a pair. In a tall AVX2 block of one panel, a
//! broadcast for each row would make more loads than multiply-adds.
//!
//! One register sums `r0c0 r1c1 r0c2 r1c3 …`, and another, from the columns swapped in pairs,
//! `r0c1 r1c0 r0c3 r1c2 …`. Each sum is still one chain in K order.

use super::machine::memory;
use super::vector::Broadcast;
use super::{Fma, X86};
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Isa;

pub struct PairedFma {
    x86: X86,
    inner: Fma,
}

impl PairedFma {
    pub fn suits(shape: &Shape) -> bool {
        shape.tier.isa == Isa::Avx && (shape.block.rows, shape.block.panels) == (8, 1)
    }

    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        Self { x86: *X86::of(shape.tier.isa), inner: Fma::new(asm, shape) }
    }

    fn swapped(&self, asm: &mut Asm, reg: Reg) -> Reg {
        self.x86.unary(asm, "pshufd", format!("{reg}, 0xB1"))
    }

    /// Sets `to` to the even lanes of one register and the odd lanes of another.
    fn blend(&self, asm: &mut Asm, to: Reg, even: Reg, odd: Reg) {
        emit!(asm, "vblendps {to}, {even}, {odd}, 0xAA");
    }
}

impl Recipe for PairedFma {
    type Lhs = Reg;
    type Rhs = [Reg; 2];

    fn group(&self) -> usize {
        2
    }

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        self.x86.unary(asm, "broadcastsd", format!("qword ptr {}", memory(rows[0])))
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> [Reg; 2] {
        let columns = self.inner.load_vector(asm, at);
        [columns, self.swapped(asm, columns)]
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], &lhs: &Reg, rhs: &[Reg; 2]) {
        for (&sum, &columns) in sums.iter().zip(rhs) {
            self.inner.multiply_add(asm, &[sum], &Broadcast::Held(lhs), &vec![columns]);
        }
    }

    fn tangle(&self, asm: &mut Asm, sums: &[Reg]) {
        let crossed = self.x86.vector(asm);
        self.blend(asm, crossed, sums[1], sums[0]);
        self.blend(asm, sums[0], sums[0], sums[1]);
        emit!(asm, "vpshufd {}, {crossed}, 0xB1", sums[1]);
    }

    fn untangle(&self, asm: &mut Asm, sums: &[Reg]) {
        let crossed = self.swapped(asm, sums[1]);
        self.blend(asm, sums[1], crossed, sums[0]);
        self.blend(asm, sums[0], sums[0], crossed);
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        self.inner.staged_row_bytes()
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        self.inner.stage(asm, from, to);
    }
}
