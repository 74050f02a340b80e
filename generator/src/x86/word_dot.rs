//! Integers as pairs of 16-bit words: `pmaddwd` sums two products into each 32-bit lane.
//!
//! Its one overflow, of two products of −32768, wraps like the sum that it goes into.

use super::X86;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

pub struct WordDot {
    x86: X86,
    shape: Shape,
    nibbles: Option<Nibbles>,
}

/// A lane holds a column's eight nibbles, and masking gives nibbles j and j + 4 as a pair of
/// words. The LHS is staged in that order.
struct Nibbles {
    mask: Reg,
    lhs_order: Reg,
}

impl WordDot {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let x86 = *X86::of(shape.tier);
        let nibbles = (shape.ty.rhs() == Element::U4).then(|| Nibbles {
            mask: x86.splat(asm, 0x000F_000F),
            lhs_order: x86.pattern(asm, |byte| byte % 16 / 4 * 2 + byte % 4 / 2 * 8 + byte % 2),
        });
        Self { x86, shape: *shape, nibbles }
    }

    /// One vector of columns, as a register for each pair of products.
    fn load_columns(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let x86 = self.x86;
        match (&self.nibbles, self.shape.ty.rhs()) {
            (Some(Nibbles { mask, .. }), _) => {
                let all = x86.load(asm, at);
                let mut pairs = vec![x86.binary(asm, "andps", all, mask)];
                for shift in [4, 8] {
                    let shifted = x86.binary(asm, "psrlw", all, shift);
                    pairs.push(x86.update(asm, "andps", shifted, mask));
                }
                pairs.push(x86.update(asm, "psrlw", all, 12));
                pairs
            }
            (None, Element::S8) => vec![x86.load_widened(asm, Element::S8, at, x86.bytes / 2)],
            (None, _) => vec![x86.load(asm, at)],
        }
    }
}

impl Recipe for WordDot {
    type Lhs = Vec<Broadcast>;
    type Rhs = Vec<Vec<Reg>>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Self::Lhs {
        let shared = self.shape.block.panels > 1 && !self.rhs_is_large();
        (0..self.shape.tile.k0 / 2)
            .map(|pair| self.x86.broadcast_for(asm, rows[0] + 4 * pair, shared))
            .collect()
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        let (Shape { ty, tile, .. }, lanes) = (self.shape, self.x86.lanes());
        let columns = (0..tile.n0).step_by(lanes);
        columns
            .map(|column| self.load_columns(asm, at + ty.rhs().bytes(column * tile.k0)))
            .collect()
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: &Self::Rhs) {
        for (pair, &lhs) in lhs.iter().enumerate() {
            let lhs = self.x86.in_register(asm, lhs);
            for (&sum, columns) in sums.iter().zip(rhs) {
                let products = self.x86.binary(asm, "pmaddwd", lhs, columns[pair]);
                self.x86.update(asm, "paddd", sum, products);
            }
        }
    }

    fn rhs_is_large(&self) -> bool {
        self.nibbles.is_some()
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        (self.nibbles.is_some() || self.shape.ty.lhs() == Element::S8)
            .then_some(2 * self.shape.tile.k0)
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        let bytes = self.shape.block.rows * self.shape.lhs_row_bytes();
        match &self.nibbles {
            Some(nibbles) => self.x86.reorder(asm, nibbles.lhs_order, from, to, bytes),
            None => self.x86.widen(asm, Element::S8, from, to, bytes),
        }
    }
}
