//! Why a matmul was refused. No result has been written when one of these is returned.

use crate::{PackedLayout, QuantizedLayout};
use tilewright_spec::Operand;

/// Why a matmul was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix spans more bytes than a pointer can.
    #[error("the {0} is too large")]
    TooLarge(Operand),
    /// The result's strides do not keep its rows, columns and matrices apart.
    #[error("the result's strides make its elements overlap or interleave")]
    Overlap,
    /// A prepacked RHS has another size or type, or was packed for another CPU.
    #[error("the RHS is packed as {found}, but this matmul needs {needed}")]
    PackedLayout {
        /// What the matmul reads.
        needed: PackedLayout,
        /// What it was given.
        found: PackedLayout,
    },
    /// The same, of quantized weights.
    #[error("the RHS is packed as {found}, but this matmul needs {needed}")]
    QuantizedLayout {
        /// What the matmul reads.
        needed: QuantizedLayout,
        /// What it was given.
        found: QuantizedLayout,
    },
    /// A group of quantized weights is empty, or shorter than K and not a multiple of 32.
    #[error("a group of {0} weights is not a multiple of 32")]
    Group(usize),
    /// No CPU has quantized weights in tiles of this N0 and K0.
    #[error("quantized weights cannot have tiles of {0:?}")]
    Tile([usize; 2]),
    /// Quantized weights, or their product, break the rule that is given.
    #[error("{0}")]
    Unsupported(&'static str),
    /// The group of weights that starts at this row and column has no finite scale or offset.
    #[error("the group of weights at {0:?} is not finite")]
    NotFinite([usize; 2]),
    /// An array of quantized weights is shorter or longer than its shape says.
    #[error("the {buffer} holds {found} bytes, but should hold {needed}")]
    WrongLength {
        /// Which array.
        buffer: &'static str,
        /// The bytes that it should have.
        needed: usize,
        /// The bytes that there are.
        found: usize,
    },
    /// A buffer is too short.
    #[error("the {buffer} holds {found} bytes, but needs {needed}")]
    TooShort {
        /// Which buffer.
        buffer: &'static str,
        /// The bytes that the matmul would reach.
        needed: usize,
        /// The bytes that there are.
        found: usize,
    },
    /// A buffer is not aligned for its elements.
    #[error("the {0} is not aligned for its elements")]
    Misaligned(&'static str),
}

/// Checks that `data` holds `needed` bytes, and is aligned for elements of `bits`.
#[inline]
pub(crate) fn check(
    buffer: &'static str,
    data: &[u8],
    needed: usize,
    bits: usize,
) -> Result<(), Error> {
    if data.len() < needed {
        Err(Error::TooShort { buffer, needed, found: data.len() })
    } else if needed > 0 && !data.as_ptr().addr().is_multiple_of(bits.div_ceil(8)) {
        Err(Error::Misaligned(buffer))
    } else {
        Ok(())
    }
}
