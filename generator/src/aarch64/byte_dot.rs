//! `sdot`: each lane adds the products of a column's four bytes and four bytes of a row.
//!
//! A column of eight nibbles splits into its even and its odd ones, and the rows are sorted to match.

use super::Arm;
use super::results::row_vectors;
use super::vector::{Lanes, SEGMENT};
use crate::asm::{Address, Asm, Reg};
use crate::columns::Turnable;
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

/// The bytes of two rows of eight, with the even ones of each first.
const EVEN_THEN_ODD: [[u8; 4]; 4] = [[0, 2, 4, 6], [1, 3, 5, 7], [8, 10, 12, 14], [9, 11, 13, 15]];

pub struct ByteDot {
    pub(super) arm: Arm,
    shape: Shape,
    /// [`EVEN_THEN_ODD`], if the RHS is nibbles.
    order: Option<Reg>,
}

impl ByteDot {
    pub fn new(asm: &mut Asm, shape: &Shape) -> Self {
        let arm = *Arm::of(shape.tier.isa);
        let order = (shape.ty.rhs() == Element::S4)
            .then(|| arm.constant(asm, EVEN_THEN_ODD.map(u32::from_le_bytes)));
        Self { arm, shape: *shape, order }
    }
}

impl Recipe for ByteDot {
    type Lhs = Reg;
    /// For each vector of columns, a register for each four products.
    type Rhs = Vec<Vec<Reg>>;

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Reg {
        let (arm, reg) = (self.arm, self.arm.indexable(asm, Lanes::S));
        arm.load_segment(asm, reg, rows[0], rows.len() * self.shape.lhs_row_bytes());
        if let Some(order) = self.order {
            let [bytes, order] = [reg, order].map(|reg| arm.all(reg, Lanes::B));
            emit!(asm, "tbl {bytes}, {{{bytes}}}, {order}");
        }
        reg
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        self.arm.load_bytes(asm, self.shape.ty.rhs(), at, row_vectors(&self.shape))
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Reg, rhs: &Self::Rhs) {
        let (arm, parts) = (self.arm, rhs[0].len());
        let four_bytes = if arm == Arm::Neon { "4b" } else { "b" };
        for part in 0..parts {
            for (row, sums) in sums.chunks(rhs.len()).enumerate() {
                for (&sum, columns) in sums.iter().zip(rhs) {
                    let (sum, columns) = (arm.all(sum, Lanes::S), arm.all(columns[part], Lanes::B));
                    emit!(asm, "sdot {sum}, {columns}, {lhs}.{four_bytes}[{}]", row * parts + part);
                }
            }
        }
    }

    fn group(&self) -> usize {
        if self.shape.strided { 1 } else { SEGMENT / self.shape.lhs_row_bytes() }
    }

    fn loads_ahead(&self) -> bool {
        // Two steps of split nibbles do not fit beside the sums.
        self.order.is_none() && self.arm.loads_ahead(&self.shape)
    }
}

impl Turnable for ByteDot {
    fn rhs(vectors: Vec<Reg>) -> Self::Rhs {
        vectors.into_iter().map(|columns| vec![columns]).collect()
    }
}
