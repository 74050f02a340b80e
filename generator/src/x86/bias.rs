//! Signed bytes and nibbles for instructions that multiply unsigned × signed bytes.
//!
//! Flipping its sign bit makes each RHS element unsigned, by adding a bias. That adds the bias
//! times each row's sum to the result, and is taken off at the end.
//!
//! A lane of 4-bit RHS gives its low nibbles and then its high ones, so the LHS is rewritten with
//! each row's even elements before its odd ones.

use super::X86;
use super::dot::Dot;
use super::machine::memory;
use super::vector::{Broadcast, pieces};
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Preparation, Recipe, Shape, Sums};
use std::marker::PhantomData;
use tilewright_spec::{Element, Operand};

/// Loads columns of the RHS as biased bytes.
pub struct Columns {
    x86: X86,
    /// The low four bits of every byte, if the RHS is nibbles.
    nibble_mask: Option<Reg>,
}

impl Columns {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        Self {
            x86,
            nibble_mask: (shape.ty.rhs() == Element::S4).then(|| x86.splat(asm, 0x0F0F_0F0F)),
        }
    }

    /// A register for each four products of a step.
    pub fn load(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let x86 = self.x86;
        let biased =
            x86.splat(asm, if self.nibble_mask.is_some() { 0x8888_8888 } else { 0x8080_8080 });
        x86.update(asm, "xorps", biased, memory(at));
        let Some(mask) = self.nibble_mask else { return vec![biased] };
        let high = x86.binary(asm, "psrlw", biased, 4);
        [biased, high].map(|nibbles| x86.update(asm, "andps", nibbles, mask)).into()
    }
}

/// Rewrites the LHS, and sums its rows times the bias.
pub struct Rows {
    x86: X86,
    dot: Dot,
    nibbles: bool,
    /// For each vector of a step: its offset, its length, and its sums, a lane to four elements.
    sums: Vec<(usize, usize, Reg)>,
}

impl Rows {
    pub fn new(asm: &mut Asm, shape: &Shape, dot: Dot) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        let vectors = pieces(shape.block.rows * shape.lhs_row_bytes(), x86.bytes);
        let sums = vectors.map(|(offset, len)| (offset, len, x86.zeroed(asm))).collect();
        Self { x86, dot, nibbles: shape.ty.rhs() == Element::S4, sums }
    }

    pub fn rewrite(&self, asm: &mut Asm, from: Address, to: Address) {
        let order = self
            .nibbles
            .then(|| self.x86.pattern(asm, |byte| byte % 16 / 8 * 8 + byte % 4 * 2 + byte % 8 / 4));
        for &(offset, len, _) in &self.sums {
            let narrow = self.x86.fitted(len);
            let rows = narrow.load_bytes(asm, from + offset, len);
            if let Some(order) = order {
                narrow.update(asm, "pshufb", rows, memory(order));
            }
            narrow.store_bytes(asm, rows, to + offset, len);
        }
    }

    pub fn sum(&self, asm: &mut Asm, steps: &[Address]) {
        let bias = self.x86.splat(asm, if self.nibbles { 0x0808_0808 } else { 0x8080_8080 });
        for &(offset, len, sum) in &self.sums {
            let rows = |&at| (bias, Broadcast::Held(self.x86.load_bytes(asm, at + offset, len)));
            let terms: Vec<_> = steps.iter().map(rows).collect();
            self.dot.bytes(asm, sum, &terms);
        }
    }

    /// Stores each row's sum where a step would have that row.
    pub fn store_sums(&self, asm: &mut Asm, to: Address) {
        for &(offset, len, sum) in &self.sums {
            if self.nibbles {
                let upper = self.x86.binary(asm, "psrlq", sum, 32);
                self.x86.update(asm, "paddd", sum, upper);
            }
            self.x86.store_bytes(asm, sum, to + offset, len);
        }
    }
}

/// Takes off each row's sum times the bias, which is `stored`.
pub fn unbias(asm: &mut Asm, shape: &Shape, sums: &Sums, stored: impl Iterator<Item = Address>) {
    let x86 = X86::of(shape.tier.isa);
    for (sums, at) in sums.iter().zip(stored) {
        let excess = x86.broadcast(asm, at);
        for &sum in sums.iter().flatten() {
            x86.update(asm, "psubd", sum, excess);
        }
    }
}

/// A recipe that reads biased columns, and rows followed by their sums.
pub trait ReadsBiased: Recipe {
    const DEPTH: usize;
    const K0: usize;

    fn new(asm: &mut Asm, shape: &Shape) -> Self;
}

/// Prepares the operands of `R`.
pub enum Biased<R> {
    Lhs(Rows, usize),
    Rhs(Columns, PhantomData<R>),
}

impl<R: ReadsBiased> Preparation for Biased<R> {
    const DEPTH: usize = R::DEPTH;
    const ROW_BYTES: usize = R::K0;

    fn recipe(asm: &mut Asm, shape: &Shape) -> impl Recipe + use<R> {
        R::new(asm, shape)
    }

    fn begin(asm: &mut Asm, shape: &Shape, operand: Operand) -> Self {
        if operand == Operand::Rhs {
            return Self::Rhs(Columns::new(asm, shape), PhantomData);
        }
        let dot = Dot::of_bytes(asm, shape);
        Self::Lhs(Rows::new(asm, shape, dot), shape.tile.m0 * R::K0)
    }

    fn rewrite(&self, asm: &mut Asm, from: Address, to: Address) {
        match self {
            Self::Lhs(rows, step_bytes) => {
                let steps = |at: Address| (0..R::DEPTH).map(move |step| at + step * step_bytes);
                steps(from).zip(steps(to)).for_each(|(from, to)| rows.rewrite(asm, from, to));
                rows.sum(asm, &Vec::from_iter(steps(from)));
            }
            Self::Rhs(columns, _) => {
                let (x86, mut to) = (columns.x86, to);
                for step in 0..R::DEPTH {
                    for bytes in columns.load(asm, from + step * x86.bytes) {
                        x86.store(asm, bytes, to);
                        to = to + x86.bytes;
                    }
                }
            }
        }
    }

    fn end(&self, asm: &mut Asm, to: Address) {
        if let Self::Lhs(rows, _) = self {
            rows.store_sums(asm, to);
        }
    }
}
