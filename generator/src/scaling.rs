//! What the schedule for quantized weights needs from an instruction set, besides its recipe for
//! s8 × s8.

use crate::asm::{Address, Asm, Reg};
use crate::recipe::Recipe;
use tilewright_spec::Element;
use tilewright_spec::catalog::{Family, Form, Products};
use tilewright_spec::quantization::{Field, Scheme, WeightFormat};

/// The weights that one kernel multiplies by.
#[derive(Clone, Copy)]
pub struct Weights {
    pub scheme: Scheme,
    pub products: Products,
    /// Whether the call says what the scales and the offsets are, in place of the scheme.
    pub are_general: bool,
}

impl Weights {
    pub fn of(member: Family, format: WeightFormat) -> Self {
        let (Form::Quantized(bytes), scheme) = (member.form, Scheme::of(format)) else {
            unreachable!("{member} takes no quantized weights")
        };
        Self {
            scheme,
            products: Products::of(bytes, &scheme),
            are_general: format.grouped().is_some(),
        }
    }
}

/// A recipe whose integer sums are started anew for each run, and then scaled as floats.
pub trait Scalable: Recipe {
    /// Starts the sums of a group of rows and a panel, from a word for each row at `at`.
    fn start(&self, asm: &mut Asm, sums: &[Reg], rows: usize, at: Address);

    /// Leaves the sums of a group of rows and a panel as 32-bit integers, row by row.
    fn finish(&self, asm: &mut Asm, sums: &[Reg]) {
        self.untangle(asm, sums);
    }

    /// Loads a tile of bytes as it is.
    fn load_tile(&self, asm: &mut Asm, at: Address) -> Vec<Reg>;

    /// What `load_rhs` would give, for some steps that have been taken out of such tiles.
    fn steps(&self, asm: &mut Asm, steps: Vec<Vec<Reg>>) -> Vec<Self::Rhs>;
}

/// Bytes that the loops need.
#[derive(Clone, Copy)]
pub enum Constant {
    Held(Reg),
    InMemory(Address),
}

/// Instructions on the bytes of codes, and on vectors that have a 32-bit lane for each column of a panel.
pub trait Scaling {
    /// The same byte all over. One that is not the `only` constant may have to stay in memory.
    fn mask(&self, asm: &mut Asm, byte: u8, only: bool) -> Constant;

    /// A table for `look_up`.
    fn table(&self, asm: &mut Asm, words: [u32; 4]) -> Constant;

    /// The field of each of `bytes`, with the bits of any `others`, which are used up.
    fn take(
        &self,
        asm: &mut Asm,
        bytes: Reg,
        field: Field,
        mask: Constant,
        others: Option<Reg>,
    ) -> Reg;

    /// The table's byte for each code.
    fn look_up(&self, asm: &mut Asm, table: Constant, codes: Reg) -> Reg;

    /// Loads s8, or finite f16 or f32, as f32.
    fn load_floats(&self, asm: &mut Asm, element: Element, at: Address) -> Reg;

    /// Loads each byte e as the f32 2^(e − 128), or as zero where that is subnormal.
    fn load_powers(&self, asm: &mut Asm, at: Address) -> Reg;

    /// Turns integers into f32.
    fn convert_sums(&self, asm: &mut Asm, sums: Reg);

    fn multiply(&self, asm: &mut Asm, sums: Reg, by: Reg);

    /// Loads one f32, for `add_product`.
    fn load_factor(&self, asm: &mut Asm, at: Address) -> Reg;

    /// Adds `vector` × `factor` to `sums`, with one rounding.
    fn add_product(&self, asm: &mut Asm, sums: Reg, vector: Reg, factor: Reg);
}
