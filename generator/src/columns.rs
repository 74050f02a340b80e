//! What the schedule needs from an instruction set, for an RHS that is contiguous along K.

use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

/// A recipe that can take its RHS from [`Columns::turn`].
pub trait Turnable: Recipe {
    /// A step of a panel, from its vectors of columns.
    fn rhs(vectors: Vec<Reg>) -> Self::Rhs;
}

/// The columns whose split sums become one vector of sums.
pub const SPLIT_COLUMNS: usize = 4;

/// The instructions that read columns where they lie.
pub trait Columns {
    /// How many steps are turned at once.
    fn turned_steps(&self, shape: &Shape) -> usize;

    /// Loads one step of the panel at `at`, or as many as are turned at once. Each is its vectors of
    /// columns, widened for the recipe.
    fn turn(&self, asm: &mut Asm, shape: &Shape, at: Address, steps: usize) -> Vec<Vec<Reg>>;

    /// How many lanes a sum is split among.
    fn split_steps(&self, shape: &Shape) -> usize;

    /// Loads so many steps of a row or a column, as wide as the sums.
    fn load_steps(&self, asm: &mut Asm, element: Element, at: Address) -> Reg;

    /// Adds the product in each lane to the same lane of `sum`.
    fn multiply_add_lanes(&self, asm: &mut Asm, shape: &Shape, sum: Reg, factors: [Reg; 2]);

    /// A register for each of `sums`, which has it in one lane. The first is `sums` itself.
    fn split(&self, asm: &mut Asm, shape: &Shape, sums: Reg) -> [Reg; SPLIT_COLUMNS];

    /// Undoes `split`, by adding up the lanes of each.
    fn join(&self, asm: &mut Asm, shape: &Shape, sums: [Reg; SPLIT_COLUMNS]);
}

/// Where one column of the panel at `at` is. Past the last, the call repeats that one.
pub fn column(asm: &mut Asm, at: Address, column: usize) -> Address {
    if column == 0 { at } else { asm.machine.column(asm, at, column) }
}
