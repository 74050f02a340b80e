//! RISC-V's vector extension, for any VLEN.
//!
//! A row of a tile is a group of four registers of sums. Narrower elements take smaller
//! groups with as many lanes, so the vector length is set once, to N0, and only the width changes.

mod fma;
mod machine;
mod quantized;
mod results;
mod scalars;
mod shuffles;
mod vector;
mod widening;

use crate::asm::Asm;
use crate::recipe::{Backend, Shape};
use crate::scaling::Weights;
use crate::schedule::layout::Layout;
use crate::schedule::mmt4d::kernel;
use fma::Fma;
use tilewright_spec::{Arch, Recipe, Tier};
use widening::Widening;

struct Rvv;

pub fn backend() -> &'static dyn Backend {
    &Rvv
}

impl Backend for Rvv {
    /// The extensions are known only within the kernel, so that the program runs on any CPU.
    fn begin(&self, asm: &mut Asm, tier: Tier) {
        let names: Vec<_> = tier.features.names(Arch::Riscv64).collect();
        emit!(asm, ".option push");
        emit!(asm, ".option arch, +zicbop, +{}", names.join(", +"));
    }

    fn mmt4d(&self, asm: &mut Asm, recipe: Recipe, shape: &Shape, layout: Layout) {
        results::begin(asm, shape);
        match recipe {
            Recipe::Fma => kernel(asm, shape, layout, self, Fma::new),
            Recipe::Widening => kernel(asm, shape, layout, self, Widening::new),
            _ => unreachable!("RISC-V has no {recipe:?}"),
        }
    }

    fn quantized(&self, asm: &mut Asm, _: Recipe, weights: &Weights, shape: &Shape) {
        results::begin(asm, shape);
        crate::schedule::quantized::kernel(asm, shape, weights, self, self, Widening::new);
    }
}
