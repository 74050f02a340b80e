//! Why a matmul was refused. No result has been written when one of these is returned.

use tilewright_spec::Operand;

/// Why a matmul was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A matrix of these rows and columns spans more bytes than a pointer can.
    #[error("the {0} is too large")]
    TooLarge(Operand, [usize; 2]),
    /// The result's strides do not keep its rows, columns and matrices apart.
    #[error("the result's strides make its elements overlap or interleave")]
    Overlap,
    /// A prepacked RHS has another size or type, or was packed for another CPU.
    #[error("the RHS is packed in tiles of {found:?}, but this matmul needs it in {needed:?}")]
    Packing {
        /// The tiles that the matmul reads.
        needed: [usize; 2],
        /// Those that it was given.
        found: [usize; 2],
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
    /// Activations were quantized with another shape, for other weights, or not at all.
    #[error("the LHS was not quantized for this product")]
    Activations,
    /// A whole matmul rounds a 16-bit result only once.
    #[error("a whole matmul cannot round its result after each step")]
    EachStep,
    /// A bound of the clamp is NaN, or they are out of order.
    #[error("the bounds of the clamp are NaN or out of order")]
    Clamp,
    /// The problem's extras, or the epilogue's, break the rule that is given.
    #[error("{0}")]
    Extras(&'static str),
    /// A scale of quantized numbers is infinite or NaN, or that of the result is zero.
    #[error("a scale is not finite, or that of the result is zero")]
    Scale,
    /// The result's zero point is not one of its numbers.
    #[error("the zero point {0} is out of the result's range")]
    ZeroPoint(i32),
    /// There is neither one zero point or scale, nor one for each row or column.
    #[error("expected a {buffer} of length 1 or {needed}, found {found}")]
    WrongCount {
        /// Which numbers.
        buffer: &'static str,
        /// The rows or the columns.
        needed: usize,
        /// The numbers that there are.
        found: usize,
    },
    /// A row names an expert that there is not.
    #[error("a row names expert {found}, but there are {count}")]
    Expert {
        /// The one that it names.
        found: usize,
        /// How many there are.
        count: usize,
    },
    /// A buffer that is needed is null.
    #[error("the {0} is null")]
    Null(&'static str),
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
