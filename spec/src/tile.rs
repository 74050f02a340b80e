//! Tiles: the memory layout of packed operands.

use core::fmt;

/// The tile sizes of an mmt4d. The LHS is stored in `m0`×`k0` tiles, the RHS in `n0`×`k0` tiles
/// and the result in `m0`×`n0` tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Tile {
    /// Rows of the result.
    pub m0: usize,
    /// Columns of the result.
    pub n0: usize,
    /// Products summed per step.
    pub k0: usize,
}

impl Tile {
    /// The lowest tile of this one's family that has as many rows, or else this one.
    #[doc(hidden)]
    pub fn lowered_to(self, rows: usize) -> Self {
        Self { m0: rows.min(self.m0).next_power_of_two().min(self.m0), ..self }
    }

    /// The tile `m0`×`n0`×`k0`.
    #[inline]
    pub const fn new(m0: usize, n0: usize, k0: usize) -> Self {
        Self { m0, n0, k0 }
    }

    /// The two sizes of one operand's tiles, outer first.
    #[inline]
    #[doc(hidden)]
    pub const fn of(self, operand: Operand) -> [usize; 2] {
        match operand {
            Operand::Lhs => [self.m0, self.k0],
            Operand::Rhs => [self.n0, self.k0],
            Operand::Result => [self.m0, self.n0],
        }
    }
}

impl fmt::Display for Tile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}x{}", self.m0, self.n0, self.k0)
    }
}

/// One of a matmul's three matrices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    /// The M×K matrix.
    Lhs,
    /// The K×N matrix.
    Rhs,
    /// The M×N matrix.
    Result,
}

impl Operand {
    /// All three, in the order of an encoding's `operand_index`.
    #[doc(hidden)]
    pub const ALL: [Self; 3] = [Self::Lhs, Self::Rhs, Self::Result];
}

impl fmt::Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Lhs => "LHS",
            Self::Rhs => "RHS",
            Self::Result => "result",
        })
    }
}
