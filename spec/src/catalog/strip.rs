//! The catalog's entries for whole matmuls.

use crate::{Isa, MatmulType, Recipe, Target, Tier, Tile};
use core::fmt;

/// The kernels that multiply a few rows of the LHS by panels of the RHS. Every stride is the
/// caller's, so they read row-major operands, and write the result, where those lie.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Strip {
    /// The CPUs that run them.
    pub tier: Tier,
    /// The element types.
    pub ty: MatmulType,
    /// The rows.
    pub rows: usize,
    /// The columns of a panel; for scalable vectors, at 128 bits.
    pub n0: usize,
    /// The panels of the widest block. There is also a kernel for one.
    pub panels: usize,
}

pub(super) const fn strip(
    tier: Tier,
    ty: MatmulType,
    rows: usize,
    n0: usize,
    panels: usize,
) -> Strip {
    Strip { tier, ty, rows, n0, panels }
}

impl Strip {
    /// The rows of the RHS that a sweep reads side by side. Memory slows down with more streams.
    pub const SWEPT_STEPS: usize = 8;
    /// The bytes in a row of the RHS from which on it is worth reading a few rows at a time.
    pub const WIDE: usize = 1024;

    /// A family's strips, one for each number of rows.
    pub fn members(self) -> impl Iterator<Item = Self> {
        (1..=self.rows).map(move |rows| self.narrowed(rows))
    }

    /// A family's strip of fewer rows, with enough panels to hide a multiply-add's latency.
    const fn narrowed(self, rows: usize) -> Self {
        let panels = match self.rows * self.panels * 2 / (3 * rows) {
            4.. => 4,
            2.. => 2,
            _ => self.panels,
        };
        Self { rows, panels, ..self }
    }

    /// How a step is done, and the types that it reads. A step of a row always has 32 bits: one
    /// float, two bytes that the caller has widened, or four. Rows of the last kind are followed by
    /// 128 times their sum, as the kernel adds 128 to the RHS.
    pub const fn recipe(self) -> (Recipe, MatmulType) {
        if self.is_float() {
            (Recipe::Fma, self.ty)
        } else if self.tier.has_vnni() {
            (Recipe::ByteDot, self.ty)
        } else {
            (Recipe::WordDot, MatmulType::S16S8S32)
        }
    }

    /// The elements along K in a step.
    #[inline]
    pub const fn k0(self) -> usize {
        32 / self.recipe().1.lhs().bits()
    }

    /// Only floats can be read from an RHS that is not packed.
    const fn is_float(self) -> bool {
        self.ty.lhs().is_float()
    }

    /// Whether there is a kernel for half a panel. RVV's take any number of columns.
    pub const fn has_half(self) -> bool {
        (self.is_float() || self.tier.has_vnni()) && !matches!(self.tier.isa, Isa::Rvv)
    }

    /// Whether the kernel for half a panel takes any width up to that, and another any above.
    pub const fn has_masks(self) -> bool {
        matches!(self.tier.isa, Isa::Avx512)
    }

    /// Whether there is a kernel that also packs the panel that it reads. The tallest strips of
    /// fixed-length vectors have one.
    pub fn has_packing(self) -> bool {
        self.is_float()
            && !self.tier.isa.is_scalable()
            && super::strip_families(self.tier.isa.arch()).contains(&self)
    }

    /// Whether there is a kernel that adds a few steps to a whole row, reading along the rows of
    /// the RHS. A strip of one row has too little to do between calls to keep memory busy.
    pub const fn has_sweep(self) -> bool {
        self.is_float() && self.rows == 1
    }

    /// The rows, and the columns of a panel on `target`.
    #[inline]
    pub fn tile_on(self, target: Target) -> Tile {
        Tile::new(self.rows, self.n0 * self.tier.isa.scale(target), self.k0())
    }
}

/// The name of the kernel for one panel, which the names of the others extend.
impl fmt::Display for Strip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tier, ty, rows, n0, .. } = *self;
        let (n0, unit) = tier.isa.columns_in_names(n0);
        write!(f, "matmul_{ty}_{rows}x{n0}{unit}_{}", tier.name)
    }
}
