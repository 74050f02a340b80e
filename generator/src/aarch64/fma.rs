//! Floats: `fmla` multiplies a vector of columns by one element of a register of rows.

use super::Arm;
use super::results::{is_narrow, row_vectors, sum_lanes};
use crate::asm::{Address, Asm, Reg};
use crate::columns::Turnable;
use crate::recipe::{Recipe, Shape};

pub struct Fma {
    arm: Arm,
    shape: Shape,
}

impl Fma {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self { arm: *Arm::of(shape.tier.isa), shape: *shape }
    }
}

impl Recipe for Fma {
    type Lhs = Reg;
    type Rhs = Vec<Reg>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        let (arm, element) = (self.arm, self.shape.lhs);
        let reg = arm.indexable(asm, sum_lanes(&self.shape));
        arm.load_segment(asm, reg, rows[0], element.bytes(rows.len()));
        if is_narrow(&self.shape, element) {
            arm.widen_segment(asm, element, reg);
        }
        reg
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Vec<Reg> {
        let (arm, element) = (self.arm, self.shape.ty.rhs());
        let load = |index| {
            if !is_narrow(&self.shape, element) {
                return arm.load(asm, at, index);
            }
            let reg = arm.vector(asm);
            arm.load_widened(asm, element, reg, at, index);
            reg
        };
        (0..row_vectors(&self.shape)).map(load).collect()
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Reg, rhs: &Vec<Reg>) {
        let lanes = sum_lanes(&self.shape);
        for (row, sums) in sums.chunks(rhs.len()).enumerate() {
            for (&sum, &columns) in sums.iter().zip(rhs) {
                let [sum, columns] = [sum, columns].map(|reg| self.arm.all(reg, lanes));
                emit!(asm, "fmla {sum}, {columns}, {lhs}.{}[{row}]", lanes.letter());
            }
        }
    }

    fn group(&self) -> usize {
        if self.shape.strided { 1 } else { sum_lanes(&self.shape).count() }
    }

    fn loads_ahead(&self) -> bool {
        self.arm.loads_ahead(&self.shape)
    }
}

impl Turnable for Fma {
    fn rhs(vectors: Vec<Reg>) -> Self::Rhs {
        vectors
    }
}
