//! What the schedule for quantized weights needs from an instruction set, besides its recipe for
//! s8 × s8.

use crate::asm::{Address, Asm, Reg};
use crate::recipe::Recipe;
use tilewright_spec::Element;

/// A recipe whose integer sums are started anew for each run, and then scaled as floats.
pub trait Scalable: Recipe {
    /// Starts the sums of a group of rows and a panel, from a word for each row at `at`.
    fn start(&self, asm: &mut Asm, sums: &[Reg], rows: usize, at: Address);

    /// Leaves the sums of a group of rows and a panel as 32-bit integers, row by row.
    fn finish(&self, asm: &mut Asm, sums: &[Reg]) {
        self.untangle(asm, sums);
    }

    /// The low and the high nibbles of a step, as two steps. `mask` is [`Scaling::nibble_mask`].
    fn split(&self, asm: &mut Asm, rhs: Self::Rhs, mask: Reg) -> [Self::Rhs; 2];
}

/// Instructions on vectors that have a 32-bit lane for each column of a panel.
pub trait Scaling {
    /// A register with which to keep the low four bits of each weight.
    fn nibble_mask(&self, asm: &mut Asm) -> Reg;

    /// Loads finite f16 or f32, as f32.
    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg;

    /// Turns integers into f32.
    fn convert_sums(&self, asm: &mut Asm, sums: Reg);

    fn multiply(&self, asm: &mut Asm, sums: Reg, by: Reg);

    /// Loads one f32, for `add_product`.
    fn load_factor(&self, asm: &mut Asm, at: Address) -> Reg;

    /// Adds `vector` × `factor` to `sums`, with one rounding.
    fn add_product(&self, asm: &mut Asm, sums: Reg, vector: Reg, factor: Reg);
}

/// Two steps of a recipe for bytes, whose weights share their bytes.
pub struct Nibbles<'a, R> {
    pub bytes: &'a R,
    pub mask: Reg,
    /// From the first step of the LHS to the second.
    pub lhs_step: usize,
}

impl<R: Scalable> Recipe for Nibbles<'_, R> {
    type Lhs = [R::Lhs; 2];
    type Rhs = [R::Rhs; 2];

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Self::Lhs {
        [0, self.lhs_step].map(|step| {
            self.bytes.load_lhs(asm, &Vec::from_iter(rows.iter().map(|&row| row + step)))
        })
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Self::Rhs {
        let both = self.bytes.load_rhs(asm, at);
        self.bytes.split(asm, both, self.mask)
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Self::Lhs, rhs: &Self::Rhs) {
        lhs.iter().zip(rhs).for_each(|(lhs, rhs)| self.bytes.multiply_add(asm, sums, lhs, rhs));
    }

    fn group(&self) -> usize {
        self.bytes.group()
    }
}
