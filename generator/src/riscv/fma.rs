//! Floats: `vfmacc` multiplies each row's element into a group of columns. Operands that are
//! narrower than the sums are widened first.

use super::results::sum_bits;
use super::scalars::{Load, Scalars};
use super::vector;
use crate::asm::{Address, Asm, Reg};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::Element;

pub struct Fma {
    shape: Shape,
}

impl Fma {
    pub fn new(_: &mut Asm, shape: &Shape) -> Self {
        Self { shape: *shape }
    }

    fn widens(&self, element: Element) -> bool {
        element.bits() < sum_bits(&self.shape)
    }
}

impl Recipe for Fma {
    type Lhs = Scalars;
    type Rhs = Reg;

    /// All rows are one group, so that their loads can run ahead.
    fn group(&self) -> usize {
        self.shape.block.rows
    }

    fn load_lhs(&self, asm: &mut Asm, rows: &[Address]) -> Scalars {
        let load = match self.shape.lhs {
            Element::Bf16 => Load::Bf16AsF32,
            _ if self.staged_row_bytes().is_some() => Load::AsItIs(Element::F32),
            element => Load::AsItIs(element),
        };
        Scalars::new(asm, load, rows)
    }

    fn load_rhs(&self, asm: &mut Asm, at: Address) -> Reg {
        let columns = vector::columns(asm, sum_bits(&self.shape));
        let at = vector::step(asm, &self.shape, at);
        match self.shape.ty.rhs() {
            half if self.widens(half) => vector::load_as_f32(asm, half, columns, at),
            element => vector::load(asm, element.bits(), columns, at),
        }
        columns
    }

    fn multiply_add(&self, asm: &mut Asm, sums: &[Reg], lhs: &Scalars, columns: &Reg) {
        lhs.multiply_add(asm, "vfmacc.vf", sums.iter().map(|&sum| (sum, *columns)));
    }

    /// Zvfhmin converts f16 only in vectors.
    fn staged_row_bytes(&self) -> Option<usize> {
        (self.shape.lhs == Element::F16 && self.widens(Element::F16)).then_some(4)
    }

    fn stage(&self, asm: &mut Asm, from: Address, to: Address) {
        let (halves, floats) = (vector::group(asm, 1), vector::group(asm, 2));
        emit!(asm, "vsetivli zero, {}, e16, m1, ta, ma", self.shape.block.rows);
        vector::load(asm, 16, halves, from);
        emit!(asm, "vfwcvt.f.f.v {floats}, {halves}");
        vector::store(asm, 32, floats, to);
        vector::set_columns(asm, 32);
    }
}
