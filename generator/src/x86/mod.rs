//! x86-64: one set of helpers for every vector width, and the recipes that use them.

mod amx;
mod bf16_dot;
mod bias;
mod byte_dot;
mod columns;
mod dot;
mod fma;
mod machine;
mod mask;
mod merged;
mod paired;
mod quantized;
mod results;
mod shuffles;
mod vector;
mod widening;
mod winograd;
mod word_dot;

use crate::asm::Asm;
use crate::recipe::{Backend, Preparation, Shape};
use crate::scaling::Weights;
use crate::schedule::layout::Layout;
use crate::schedule::mmt4d::kernel;
use crate::schedule::{columns::kernel as along_columns, prepare};
use amx::Amx;
use bf16_dot::Bf16Dot;
use bias::{Biased, ReadsBiased};
use byte_dot::{ByteDot, PreparedNibbles, SummedBytes, UnsignedBytes};
use fma::Fma;
use merged::Merged;
use paired::Paired;
use tilewright_spec::catalog::Rhs;
use tilewright_spec::{Element, Isa, Operand, Recipe};
use widening::Widening;
use winograd::Words;
use word_dot::{Pairs, WordDot};

/// x86-64 with vectors of one width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct X86 {
    /// The width of a vector.
    bytes: usize,
    /// Whether instructions have the three operands of AVX, and not the two of SSE.
    avx: bool,
}

impl X86 {
    pub fn of(isa: Isa) -> &'static Self {
        match isa {
            Isa::Sse => &Self { bytes: 16, avx: false },
            Isa::Avx128 => &Self { bytes: 16, avx: true },
            Isa::Avx => &Self { bytes: 32, avx: true },
            _ => &Self { bytes: 64, avx: true },
        }
    }

    /// The 32-bit lanes in a vector.
    fn lanes(self) -> usize {
        self.bytes / 4
    }

    /// The sums in a vector.
    fn columns(self, shape: &Shape) -> usize {
        self.bytes / shape.sum_bytes()
    }

    /// The narrowest vectors that hold `bytes`.
    fn fitted(self, bytes: usize) -> Self {
        Self { bytes: bytes.clamp(16, self.bytes), ..self }
    }
}

/// How the names of instructions on a kernel's floats end.
fn packed(shape: &Shape) -> &'static str {
    if shape.sum_bytes() == 8 { "pd" } else { "ps" }
}

impl Backend for X86 {
    fn mmt4d(&self, asm: &mut Asm, recipe: Recipe, shape: &Shape, layout: Layout) {
        if shape.masked && self.bytes == 64 {
            self.mask(asm, shape);
        }
        match (recipe, paired::suits(shape)) {
            (Recipe::Fma, _) if shape.rhs != Rhs::Panels => {
                along_columns(asm, shape, layout, self, self, Fma::turned)
            }
            (Recipe::WordDot, _) if shape.rhs != Rhs::Panels => {
                along_columns(asm, shape, layout, self, self, WordDot::prepared)
            }
            (Recipe::Unit, _) => kernel(asm, shape, layout, &Amx::new(shape), |_, it| Amx::new(it)),
            (Recipe::Widening, _) => kernel(asm, shape, layout, self, Widening::new),
            (Recipe::Fma, true) => kernel(asm, shape, layout, self, Paired::of(Fma::new)),
            (Recipe::Fma, false) => kernel(asm, shape, layout, self, Fma::new),
            (Recipe::Bf16Dot, _) => kernel(asm, shape, layout, self, Bf16Dot::new),
            (Recipe::WordDot, true) => kernel(asm, shape, layout, self, Paired::of(WordDot::new)),
            (Recipe::WordDot, false) => kernel(asm, shape, layout, self, WordDot::new),
            (Recipe::ByteDot, _) if shape.lhs == Element::U8 => {
                kernel(asm, shape, layout, self, UnsignedBytes::new)
            }
            (Recipe::ByteDot, _) if shape.strided => {
                kernel(asm, shape, layout, self, SummedBytes::new)
            }
            (Recipe::ByteDot, true) => kernel(asm, shape, layout, self, Paired::of(ByteDot::new)),
            (Recipe::ByteDot, false) => kernel(asm, shape, layout, self, ByteDot::new),
            _ => unreachable!("x86 has no {recipe:?} for packed operands"),
        }
    }

    fn quantized(&self, asm: &mut Asm, _: Recipe, weights: &Weights, shape: &Shape) {
        let recipe = |asm: &mut Asm, shape: &Shape| quantized::Bytes::new(asm, shape, weights);
        crate::schedule::quantized::kernel(asm, shape, weights, self, self, recipe);
    }
}

/// The writers of a recipe's kernels for prepared operands, and the form that they agree on.
pub struct Prepared {
    pub block: fn(&mut Asm, &Shape),
    pub prepare: fn(&mut Asm, &Shape, Operand),
    pub depth: usize,
    pub row_bytes: usize,
    /// The bytes that a row or column gets for `depth` steps.
    pub deep_row_bytes: usize,
}

/// How `recipe` prepares its operands. Only nibbles come in tiles with a K0 of 8.
pub fn preparation(recipe: Recipe, k0: usize) -> Prepared {
    fn of<P: Preparation>() -> Prepared {
        let block = |asm: &mut Asm, shape: &Shape| {
            let layout = Layout::prepared::<P>(asm, shape);
            kernel(asm, shape, layout, X86::of(shape.tier.isa), P::recipe);
        };
        Prepared {
            block,
            prepare: prepare::kernel::<P>,
            depth: P::DEPTH,
            row_bytes: P::ROW_BYTES,
            deep_row_bytes: P::DEEP_ROW_BYTES,
        }
    }
    match recipe {
        Recipe::Winograd => of::<Words>(),
        Recipe::WordDot if k0 == 8 => of::<Pairs<8>>(),
        Recipe::WordDot => of::<Pairs<2>>(),
        Recipe::ByteDot if k0 == 8 => of::<Biased<PreparedNibbles>>(),
        Recipe::ByteDot if k0 == 2 => of::<Merged>(),
        Recipe::ByteDot => of::<Biased<SummedBytes>>(),
        _ => unreachable!("{recipe:?} has no prepared form"),
    }
}
