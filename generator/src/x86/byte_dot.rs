//! Integers as unsigned × signed bytes, four products to a 32-bit lane.
//!
//! Flipping its sign bit makes each RHS element unsigned, by adding a bias. That adds the bias
//! times each row's sum to the result, and is taken off at the end.
//!
//! A lane of 4-bit RHS gives its low nibbles and then its high ones, so the LHS is rewritten with
//! each row's even elements before its odd ones.

use super::X86;
use super::machine::memory;
use super::vector::{Broadcast, pieces};
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Preparation, Recipe, Shape, Sums};
use tilewright_spec::Operand;

/// The bytes of an LHS row in one step.
const ROW_BYTES: usize = 8;

/// Sums products of unsigned and signed bytes.
#[derive(Clone, Copy)]
struct Dot {
    x86: X86,
    ones: Reg,
}

impl Dot {
    fn new(asm: &mut Asm, x86: X86) -> Self {
        Self { x86, ones: x86.splat(asm, 0x0001_0001) }
    }

    /// The unsigned bytes are below 16, so a pair of products is at most 3,840 in size, and eight
    /// pairs can be added in 16 bits before they are widened.
    fn add(self, asm: &mut Asm, sum: Reg, terms: impl Iterator<Item = (Reg, Broadcast)>) {
        let (x86, mut words) = (self.x86, None);
        for (unsigned, signed) in terms {
            let signed = x86.in_register(asm, signed);
            let pairs = x86.binary(asm, "pmaddubsw", unsigned, signed);
            words = Some(words.map_or(pairs, |words| x86.update(asm, "paddw", words, pairs)));
        }
        if let Some(words) = words {
            x86.update(asm, "pmaddwd", words, self.ones);
            x86.update(asm, "paddd", sum, words);
        }
    }
}

/// Splits the RHS into biased nibbles.
struct Nibbles {
    x86: X86,
    mask: Reg,
}

impl Nibbles {
    fn new(asm: &mut Asm, x86: X86) -> Self {
        Self { x86, mask: x86.splat(asm, 0x0F0F_0F0F) }
    }

    fn load(&self, asm: &mut Asm, at: Address) -> [Reg; 2] {
        let low = self.x86.splat(asm, 0x8888_8888);
        self.x86.update(asm, "xorps", low, memory(at));
        let high = self.x86.binary(asm, "psrlw", low, 4);
        [low, high].map(|nibbles| self.x86.update(asm, "andps", nibbles, self.mask))
    }
}

/// Rewrites the LHS, and sums its rows times the bias.
struct Rows {
    dot: Dot,
    /// For each vector of a step: its offset, its length, and its sums, two lanes to a row.
    sums: Vec<(usize, usize, Reg)>,
}

impl Rows {
    fn new(asm: &mut Asm, dot: Dot, rows: usize) -> Self {
        let x86 = dot.x86;
        let sums = pieces(rows * ROW_BYTES, x86.bytes)
            .map(|(offset, len)| (offset, len, x86.zeroed(asm)))
            .collect();
        Self { dot, sums }
    }

    fn rewrite(&self, asm: &mut Asm, from: Address, to: Address) {
        let order =
            self.dot.x86.pattern(asm, |byte| byte % 16 / 8 * 8 + byte % 4 * 2 + byte % 8 / 4);
        for &(offset, len, _) in &self.sums {
            self.dot.x86.reorder(asm, order, from + offset, to + offset, len);
        }
    }

    fn sum(&self, asm: &mut Asm, steps: &[Address]) {
        let bias = self.dot.x86.splat(asm, 0x0808_0808);
        for &(offset, len, sum) in &self.sums {
            let rows: Vec<_> =
                steps.iter().map(|&at| self.dot.x86.load_bytes(asm, at + offset, len)).collect();
            self.dot.add(asm, sum, rows.into_iter().map(|rows| (bias, Broadcast::Held(rows))));
        }
    }

    /// Stores each row's sum where a step would have that row.
    fn store_sums(&self, asm: &mut Asm, to: Address) {
        let x86 = self.dot.x86;
        for &(offset, len, sum) in &self.sums {
            let upper = x86.binary(asm, "psrlq", sum, 32);
            x86.update(asm, "paddd", sum, upper);
            x86.store_bytes(asm, sum, to + offset, len);
        }
    }
}

/// Takes off the sums that `Rows` stored.
fn unbias(x86: X86, asm: &mut Asm, sums: &Sums, stored: Address) {
    for (row, sums) in sums.iter().enumerate() {
        let excess = x86.broadcast(asm, stored + row * ROW_BYTES);
        for &sum in sums.iter().flatten() {
            x86.update(asm, "psubd", sum, excess);
        }
    }
}

/// The recipe for packed operands.
pub struct ByteDot {
    nibbles: Nibbles,
    rows: Rows,
}

impl ByteDot {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let dot = Dot::new(asm, *X86::of(shape.tier.isa));
        Self { nibbles: Nibbles::new(asm, dot.x86), rows: Rows::new(asm, dot, shape.block.rows) }
    }
}

impl Recipe for ByteDot {
    type Lhs = [Broadcast; 2];
    type Rhs = [Reg; 2];

    fn load_lhs(&self, _: &mut Asm, rows: &[Address]) -> Self::Lhs {
        [0, 4].map(|half| Broadcast::InMemory(rows[0] + half))
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        self.nibbles.load(asm, at)
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: &Self::Rhs) {
        self.rows.dot.add(asm, sums[0], rhs.iter().copied().zip(*lhs));
    }

    fn rhs_is_large(&self) -> bool {
        true
    }

    fn staged_row_bytes(&self) -> Option<usize> {
        Some(ROW_BYTES)
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        self.rows.rewrite(asm, from, to);
    }

    fn observe(&self, asm: &mut Asm, lhs: Address) {
        self.rows.sum(asm, &[lhs]);
    }

    fn correct(&self, asm: &mut Asm, sums: &Sums, _: Address, _: &[Address]) {
        let stored = asm.scratch(sums.len() * ROW_BYTES);
        self.rows.store_sums(asm, stored);
        unbias(self.nibbles.x86, asm, sums, stored);
    }
}

/// The recipe for prepared operands, which widens its sums only once in four steps. Meanwhile the
/// registers hold 16-bit sums, and the 32-bit ones wait in scratch.
pub struct PreparedByteDot {
    dot: Dot,
    rows: usize,
    waiting: Address,
}

impl PreparedByteDot {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let (x86, rows) = (*X86::of(shape.tier.isa), shape.block.rows);
        Self { dot: Dot::new(asm, x86), rows, waiting: asm.scratch(rows * x86.bytes) }
    }
}

impl Recipe for PreparedByteDot {
    type Lhs = Vec<Address>;
    type Rhs = Address;

    fn group(&self) -> usize {
        self.rows
    }

    fn load_lhs(&self, _: &mut Asm, rows: &[Address]) -> Vec<Address> {
        rows.to_vec()
    }

    fn load_rhs(&self, _: &mut Asm, at: Address) -> Address {
        at
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], rows: &Vec<Address>, &rhs: &Address) {
        let x86 = self.dot.x86;
        let waiting = |row| self.waiting + row * x86.bytes;
        sums.iter().enumerate().for_each(|(row, &sum)| x86.store(asm, sum, waiting(row)));
        for half in 0..2 * Bytes::DEPTH {
            let columns = x86.load(asm, rhs + half * x86.bytes);
            for (&sum, &row) in sums.iter().zip(rows) {
                let lhs = x86.broadcast(asm, row + half / 2 * self.rows * ROW_BYTES + half % 2 * 4);
                x86.set(asm, if half == 0 { sum } else { lhs }, "pmaddubsw", columns, lhs);
                if half > 0 {
                    x86.update(asm, "paddw", sum, lhs);
                }
            }
        }
        for (row, &sum) in sums.iter().enumerate() {
            x86.update(asm, "pmaddwd", sum, self.dot.ones);
            x86.update(asm, "paddd", sum, memory(waiting(row)));
        }
    }

    fn correct(&self, asm: &mut Asm, sums: &Sums, lhs: Address, _: &[Address]) {
        unbias(self.dot.x86, asm, sums, lhs);
    }
}

/// Prepares the operands of `PreparedByteDot`.
pub struct Bytes(Side);

enum Side {
    Lhs(Rows),
    Rhs(Nibbles),
}

impl Preparation for Bytes {
    const DEPTH: usize = 4;
    const ROW_BYTES: usize = ROW_BYTES;

    fn recipe(asm: &mut Asm, shape: &Shape) -> impl Recipe + use<> {
        PreparedByteDot::new(asm, shape)
    }

    fn begin(asm: &mut Asm, shape: &Shape, operand: Operand) -> Self {
        let x86 = *X86::of(shape.tier.isa);
        if operand == Operand::Rhs {
            return Self(Side::Rhs(Nibbles::new(asm, x86)));
        }
        let dot = Dot::new(asm, x86);
        Self(Side::Lhs(Rows::new(asm, dot, shape.tile.m0)))
    }

    fn rewrite(&self, asm: &mut Asm, from: Address, to: Address) {
        match &self.0 {
            Side::Lhs(rows) => {
                let steps: Vec<_> =
                    (0..Self::DEPTH).map(|step| step * 2 * rows.dot.x86.bytes).collect();
                steps.iter().for_each(|&offset| rows.rewrite(asm, from + offset, to + offset));
                rows.sum(asm, &steps.iter().map(|&offset| from + offset).collect::<Vec<_>>());
            }
            Side::Rhs(nibbles) => {
                let x86 = nibbles.x86;
                for offset in (0..Self::DEPTH).map(|step| step * x86.bytes) {
                    let [low, high] = nibbles.load(asm, from + offset);
                    x86.store(asm, low, to + 2 * offset);
                    x86.store(asm, high, to + 2 * offset + x86.bytes);
                }
            }
        }
    }

    fn end(&self, asm: &mut Asm, to: Address) {
        if let Side::Lhs(rows) = &self.0 {
            rows.store_sums(asm, to);
        }
    }
}
