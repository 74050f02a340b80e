//! AArch64: one set of helpers for NEON and SVE, and the recipes that use them.
//!
//! Both multiply by an element of a register, and SVE does so within each 128 bits. So an SVE
//! kernel is the NEON one, with the LHS repeated in every 128 bits.

mod byte_dot;
mod columns;
mod fma;
mod machine;
mod matrix;
mod quantized;
mod results;
mod shuffles;
mod sme;
mod vector;
mod widening;

use crate::asm::Asm;
use crate::recipe::{Backend, Shape};
use crate::scaling::Weights;
use crate::schedule::columns::kernel as along_columns;
use crate::schedule::layout::Layout;
use crate::schedule::mmt4d::kernel;
use byte_dot::ByteDot;
use fma::Fma;
use matrix::Matrix;
use results::Rows;
use sme::Sme;
use tilewright_spec::catalog::Rhs;
use tilewright_spec::{Arch, Isa, Recipe, Tier};
use widening::Widening;

/// AArch64 with one kind of vector.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Arm {
    Neon,
    Sve,
}

pub fn backend(isa: Isa) -> &'static dyn Backend {
    Arm::of(isa)
}

impl Arm {
    fn of(isa: Isa) -> &'static Self {
        if isa == Isa::Sve { &Self::Sve } else { &Self::Neon }
    }

    /// Whether a kernel is likely to meet an in-order core, and has the registers to load ahead.
    fn loads_ahead(self, shape: &Shape) -> bool {
        self == Self::Neon && !shape.strided && shape.block.panels * shape.tile.n0 <= 16
    }
}

impl Backend for Arm {
    fn begin(&self, asm: &mut Asm, tier: Tier) {
        for name in tier.features.names(Arch::Aarch64) {
            // The assembler has its own name for one feature.
            emit!(asm, ".arch_extension {}", name.trim_start_matches("full"));
        }
        if *self == Self::Sve {
            asm.changes("p0");
            emit!(asm, "ptrue p0.b");
        }
    }

    fn on_unit(&self, asm: &mut Asm, body: &dyn Fn(&mut Asm)) {
        sme::streaming(asm, body);
    }

    fn mmt4d(&self, asm: &mut Asm, recipe: Recipe, shape: &Shape, layout: Layout) {
        let rows = &Rows { arm: *self, paired: recipe == Recipe::Matrix };
        match (recipe, shape.rhs) {
            (Recipe::Unit, _) => kernel(asm, shape, layout, &Sme::new(shape), |_, it| Sme::new(it)),
            (Recipe::Fma, Rhs::Panels) => kernel(asm, shape, layout, rows, Fma::new),
            (Recipe::Widening, Rhs::Panels) => kernel(asm, shape, layout, rows, Widening::new),
            (Recipe::ByteDot, Rhs::Panels) => kernel(asm, shape, layout, rows, ByteDot::new),
            (Recipe::Matrix, Rhs::Panels) => kernel(asm, shape, layout, rows, Matrix::new),
            (Recipe::Fma, _) => along_columns(asm, shape, layout, rows, self, Fma::new),
            (Recipe::Widening, _) => along_columns(asm, shape, layout, rows, self, Widening::new),
            (Recipe::ByteDot, _) => along_columns(asm, shape, layout, rows, self, ByteDot::new),
            _ => unreachable!("AArch64 has no {recipe:?}"),
        }
    }

    fn quantized(&self, asm: &mut Asm, recipe: Recipe, weights: &Weights, shape: &Shape) {
        use crate::schedule::quantized::kernel;
        let rows = &Rows { arm: *self, paired: recipe == Recipe::Matrix };
        match recipe {
            Recipe::Matrix => kernel(asm, shape, weights, rows, self, Matrix::new),
            Recipe::ByteDot => kernel(asm, shape, weights, rows, self, ByteDot::new),
            recipe => unreachable!("AArch64 has no {recipe:?} for quantized weights"),
        }
    }
}
