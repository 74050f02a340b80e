//! `smmla` and `bfmmla`: each segment adds the 2×2 products of two rows and two columns.
//!
//! Columns of sixteen nibbles split into their even and odd ones, and so do the rows.

use super::Arm;
use super::results::row_vectors;
use super::vector::{Lanes, SEGMENT};
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

pub struct Matrix {
    pub(super) arm: Arm,
    shape: Shape,
}

impl Matrix {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self { arm: *Arm::of(shape.tier.isa), shape: *shape }
    }

    fn has_nibbles(&self) -> bool {
        self.shape.ty.rhs() == Element::S4
    }

    fn load_segment(&self, asm: &mut Asm, at: Address, bytes: usize) -> Reg {
        let reg = self.arm.vector(asm);
        self.arm.load_segment(asm, reg, at, bytes);
        reg
    }

    /// Zips or unzips each two registers of sums, by pairs of columns, in place.
    fn permute(&self, asm: &mut Asm, name: &str, sums: &[Reg]) {
        for [upper, lower] in one_above_the_other(sums) {
            let (arm, first) = (self.arm, self.arm.vector(asm));
            arm.set(asm, &format!("{name}1"), Lanes::D, &[first, upper, lower]);
            arm.set(asm, &format!("{name}2"), Lanes::D, &[lower, upper, lower]);
            arm.copy(asm, upper, first);
        }
    }
}

/// The registers of two rows that have the same columns.
fn one_above_the_other(sums: &[Reg]) -> impl Iterator<Item = [Reg; 2]> {
    let (upper, lower) = sums.split_at(sums.len() / 2);
    upper.iter().zip(lower).map(|(&upper, &lower)| [upper, lower])
}

impl Recipe for Matrix {
    /// A register for each instruction that a sum takes in a step.
    type Lhs = Vec<Reg>;
    /// The same, for each vector of columns.
    type Rhs = Vec<Vec<Reg>>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Vec<Reg> {
        if let (true, &[upper, lower]) = (self.shape.strided, rows) {
            let [upper, lower] = [upper, lower].map(|at| self.load_segment(asm, at, SEGMENT / 2));
            self.arm.set(asm, "zip1", Lanes::D, &[upper, upper, lower]);
            return vec![upper];
        } else if !self.has_nibbles() {
            return vec![self.load_segment(asm, rows[0], rows.len() * self.shape.lhs_row_bytes())];
        }
        assert!(self.arm == Arm::Neon, "SVE's uzp does not keep to segments");
        let rows: Vec<_> = rows.iter().map(|&at| self.load_segment(asm, at, SEGMENT)).collect();
        self.arm.permute(asm, "uzp", Lanes::B, [rows[0], rows[rows.len() - 1]]).into()
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        self.arm.load_bytes(asm, self.shape.ty.rhs(), at, 2 * row_vectors(&self.shape))
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Vec<Reg>, rhs: &Self::Rhs) {
        let arm = self.arm;
        let (name, lanes) =
            if self.shape.lhs.is_float() { ("bfmmla", Lanes::H) } else { ("smmla", Lanes::B) };
        for (part, &rows) in lhs.iter().enumerate() {
            for (sum, columns) in one_above_the_other(sums).flatten().zip(rhs) {
                let [rows, columns] = [rows, columns[part]].map(|reg| arm.all(reg, lanes));
                emit!(asm, "{name} {}, {rows}, {columns}", arm.all(sum, Lanes::S));
            }
        }
    }

    fn group(&self) -> usize {
        2
    }

    /// A strip has too many sums to hold all its panels too.
    fn rhs_is_large(&self) -> bool {
        self.shape.strided
    }

    fn tangle(&self, asm: &mut Asm, sums: &[Reg]) {
        self.permute(asm, "zip", sums);
    }

    fn untangle(&self, asm: &mut Asm, sums: &[Reg]) {
        self.permute(asm, "uzp", sums);
    }
}
