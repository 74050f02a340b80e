//! Integers as pairs of 16-bit words, two products to a 32-bit lane.

use super::X86;
use super::dot::Dot;
use super::vector::Broadcast;
use crate::asm::{Address, Asm, Reg};
use crate::columns::Turnable;
use crate::recipe::{Preparation, Recipe, Shape};
use tilewright_spec::{Element, MatmulType, Operand};

pub struct WordDot {
    x86: X86,
    shape: Shape,
    /// The low four bits of every word, if the RHS is nibbles.
    nibble_mask: Option<Reg>,
}

impl WordDot {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        let nibble_mask = (shape.ty.rhs() == Element::U4).then(|| x86.splat(asm, 0x000F_000F));
        Self { x86, shape: *shape, nibble_mask }
    }

    /// The recipe for operands that have been made words: by `Pairs`, or as they were turned.
    pub fn prepared(asm: &mut Asm, shape: &Shape) -> Self {
        Self::new(asm, &Shape { ty: MatmulType::S16S16S32, lhs: Element::S16, ..*shape })
    }

    /// One vector of columns, as a register for each pair of products.
    fn load_columns(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let x86 = self.x86;
        match (self.nibble_mask, self.shape.ty.rhs()) {
            (Some(mask), _) => self.load_nibbles(asm, at, mask),
            // The even bytes of each column's four, and then the odd ones.
            (None, Element::S8) if self.shape.tile.k0 == 4 => {
                let odd = x86.load(asm, at);
                let even = x86.binary(asm, "psllw", odd, 8);
                [even, odd].map(|on_top| x86.update(asm, "psraw", on_top, 8)).into()
            }
            (None, Element::S8) => vec![x86.load_widened(asm, Element::S8, at, x86.bytes / 2)],
            (None, _) => (0..self.shape.tile.k0 / 2)
                .map(|pair| x86.load(asm, at + pair * x86.bytes))
                .collect(),
        }
    }

    /// A lane holds a column's eight nibbles. Once its words start at nibbles j and j + 1, their
    /// low bytes give one pair of products and their high bytes the next.
    fn load_nibbles(&self, asm: &mut Asm, at: Address, mask: Reg) -> Vec<Reg> {
        let x86 = self.x86;
        let all = x86.load(asm, at);
        let from_1 = x86.binary(asm, "pslld", all, 12);
        let from_4 = x86.binary(asm, "psrld", all, 16);
        let from_5 = x86.binary(asm, "psrld", all, 4);
        let pairs = |(low, high): (Reg, Reg)| {
            let words = self.blend_words(asm, low, high);
            [words, x86.binary(asm, "psrlw", words, 8)]
                .map(|pair| x86.update(asm, "andps", pair, mask))
        };
        [(all, from_1), (from_4, from_5)].into_iter().flat_map(pairs).collect()
    }

    /// Replaces the high word of each lane of `low` with that of `high`.
    fn blend_words(&self, asm: &mut Asm, low: Reg, high: Reg) -> Reg {
        if self.x86.bytes < 64 {
            return self.x86.update(asm, "pblendw", low, format!("{high}, 0xAA"));
        }
        let high_words = Broadcast::InMemory(asm.constant(vec![0xFFFF_0000]));
        emit!(asm, "vpternlogd {low}, {high}, {}, 0xD8", self.x86.operand(asm, high_words));
        low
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
            let columns = rhs.iter().map(|columns| columns[pair]);
            Dot::of_words(&self.shape).words(asm, lhs, sums.iter().copied().zip(columns));
        }
    }

    fn multiply_add_each(
        &self,
        asm: &mut Asm,
        sums: &[Vec<Reg>],
        lhs: &Self::Lhs,
        rhs: &[Self::Rhs],
    ) {
        self.multiply_add(asm, &sums.concat(), lhs, &rhs.concat());
    }

    fn rhs_is_large(&self) -> bool {
        self.nibble_mask.is_some()
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        (self.shape.lhs == Element::S8).then_some(2 * self.shape.tile.k0)
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        self.x86.widen(asm, Element::S8, from, to, self.shape.block.rows * self.shape.tile.k0);
    }
}

impl Turnable for WordDot {
    fn rhs(vectors: Vec<Reg>) -> Self::Rhs {
        vectors.into_iter().map(|pairs| vec![pairs]).collect()
    }
}

/// Widens both operands to words, `K0` to a step. The RHS gets a vector for each pair of products.
pub struct Pairs<const K0: usize>(WordDot);

impl<const K0: usize> Preparation for Pairs<K0> {
    const DEPTH: usize = 1;
    const ROW_BYTES: usize = 2 * K0;

    fn recipe(asm: &mut Asm, shape: &Shape) -> impl Recipe + use<K0> {
        WordDot::prepared(asm, shape)
    }

    fn begin(asm: &mut Asm, shape: &Shape, operand: Operand) -> Self {
        // A square tile's LHS can be read as if it were an RHS of its own type.
        let words = shape.ty.elements()[operand as usize] == Element::S16;
        let start = if words { WordDot::prepared } else { WordDot::new };
        Self(start(asm, shape))
    }

    fn rewrite(&self, asm: &mut Asm, from: Address, to: Address) {
        let x86 = self.0.x86;
        for (pair, words) in self.0.load_columns(asm, from).into_iter().enumerate() {
            x86.store(asm, words, to + pair * x86.bytes);
        }
    }

    fn end(&self, _: &mut Asm, _: Address) {}
}
