//! s8 × s8 by Winograd's inner product, over two steps widened to 16 bits:
//!
//! a₀b₀ + a₁b₁ = (a₀ + b₁)(a₁ + b₀) − a₀a₁ − b₀b₁
//!
//! The last two terms are summed once for each row and column. What is left has as many
//! instructions as the plain way, but half as many of them need the multiplier.

use super::X86;
use super::machine::memory;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Preparation, Recipe, Shape, Sums};
use tilewright_spec::{Element, Operand};

struct Winograd(X86);

impl Recipe for Winograd {
    type Lhs = [Reg; 2];
    type Rhs = [Reg; 2];

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> [Reg; 2] {
        [0, self.0.bytes].map(|step| self.0.broadcast(asm, rows[0] + step))
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> [Reg; 2] {
        [0, self.0.bytes].map(|step| self.0.load(asm, at + step))
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], a: &[Reg; 2], b: &[Reg; 2]) {
        let first = self.0.binary(asm, "paddw", a[0], b[1]);
        let second = self.0.binary(asm, "paddw", a[1], b[0]);
        self.0.update(asm, "pmaddwd", first, second);
        self.0.update(asm, "paddd", sums[0], first);
    }

    fn correct(&self, asm: &mut Asm, sums: &Sums, rows: &[Address], panels: &[Address]) {
        for (sums, &row) in sums.iter().zip(rows) {
            let of_row = self.0.broadcast(asm, row);
            for (sums, &of_columns) in sums.iter().zip(panels) {
                self.0.update(asm, "psubd", sums[0], of_row);
                self.0.update(asm, "psubd", sums[0], memory(of_columns));
            }
        }
    }
}

/// Widens either operand, and sums the products of each step with the next.
pub struct Words {
    x86: X86,
    sum: Reg,
}

impl Preparation for Words {
    const DEPTH: usize = 2;
    const ROW_BYTES: usize = 4;

    fn recipe(_: &mut Asm, shape: &Shape) -> impl Recipe + use<> {
        Winograd(*X86::of(shape.tier.isa))
    }

    fn begin(asm: &mut Asm, shape: &Shape, _: Operand) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        Self { x86, sum: x86.zeroed(asm) }
    }

    fn rewrite(&self, asm: &mut Asm, from: Address, to: Address) {
        let (x86, half) = (self.x86, self.x86.bytes / 2);
        let [first, second] = [0, half].map(|offset| {
            let words = x86.load_widened(asm, Element::S8, from + offset, half);
            x86.store(asm, words, to + 2 * offset);
            words
        });
        x86.update(asm, "pmaddwd", first, second);
        x86.update(asm, "paddd", self.sum, first);
    }

    fn end(&self, asm: &mut Asm, to: Address) {
        self.x86.store(asm, self.sum, to);
    }
}
