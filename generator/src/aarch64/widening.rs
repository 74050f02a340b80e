//! NEON's `smlal` and `fmlal`: eight 16-bit columns times one element, into two vectors of sums.
//!
//! Narrower integers are widened to 16 bits first. A product of two f16 is exact in f32, so `fmlal`
//! gives the bits of widening and then `fmla`.

use super::Arm::Neon;
use super::results::row_vectors;
use super::vector::{Lanes, Shift};
use crate::asm::{Address, Asm, Reg};
use crate::columns::Turnable;
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

/// The 16-bit elements in a register.
const WORDS: usize = 8;

pub struct Widening(Shape);

impl Widening {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self(*shape)
    }

    /// Eight columns, as a register for each of the K0 products.
    fn load_columns(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let (element, reg) = (self.0.ty.rhs(), Neon.vector(asm));
        load_words(asm, reg, element, at, WORDS * self.0.tile.k0);
        match element {
            Element::S4 => Neon.signed_nibbles(asm, Lanes::H, reg).into(),
            Element::U4 => {
                let high = Neon.vector(asm);
                Neon.shift(asm, Lanes::H, [high, reg], Shift::Right(4));
                emit!(asm, "bic {reg}.8h, #0xF0");
                vec![reg, high]
            }
            _ => vec![reg],
        }
    }
}

/// Loads `count` elements into 16-bit lanes. Two nibbles share one.
fn load_words(asm: &mut Asm, to: Reg, element: Element, at: Address, count: usize) {
    Neon.load_segment(asm, to, at, element.bytes(count));
    match element {
        Element::S8 | Element::S4 => emit!(asm, "sxtl {to}.8h, {to}.8b"),
        Element::U4 => emit!(asm, "uxtl {to}.8h, {to}.8b"),
        _ => {}
    }
}

impl Recipe for Widening {
    type Lhs = Reg;
    type Rhs = Vec<Vec<Reg>>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        let reg = Neon.indexable(asm, Lanes::H);
        load_words(asm, reg, self.0.lhs, rows[0], rows.len() * self.0.tile.k0);
        reg
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        let Shape { ty, tile, .. } = self.0;
        let columns = (0..tile.n0).step_by(WORDS);
        columns.map(|first| self.load_columns(asm, at + ty.rhs().bytes(first * tile.k0))).collect()
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Reg, rhs: &Self::Rhs) {
        let k0 = self.0.tile.k0;
        let (name, upper) = if self.0.lhs.is_float() { ("fmlal", "4h") } else { ("smlal", "8h") };
        for k in 0..k0 {
            for (row, sums) in sums.chunks(row_vectors(&self.0)).enumerate() {
                for ([low, high], columns) in sums.as_chunks().0.iter().zip(rhs) {
                    let (columns, index) = (columns[k], row * k0 + k);
                    emit!(asm, "{name} {low}.4s, {columns}.4h, {lhs}.h[{index}]");
                    emit!(asm, "{name}2 {high}.4s, {columns}.{upper}, {lhs}.h[{index}]");
                }
            }
        }
    }

    fn group(&self) -> usize {
        if self.0.strided { 1 } else { WORDS / self.0.tile.k0 }
    }

    fn loads_ahead(&self) -> bool {
        Neon.loads_ahead(&self.0)
    }
}

impl Turnable for Widening {
    fn rhs(vectors: Vec<Reg>) -> Self::Rhs {
        vectors.into_iter().map(|columns| vec![columns]).collect()
    }
}
