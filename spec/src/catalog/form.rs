//! The ways in which a family's kernels address their operands.

use super::{Block, Bytes};
use crate::Recipe;

/// How a family's kernels address their operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Form {
    /// mmt4d: all three are in tiles.
    Tiles {
        /// Whether IREE's tile query may answer with the tile.
        queried: bool,
        /// A faster block for large calls, whose recipe first rewrites both operands into scratch.
        prepared: Option<(Recipe, Block)>,
    },
    /// A few rows of the LHS times panels of the RHS. Every stride is the caller's, so they read
    /// row-major operands, and write the result, where those lie.
    Strips(Strided),
    /// A strip of 8-bit activations times panels of quantized weights. Each run is summed as
    /// integers, and scaled into f32. Each member has a kernel for each format.
    Quantized(Bytes),
    /// Blocks of tiles on a matrix unit, whose registers each hold a square of sums. A block's rows
    /// count tiles. There is one kernel.
    Unit,
}

/// What a family of strips reads, and which kernels it has besides those for whole panels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Strided {
    /// The rows that it reads.
    pub lhs: Lhs,
    /// How it reads the RHS.
    pub rhs: Rhs,
    /// How it computes a partial panel.
    pub edge: Edge,
    /// Whether there is a [`Variant::Half`].
    pub halves: bool,
    /// Whether there is a [`Variant::Packing`].
    pub packs: bool,
    /// Whether there is a [`Variant::Sweep`].
    pub sweeps: bool,
    /// Whether it adds each pair of products in 16 bits, which is exact only for small weights.
    pub saturates: bool,
}

impl Strided {
    /// Whole panels of an LHS as it is given, and nothing else.
    pub(super) const PLAIN: Self = Self {
        lhs: Lhs::AsGiven,
        rhs: Rhs::Panels,
        edge: Edge::Padded,
        halves: false,
        packs: false,
        sweeps: false,
        saturates: false,
    };

    pub(super) const fn widened(self) -> Self {
        Self { lhs: Lhs::Widened, ..self }
    }
}

/// The rows that a strip reads. Its caller rewrites them, unless they are as they were given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Lhs {
    /// The type's own elements.
    AsGiven,
    /// f32, or 16-bit integers.
    Widened,
    /// 16-bit integers, with the even ones of each four before the odd ones.
    Dealt,
    /// Bytes, and then 128 times their sum, since the kernel adds 128 to the RHS.
    Summed,
}

/// How a strip reads the RHS. Unless in panels, it reads no column that the matrix lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rhs {
    /// Each step of a panel is contiguous: the RHS is packed, or contiguous along N.
    Panels,
    /// Each column is contiguous along K. A few steps at a time are transposed in registers, so each
    /// sum is still one chain.
    Turned,
    /// The same columns, and rows like them. Each lane sums its own share of a column's products.
    Split,
}

/// How a strip computes a partial panel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Edge {
    /// It reads and writes a whole panel, or a half.
    Padded,
    /// It reads as much, but writes only the result's own columns.
    Clipped,
    /// It reads and writes only those.
    Masked,
    /// The same, since its kernel for one panel takes any width.
    Any,
}

/// One of the kernels of a strip.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Variant {
    /// For one panel.
    One,
    /// For the strip's block of several.
    Wide,
    /// For half a panel, or if its edge is exact for any width up to that.
    Half,
    /// For any other partial panel, with an exact edge.
    Masked,
    /// For one panel, of which it also leaves a packed copy. Only the tallest strip has it.
    Packing,
    /// Adds a few steps to a whole row, reading along the rows of the RHS. Only the strip of one row
    /// has it, which has too little to do between calls to keep memory busy.
    Sweep,
}

impl Variant {
    /// All of them, in order.
    pub const ALL: [Self; 6] =
        [Self::One, Self::Wide, Self::Half, Self::Masked, Self::Packing, Self::Sweep];
    /// The rows of the RHS that a sweep reads side by side. Memory slows down with more streams.
    pub const SWEPT_STEPS: usize = 8;
}
