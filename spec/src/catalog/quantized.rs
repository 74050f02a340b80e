//! The catalog's entries for quantized weights.

use super::{Block, heights};
use crate::Recipe::{ByteDot, Matrix, Widening};
use crate::quantization::Bits::{self, Eight, Four};
use crate::{Isa, Recipe, Target, Tier, Tile};
use core::fmt;

/// A later family is preferred. The numbers are the rows, N0, K0 and the panels of its tallest block.
#[rustfmt::skip]
pub(super) const FAMILIES: &[Quantized] = &[
    family(Tier::AVX2, Four, ByteDot, [6, 8, 4, 1]),
    family(Tier::AVX2, Eight, ByteDot, [6, 8, 4, 1]),
    family(Tier::AVXVNNI, Four, ByteDot, [6, 8, 4, 1]),
    family(Tier::AVXVNNI, Eight, ByteDot, [6, 8, 4, 1]),
    family(Tier::AVX512VNNI, Four, ByteDot, [6, 16, 4, 2]),
    family(Tier::AVX512VNNI, Eight, ByteDot, [6, 16, 4, 2]),

    family(Tier::DOTPROD, Four, ByteDot, [8, 4, 4, 1]),
    family(Tier::DOTPROD, Eight, ByteDot, [8, 4, 4, 1]),
    family(Tier::SVE, Four, ByteDot, [8, 4, 4, 1]),
    family(Tier::SVE, Eight, ByteDot, [8, 4, 4, 1]),
    family(Tier::I8MM, Four, Matrix, [8, 4, 8, 1]),
    family(Tier::I8MM, Eight, Matrix, [8, 4, 8, 1]),
    family(Tier::SVE_I8MM, Four, Matrix, [8, 4, 8, 1]),
    family(Tier::SVE_I8MM, Eight, Matrix, [8, 4, 8, 1]),

    family(Tier::RVV, Four, Widening, [3, 16, 1, 1]),
    family(Tier::RVV, Eight, Widening, [3, 16, 1, 1]),
];

/// The kernel that multiplies a strip of 8-bit activations by panels of quantized weights. It sums
/// each run with a recipe for s8 × s8, and scales that into f32. The rest of the format is the call's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quantized {
    /// The CPUs that run it.
    pub tier: Tier,
    /// The width of the weights.
    pub bits: Bits,
    /// How a step is done.
    pub recipe: Recipe,
    /// The rows of the strip, and the tile of the weights. N0 is one vector of sums.
    pub tile: Tile,
    /// The panels side by side: a power of two.
    pub panels: usize,
}

const fn family(tier: Tier, bits: Bits, recipe: Recipe, sizes: [usize; 4]) -> Quantized {
    let [m0, n0, k0, panels] = sizes;
    Quantized { tier, bits, recipe, tile: Tile::new(m0, n0, k0), panels }
}

impl Quantized {
    /// The most panels in a block: enough streams to keep memory busy.
    pub const MOST_PANELS: usize = 4;

    /// A family's kernels, lowest first. Registers freed by fewer rows go to more panels.
    pub fn members(self) -> impl Iterator<Item = Self> {
        let tallest = self.tile.m0;
        heights(tallest).map(move |m0| {
            let panels = (1 << (tallest * self.panels / m0).ilog2()).min(Self::MOST_PANELS);
            Self { tile: Tile { m0, ..self.tile }, panels, ..self }
        })
    }

    /// What it holds in registers.
    pub const fn block(self) -> Block {
        Block { rows: self.tile.m0, panels: self.panels }
    }

    /// The tile on `target`.
    pub fn tile_on(self, target: Target) -> Tile {
        Tile { n0: self.tile.n0 * self.tier.isa.scale(target), ..self.tile }
    }

    /// The code that it multiplies as zero. Only `vpdpbusd` takes a whole byte as unsigned.
    pub const fn zero(self) -> u8 {
        if matches!(self.bits, Eight) && !self.tier.has_vnni() { 128 } else { 0 }
    }

    /// Whether it sums a run in the two 16-bit halves of a lane, which are then added.
    pub const fn sums_in_halves(self) -> bool {
        matches!((self.tier.isa, self.bits), (Isa::Avx, Four)) && !self.tier.has_vnni()
    }
}

/// The kernel's name.
impl fmt::Display for Quantized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tier, bits, tile: Tile { m0, n0, k0 }, .. } = *self;
        let (n0, unit) = tier.isa.columns_in_names(n0);
        write!(f, "matmul_q{}_{m0}x{n0}{unit}x{k0}_{}", bits as u8, tier.name)
    }
}
