//! Another recipe, with two rows broadcast as a pair. In a tall block of one panel, a broadcast
//! for each row would make more loads than multiply-adds.
//!
//! One register sums `r0c0 r1c1 r0c2 r1c3 …`, and another, from the columns swapped in pairs,
//! `r0c1 r1c0 r0c3 r1c2 …`. Each sum is still one chain in K order.

use super::machine::memory;
use super::vector::Broadcast::Held;
use super::{ByteDot, Fma, WordDot, X86};
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape, Sums};
use tilewright_spec::Isa;

/// A recipe whose step can be one lane of each row, times one vector of columns.
pub trait Lanewise: Recipe {
    fn columns(rhs: Self::Rhs) -> Reg;

    fn operands(lhs: Reg, columns: Reg) -> (Self::Lhs, Self::Rhs);
}

impl Lanewise for Fma {
    fn columns(rhs: Vec<Reg>) -> Reg {
        rhs[0]
    }

    fn operands(lhs: Reg, columns: Reg) -> (Self::Lhs, Self::Rhs) {
        (Held(lhs), vec![columns])
    }
}

impl Lanewise for ByteDot {
    fn columns(rhs: Vec<Reg>) -> Reg {
        rhs[0]
    }

    fn operands(lhs: Reg, columns: Reg) -> (Self::Lhs, Self::Rhs) {
        (vec![Held(lhs)], vec![columns])
    }
}

impl Lanewise for WordDot {
    fn columns(rhs: Vec<Vec<Reg>>) -> Reg {
        rhs[0][0]
    }

    fn operands(lhs: Reg, columns: Reg) -> (Self::Lhs, Self::Rhs) {
        (vec![Held(lhs)], vec![vec![columns]])
    }
}

/// Whether a block is tall and narrow, its rows lie side by side, and a step of a row and a vector is one instruction.
pub fn suits(Shape { tier, lhs, tile, block, strided, .. }: &Shape) -> bool {
    let is_one = if lhs.is_float() {
        matches!(tier.isa, Isa::Avx | Isa::Avx512)
    } else {
        tier.isa == Isa::Avx512 && tier.has_vnni() && tile.k0 <= 4
    };
    is_one && !strided && block.rows >= 8 && block.panels == 1
}

pub struct Paired<R> {
    x86: X86,
    inner: R,
}

impl<R> Paired<R> {
    /// Sets up the pairs of the recipe that `new` sets up.
    pub fn of(new: fn(&mut Asm, &Shape) -> R) -> impl FnOnce(&mut Asm, &Shape) -> Self {
        move |asm, shape| Self { x86: *X86::of(shape.tier.isa), inner: new(asm, shape) }
    }

    fn swapped(&self, asm: &mut Asm, reg: Reg) -> Reg {
        self.x86.unary(asm, "pshufd", format!("{reg}, 0xB1"))
    }

    /// Sets `to` to the even lanes of one register and the odd lanes of another.
    fn blend(&self, asm: &mut Asm, to: Reg, even: Reg, odd: Reg) {
        if self.x86.bytes < 64 {
            return emit!(asm, "vblendps {to}, {even}, {odd}, 0xAA");
        }
        if to != even {
            emit!(asm, "vmovaps {to}, {even}");
        }
        let odd_lanes = memory(asm.constant(vec![0, !0]));
        emit!(asm, "vpternlogq {to}, {odd}, qword ptr {odd_lanes}{{1to8}}, 0xD8");
    }
}

impl<R: Lanewise> Recipe for Paired<R> {
    type Lhs = Reg;
    type Rhs = [Reg; 2];

    fn group(&self) -> usize {
        2
    }

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        self.x86.unary(asm, "broadcastsd", format!("qword ptr {}", memory(rows[0])))
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> [Reg; 2] {
        let columns = R::columns(self.inner.load_rhs(asm, at));
        [columns, self.swapped(asm, columns)]
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], &lhs: &Reg, rhs: &[Reg; 2]) {
        for (&sum, &columns) in sums.iter().zip(rhs) {
            let (lhs, rhs) = R::operands(lhs, columns);
            self.inner.multiply_add(asm, &[sum], &lhs, &rhs);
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

    fn observe(&self, asm: &mut Asm, lhs: Address) {
        self.inner.observe(asm, lhs);
    }

    fn correct(&self, asm: &mut Asm, sums: &Sums, rows: &[Address], panels: &[Address]) {
        self.inner.correct(asm, sums, rows, panels);
    }
}
