//! Why an operation was refused. Nothing has been written when one of these is returned.

/// Why an operation was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A tile size is zero, or 2¹⁵ or more.
    #[error("tile sizes must be from 1 to 32767")]
    TileSize,
    /// There are 2³¹ tiles or more in one dimension, or more bytes than a pointer can span.
    #[error("the operands are too large")]
    TooLarge,
    /// The K0, offset or stride of a packed 4-bit operand is odd.
    #[error("the K0, offset and stride of a 4-bit operand must be even")]
    OddNibble,
    /// A stride or offset is negative where that is not allowed.
    #[error("a stride or offset is negative")]
    Negative,
    /// The tiles of a pack or unpack do not cover its matrix.
    #[error("the tiles do not cover the matrix")]
    Uncovered,
    /// A buffer is too short for its sizes and strides.
    #[error("a buffer holds {found} bytes, but its sizes and strides need {needed}")]
    TooShort {
        /// The bytes that the operation would reach.
        needed: usize,
        /// The bytes in the buffer.
        found: usize,
    },
    /// A buffer is not aligned for its elements.
    #[error("a buffer is not aligned for its elements")]
    Misaligned,
}
