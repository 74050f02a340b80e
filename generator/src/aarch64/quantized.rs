//! Quantized weights: what `sdot` and `smmla` need around a run, and the scaling of its sums.

use super::Arm;
use super::byte_dot::ByteDot;
use super::matrix::Matrix;
use super::vector::{Lanes, Shift};
use crate::asm::{Address, Asm, Reg};
use crate::scaling::{Scalable, Scaling};
use tilewright_spec::Element;

impl Scalable for ByteDot {
    fn start(&self, asm: &mut Asm, sums: &[Reg], rows: usize, at: Address) {
        let words = self.arm.load_words(asm, at, rows);
        for (row, &sum) in sums.iter().enumerate() {
            emit!(asm, "dup {}, {words}.s[{row}]", self.arm.all(sum, Lanes::S));
        }
    }

    fn split(&self, asm: &mut Asm, rhs: Self::Rhs, mask: Reg) -> [Self::Rhs; 2] {
        self.arm.unsigned_nibbles(asm, rhs, mask)
    }
}

impl Scalable for Matrix {
    /// Each segment has two sums of the first row, and then two of the second.
    fn start(&self, asm: &mut Asm, sums: &[Reg], rows: usize, at: Address) {
        let words = self.arm.load_words(asm, at, rows);
        sums.iter().for_each(|&sum| self.arm.set(asm, "zip1", Lanes::S, &[sum, words, words]));
    }

    fn split(&self, asm: &mut Asm, rhs: Self::Rhs, mask: Reg) -> [Self::Rhs; 2] {
        self.arm.unsigned_nibbles(asm, rhs, mask)
    }
}

impl Arm {
    fn load_words(self, asm: &mut Asm, at: Address, count: usize) -> Reg {
        let words = self.indexable(asm, Lanes::S);
        self.load_segment(asm, words, at, 4 * count);
        words
    }

    /// The low nibbles of some vectors of bytes, and their high ones.
    fn unsigned_nibbles(
        self,
        asm: &mut Asm,
        bytes: Vec<Vec<Reg>>,
        mask: Reg,
    ) -> [Vec<Vec<Reg>>; 2] {
        let whole = if self == Self::Neon { Lanes::B } else { Lanes::D };
        let split = |both: &Vec<Reg>| {
            let low = self.vector(asm);
            self.set(asm, "and", whole, &[low, both[0], mask]);
            self.shift(asm, Lanes::B, [both[0]; 2], Shift::Right(4));
            vec![low]
        };
        [bytes.iter().map(split).collect(), bytes]
    }
}

impl Scaling for Arm {
    fn nibble_mask(&self, asm: &mut Asm) -> Reg {
        let (mask, name) = (self.vector(asm), if *self == Self::Neon { "movi" } else { "dup" });
        emit!(asm, "{name} {}, #15", self.all(mask, Lanes::B));
        mask
    }

    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
        if element == Element::F32 {
            return self.load(asm, at, 0);
        }
        let floats = self.vector(asm);
        self.load_widened(asm, element, floats, at, 0);
        floats
    }

    fn convert_sums(&self, asm: &mut Asm, sums: Reg) {
        let predicate = if *self == Self::Neon { "" } else { "p0/m, " };
        emit!(asm, "scvtf {0}, {predicate}{0}", self.all(sums, Lanes::S));
    }

    fn multiply(&self, asm: &mut Asm, sums: Reg, by: Reg) {
        self.set(asm, "fmul", Lanes::S, &[sums, sums, by]);
    }

    fn load_factor(&self, asm: &mut Asm, at: Address) -> Reg {
        self.load_words(asm, at, 1)
    }

    fn add_product(&self, asm: &mut Asm, sums: Reg, vector: Reg, factor: Reg) {
        let [sums, vector] = [sums, vector].map(|reg| self.all(reg, Lanes::S));
        emit!(asm, "fmla {sums}, {vector}, {factor}.s[0]");
    }
}
