//! Moves sums between AArch64 registers and the result.

use super::Arm;
use super::vector::{Lanes, Shift};
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Results, Shape};
use tilewright_spec::{Element, Rounding};

/// Sums that lie in registers as they do in a row of the result.
pub struct Rows {
    pub arm: Arm,
    /// Whether the recipe sums two rows at once. A lone row then has the registers of two.
    pub paired: bool,
}

/// The width of a kernel's sums.
pub fn sum_lanes(shape: &Shape) -> Lanes {
    if shape.rounding == Rounding::EachStep { Lanes::H } else { Lanes::of_bytes(shape.sum_bytes()) }
}

/// The registers that a row of a tile's sums fills.
pub fn row_vectors(shape: &Shape) -> usize {
    shape.tile.n0 / sum_lanes(shape).count()
}

/// Whether `element` has to be widened to match the sums.
pub fn is_narrow(shape: &Shape, element: Element) -> bool {
    Lanes::of_bytes(element.bytes(1)) != sum_lanes(shape)
}

impl Results for Rows {
    fn sums(&self, asm: &mut Asm, shape: &Shape, row: usize) -> Vec<Reg> {
        let is_lone = row.is_multiple_of(2) && row + 1 == shape.block.rows;
        let rows = if self.paired && is_lone { 2 } else { 1 };
        (0..rows * row_vectors(shape)).map(|_| self.arm.vector(asm)).collect()
    }

    fn zero(&self, asm: &mut Asm, sum: Reg) {
        // Writing a NEON register clears the rest of the SVE one.
        emit!(asm, "movi {}.2d, #0", sum.view("v"));
    }

    fn load(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address) {
        let element = shape.ty.out();
        for (index, &sum) in sums[..row_vectors(shape)].iter().enumerate() {
            if is_narrow(shape, element) {
                self.arm.load_widened(asm, element, sum, at, index);
            } else {
                self.arm.load_into(asm, sum, at, index);
            }
        }
    }

    fn store(&self, asm: &mut Asm, shape: &Shape, sums: &[Reg], at: Address) {
        let (arm, element) = (self.arm, shape.ty.out());
        let almost_half = (element == Element::Bf16).then(|| arm.constant(asm, [0x7FFF; 4]));
        for (index, &sum) in sums[..row_vectors(shape)].iter().enumerate() {
            if let Some(almost_half) = almost_half {
                self.round_to_bf16(asm, sum, almost_half);
            }
            if is_narrow(shape, element) {
                arm.store_narrowed(asm, element, sum, at, index);
            } else {
                arm.store(asm, sum, at, index);
            }
        }
    }
}

impl Rows {
    /// Rounds the upper half to nearest even, by adding `almost_half` and that half's lowest bit.
    /// Nothing carries in a NaN, whose lower half is zero: it is a bf16 or the default one.
    fn round_to_bf16(&self, asm: &mut Asm, sum: Reg, almost_half: Reg) {
        let (arm, odd) = (self.arm, self.arm.vector(asm));
        arm.shift(asm, Lanes::S, [odd, sum], Shift::Left(15));
        arm.shift(asm, Lanes::S, [odd, odd], Shift::Right(31));
        for addend in [almost_half, odd] {
            arm.set(asm, "add", Lanes::S, &[sum, sum, addend]);
        }
    }
}
