//! The catalog's entries for pack and unpack.

use crate::Tier;
use core::fmt;

/// A pack kernel that interleaves rows into one stream, and the unpack kernel that undoes it.
///
/// The stream holds the first unit of every row, then the second, and so on. Every layout that
/// needs more than copying reduces to this, whatever its element type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Transposer {
    /// The CPUs that run them.
    pub tier: Tier,
    /// How many rows are interleaved.
    pub rows: usize,
    /// How many bytes of a row stay together.
    pub unit: usize,
}

impl Transposer {
    /// Whether a stream of such units may have gaps: after each unit of all rows, the caller says where it
    /// goes on. Units this large are whole tiles, or rows of them.
    pub const fn scatters(unit: usize) -> bool {
        unit >= 16
    }
}

/// The name of the pack kernel. The unpack kernel's has `un` in front.
impl fmt::Display for Transposer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pack_{}x{}bit_{}", self.rows, 8 * self.unit, self.tier.name)
    }
}
