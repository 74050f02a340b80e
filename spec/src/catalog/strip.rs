//! The catalog's entries for whole matmuls of floats.

use crate::{Isa, MatmulType, Target, Tier, Tile};
use core::fmt;

/// The kernels that multiply a few rows of an f32 LHS by panels of the RHS. Every stride is the
/// caller's, so they read a row-major LHS and RHS, and write the result, where those lie.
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
    /// A family's strip of fewer rows, with enough panels to hide a multiply-add's latency.
    pub const fn narrowed(self, rows: usize) -> Self {
        let panels = match self.rows * self.panels * 2 / (3 * rows) {
            4.. => 4,
            2.. => 2,
            _ => self.panels,
        };
        Self { rows, panels, ..self }
    }

    /// Whether there is a kernel for half a panel. RVV's take any number of columns.
    pub const fn has_half(self) -> bool {
        !matches!(self.tier.isa, Isa::Rvv)
    }

    /// Whether there is a kernel that also packs the panel that it reads. The tallest strips of
    /// fixed-length vectors have one.
    pub fn has_packing(self) -> bool {
        !self.tier.isa.is_scalable() && super::strip_families(self.tier.isa.arch()).contains(&self)
    }

    /// The rows, and the columns of a panel on `target`.
    #[inline]
    pub fn tile_on(self, target: Target) -> Tile {
        Tile::new(self.rows, self.n0 * self.tier.isa.scale(target), 1)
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
