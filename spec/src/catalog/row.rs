//! One row of the catalog: the mmt4d kernels for a type and a tile on a tier.

use crate::{Arch, Isa, MatmulType, Recipe, Rounding, Target, Tier, Tile};
use core::fmt;

/// The part of the result that one kernel holds in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// Rows: all of a tile's, or an equal share of them.
    pub rows: usize,
    /// RHS panels side by side, each as wide as a tile.
    pub panels: usize,
}

/// The mmt4d kernels for one type and tile. There is always one that computes a single tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Row {
    /// The CPUs that run them.
    pub tier: Tier,
    /// The element types.
    pub ty: MatmulType,
    /// How a step is done.
    pub recipe: Recipe,
    /// The layout of the operands.
    pub tile: Tile,
    /// How sums are rounded.
    pub rounding: Rounding,
    /// Whether IREE's tile query may answer with it.
    pub answers_query: bool,
    /// A block of several panels, for calls of many tiles.
    pub span: Option<Block>,
    /// A faster block for large calls, whose recipe first rewrites both operands into scratch.
    pub prepared: Option<(Recipe, Block)>,
}

/// Enough streams of the RHS to hide a multiply-add's latency, and few enough to have a pointer each.
const MAX_PANELS: usize = 4;

pub(super) const fn family(tier: Tier, ty: MatmulType, recipe: Recipe) -> Row {
    let (tile, rounding) = (Tile::new(1, 1, 1), Rounding::Reproducible);
    Row { tier, ty, recipe, tile, rounding, answers_query: true, span: None, prepared: None }
}

impl Row {
    pub(super) const fn tile(self, m0: usize, n0: usize, k0: usize) -> Self {
        Self { tile: Tile::new(m0, n0, k0), ..self }
    }

    pub(super) const fn block(self, rows: usize, panels: usize) -> Self {
        Self { span: Some(Block { rows, panels }), ..self }
    }

    pub(super) const fn prepared(self, recipe: Recipe, rows: usize, panels: usize) -> Self {
        Self { prepared: Some((recipe, Block { rows, panels })), ..self }
    }

    pub(super) const fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    /// Keeps a tile that IREE does not expect for our own API.
    pub(super) const fn unqueried(self) -> Self {
        Self { answers_query: false, ..self }
    }

    /// A family's rows, lowest first.
    pub fn members(self) -> impl Iterator<Item = Self> {
        super::heights(self.tile.m0).map(move |m0| self.narrowed(m0))
    }

    /// A family's row for tiles of `m0` rows. Registers freed by fewer rows go to more panels.
    pub const fn narrowed(self, m0: usize) -> Self {
        if m0 == self.tile.m0 {
            return self;
        }
        let widest = match self.span {
            Some(block) => block,
            None => Block { rows: self.tile.m0, panels: 1 },
        };
        let span = match widest.rows * widest.panels / m0 {
            _ if m0 >= widest.rows => self.span,
            0 | 1 => None,
            panels @ ..MAX_PANELS => Some(Block { rows: m0, panels }),
            _ => Some(Block { rows: m0, panels: MAX_PANELS }),
        };
        Self { tile: Tile { m0, ..self.tile }, span, prepared: None, ..self }
    }

    /// The widest tile that the row computes on `target`.
    #[inline]
    pub fn tile_on(&self, target: Target) -> Tile {
        Tile { n0: self.tile.n0 * self.tier.isa.scale(target), ..self.tile }
    }

    /// Whether the row computes `tile` on `target`, rounding as asked.
    #[inline(always)]
    pub fn serves(&self, target: Target, tile: Tile, rounding: Rounding) -> bool {
        let widest = self.tile_on(target);
        // RVV's vector length register lets a kernel take fewer columns.
        let fewer = target.arch == Arch::Riscv64 && (1..widest.n0).contains(&tile.n0);
        self.tier.runs_on(target)
            && (widest == tile || fewer && widest == Tile { n0: widest.n0, ..tile })
            && self.rounds(rounding)
            && !self.is_needlessly_unfused(target)
    }

    /// SSE2 rounds each product, which would make the bits depend on the tile where AVX2 does not.
    #[inline]
    fn is_needlessly_unfused(&self, target: Target) -> bool {
        self.tier.isa == Isa::Sse && self.ty.lhs().is_float() && Tier::AVX2.runs_on(target)
    }

    /// Whether the row's own way of rounding is one that `asked` allows.
    #[inline]
    pub fn rounds(&self, asked: Rounding) -> bool {
        match asked {
            Rounding::Reproducible => self.rounding == asked,
            Rounding::EachStep if self.ty.has_narrow_result() => self.rounding == asked,
            Rounding::EachStep | Rounding::Fast => self.rounding != Rounding::EachStep,
        }
    }
}

/// The name of the one-tile kernel, which the names of the others extend.
impl fmt::Display for Row {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Tile { m0, n0, k0 } = self.tile;
        let (n0, unit) = self.tier.isa.columns_in_names(n0);
        write!(f, "mmt4d_{}_{m0}x{n0}{unit}x{k0}_{}", self.ty, self.tier.name)?;
        f.write_str(if self.rounding == Rounding::EachStep { "_eachstep" } else { "" })
    }
}
