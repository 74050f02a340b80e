//! `vwmacc` and its float kin: 16-bit operands, whose exact products go into 32-bit sums.
//! Narrower integers are extended to 16 bits first.

use super::scalars::{Load, Scalars};
use super::vector;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

pub struct Widening {
    shape: Shape,
}

impl Widening {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self { shape: *shape }
    }
}

impl Recipe for Widening {
    type Lhs = Scalars;
    /// For each place along K0, the columns.
    type Rhs = Vec<Reg>;

    /// All rows are one group, so that their loads can run ahead.
    fn group(&self) -> usize {
        self.shape.block.rows
    }

    fn enter(&self, asm: &mut Asm) {
        vector::set_width(asm, 16);
    }

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Self::Lhs {
        let element = self.shape.lhs;
        let place = |k| rows.iter().map(move |&row| row + element.bytes(k));
        let places: Vec<_> = (0..self.shape.tile.k0).flat_map(place).collect();
        Scalars::new(asm, Load::AsItIs(element), &places)
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        let (element, at) = (self.shape.ty.rhs(), vector::step(asm, &self.shape, at));
        let words: Vec<_> = (0..self.shape.tile.k0).map(|_| vector::columns(asm, 16)).collect();
        if element.bits() == 16 {
            vector::load(asm, 16, words[0], at);
            return words;
        }
        // Bytes are split and widened at their own width, where an operation is half as long.
        let bytes: Vec<_> = words.iter().map(|&words| vector::part(asm, words, 1)).collect();
        vector::load(asm, 8, bytes[0], at);
        vector::set_width(asm, 8);
        if let [low, high] = bytes[..] {
            emit!(asm, "vsra.vi {high}, {low}, 4");
            emit!(asm, "vsll.vi {low}, {low}, 4");
            emit!(asm, "vsra.vi {low}, {low}, 4");
        }
        for (words, bytes) in words.iter().zip(bytes) {
            emit!(asm, "vwcvt.x.x.v {words}, {bytes}");
        }
        vector::set_width(asm, 16);
        words
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: &Self::Rhs) {
        let instruction = match self.shape.ty.rhs() {
            Element::F16 => "vfwmacc.vf",
            Element::Bf16 => "vfwmaccbf16.vf",
            _ => "vwmacc.vx",
        };
        let operands = rhs.iter().flat_map(|&columns| sums.iter().map(move |&sum| (sum, columns)));
        lhs.multiply_add(asm, instruction, operands);
    }
}
