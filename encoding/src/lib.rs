//! What a compiler needs to lower its matmuls to the microkernels, for any target.
//!
//! This crate is `tilewright::encoding`, and is stable only under that name.
#![forbid(unsafe_code)]

mod call;
mod choice;
mod layout;
mod size;

pub use call::{Argument, Buffer, Call, Routine};
pub use choice::{Encoding, Materialized, Tiles};
pub use layout::Layout;
pub use size::{Dim, Size};

use tilewright_spec::Element;

/// Why a matmul has no layout, or a layout no call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The dimensions are not those of a matmul.
    #[error("`{0}` are not the dimensions of a matmul, such as `mk,kn,mn` or `bmk,bk,bm`")]
    Dimensions(String),
    /// The target has no tile for these elements, or none that divides `round_dims_to`.
    #[error("the target has no tile for this matmul")]
    Untiled,
    /// The static sizes of an operand are more than a pointer can span.
    #[error("an operand is too large to be packed")]
    TooLarge,
    /// mmt4d does not take these elements, or cannot take them in this tile.
    #[error("no microkernel multiplies these elements in this tile")]
    NoKernel,
    /// pack and unpack move no 4-bit elements. [`Layout::pack`] packs a constant of them.
    #[error("no microkernel packs or unpacks {0} elements")]
    NoPacking(Element),
    /// Only an operand whose sizes are all static can be packed as a constant.
    #[error("a constant needs static sizes")]
    DynamicConstant,
    /// A constant has too many bytes, or too few.
    #[error("expected a constant of {expected} bytes, found {found}")]
    WrongLength {
        /// Those of the operand.
        expected: usize,
        /// Those that were given.
        found: usize,
    },
}

type Result<T> = std::result::Result<T, Error>;
