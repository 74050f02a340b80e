//! Why a matmul was refused. Nothing has been written when one of these is returned.

use crate::PackedLayout;
use tilewright_spec::Operand;

/// Why a matmul was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A matrix spans more bytes than a pointer can.
    #[error("the {0} is too large")]
    TooLarge(Operand),
    /// The result's strides give two of its elements one place.
    #[error("the result's strides make its elements overlap")]
    Overlap,
    /// A prepacked RHS has another size or type, or was packed for another CPU.
    #[error("the RHS is packed as {found}, but this matmul needs {needed}")]
    PackedLayout {
        /// What the matmul reads.
        needed: PackedLayout,
        /// What it was given.
        found: PackedLayout,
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
