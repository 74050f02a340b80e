//! Why an operation was refused.

use tilewright_matmul as matmul;

use crate::{Operand, Tile};

/// The result of an operation that can be refused.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation was refused. Nothing has been written when one of these is returned.
///
/// Every pair is (rows, columns).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A view reaches past the end of its slice.
    #[error("a {} matrix with strides {strides:?} does not fit in a slice of {len} numbers", by(.shape))]
    OutOfBounds {
        /// The shape of the view.
        shape: [usize; 2],
        /// Its strides.
        strides: [usize; 2],
        /// The numbers in the slice.
        len: usize,
    },
    /// A batch reaches past the end of its slice.
    #[error("{count} matrices that start {stride} apart do not fit in a slice of {len} numbers")]
    BatchOutOfBounds {
        /// The matrices in the batch.
        count: usize,
        /// The distance from each to the next.
        stride: usize,
        /// The numbers in the slice.
        len: usize,
    },
    /// The rows or columns of a mutable view run into each other.
    #[error("a {} matrix with strides {strides:?} overlaps or interleaves itself", by(.shape))]
    Overlap {
        /// The shape of the view.
        shape: [usize; 2],
        /// Its strides.
        strides: [usize; 2],
    },
    /// The matrices of a result's batch run into each other.
    #[error("the matrices of the result overlap or interleave")]
    BatchOverlap,
    /// A view that borrows no slice was given to [`batch`](crate::MatRef::batch),
    /// [`times`](crate::Matmul::times) or [`plus`](crate::Matmul::plus). That is one from a pointer, a
    /// split, or an array with gaps or reversed axes.
    #[error(
        "`batch`, `times` and `plus` need a view of a slice, or of an array with no gaps or reversed axes"
    )]
    NotContiguous,
    /// A size overflows, cannot be allocated, or is 2³¹ tiles or more.
    #[error("a {} matrix is too large", by(.shape))]
    TooLarge {
        /// The shape of the matrix.
        shape: [usize; 2],
    },
    /// No kernel can have this tile.
    #[error("the tile {0} is invalid: sizes go from 1 to 32767, and a 4-bit K0 is even")]
    InvalidTile(Tile),
    /// A matrix's shape does not agree with the others in the call.
    #[error("expected a {} {operand}, found {}", by(.expected), by(.found))]
    WrongShape {
        /// The matrix at fault.
        operand: Operand,
        /// The shape that would agree.
        expected: [usize; 2],
        /// The shape that it has.
        found: [usize; 2],
    },
    /// An input has neither one matrix nor as many as the result.
    #[error("the {operand} is a batch of {found}, but the result is a batch of {expected}")]
    WrongBatch {
        /// The input at fault.
        operand: Operand,
        /// The matrices in the result.
        expected: usize,
        /// The matrices in the input.
        found: usize,
    },
    /// A slice, such as a bias or the memory of a packed RHS, is too short or too long.
    #[error("expected a {slice} of length {expected}, found {found}")]
    WrongLength {
        /// The slice at fault.
        slice: &'static str,
        /// The length that would agree.
        expected: usize,
        /// The length that it has.
        found: usize,
    },
    /// A bound of a clamp is NaN, or its minimum is over its maximum.
    #[error("the bounds of the clamp are NaN or out of order")]
    InvalidClamp,
    /// A group of quantized weights is empty, or shorter than K and not a multiple of 32.
    #[error("the size of a group is {0}, but must be a multiple of 32")]
    InvalidGroup(usize),
    /// Quantized weights break the rule that is given.
    #[error("these weights are not supported: {0}")]
    Unsupported(&'static str),
    /// A group of weights has a weight, a scale or an offset that is infinite or NaN, or needs a
    /// scale too large for its type.
    #[error("the group of weights from row {} of column {} has no finite scale or offset", .at[0], .at[1])]
    NotFinite {
        /// Where the group starts in the K×N matrix.
        at: [usize; 2],
    },
    /// A matrix was packed as one operand and passed as another.
    #[error("the matrix passed as the {expected} was packed as the {found}")]
    WrongOperand {
        /// What it was passed as.
        expected: Operand,
        /// What it was packed as.
        found: Operand,
    },
    /// A matrix was packed for another tile.
    #[error("expected the {operand} in {} tiles, found {}", by(.expected), by(.found))]
    WrongTile {
        /// The matrix at fault.
        operand: Operand,
        /// The tiles that the kernel reads.
        expected: [usize; 2],
        /// The tiles that the matrix is in.
        found: [usize; 2],
    },
    /// An operand's shape, strides, batch or packing is not what a [`Plan`](crate::Plan) was made for.
    #[error("the {0} does not lie as the one that the plan was made for")]
    NotAsPlanned(Operand),
    /// A [`QuantizedLhs`](crate::QuantizedLhs) was made for weights of another format or CPU, or is
    /// multiplied by an RHS that is not quantized, or in a batch.
    #[error("the LHS was not quantized for this product")]
    WrongActivations,
    /// [`Rounding::EachStep`](crate::Rounding::EachStep) was asked of a whole matmul with a 16-bit result.
    #[error("a whole matmul cannot round its result after each step")]
    InvalidRounding,
    /// A scale of quantized numbers is infinite or NaN, or that of a result is zero.
    #[error("a scale is not finite, or that of the result is zero")]
    InvalidScale,
    /// A matmul's batches, or the steps of its epilogue, break the rule that is given.
    #[error("{0}")]
    InvalidCombination(&'static str),
    /// A row names an expert that there is not.
    #[error("a row names expert {found}, but there are {count}")]
    InvalidExpert {
        /// The one that it names.
        found: usize,
        /// How many there are.
        count: usize,
    },
    /// A matrix of the epilogue has a size that is neither the result's nor 1.
    #[error(
        "the {matrix} has the sizes {found:?}, which do not repeat to the result's {expected:?}"
    )]
    WrongBroadcast {
        /// The matrix at fault.
        matrix: &'static str,
        /// The batches of the result, the matrices in each, and their rows and columns.
        expected: [usize; 4],
        /// The same of that matrix.
        found: [usize; 4],
    },
    /// A view was to be split past its end.
    #[error("cannot split {len} rows or columns at {at}")]
    InvalidSplit {
        /// Where the second part was to start.
        at: usize,
        /// The rows or the columns that it has.
        len: usize,
    },
}

impl Error {
    /// An objection to a whole matmul, in this crate's terms.
    pub(crate) fn of(error: matmul::Error) -> Self {
        use matmul::Error::*;
        match error {
            TooLarge(_, shape) => Self::TooLarge { shape },
            Overlap => Self::BatchOverlap,
            Packing { needed, found } => {
                Self::WrongTile { operand: Operand::Rhs, expected: needed, found }
            }
            Group(group) => Self::InvalidGroup(group),
            matmul::Error::Tile([n0, k0]) => Self::InvalidTile(crate::Tile::new(1, n0, k0)),
            Unsupported(rule) => Self::Unsupported(rule),
            NotFinite(at) => Self::NotFinite { at },
            Activations => Self::WrongActivations,
            EachStep => Self::InvalidRounding,
            Clamp => Self::InvalidClamp,
            Extras(rule) => Self::InvalidCombination(rule),
            Scale => Self::InvalidScale,
            Expert { found, count } => Self::InvalidExpert { found, count },
            ZeroPoint(_) => Self::InvalidCombination("the zero point is out of the result's range"),
            WrongCount { buffer, needed, found }
            | WrongLength { buffer, needed, found }
            | TooShort { buffer, needed, found } => {
                Self::WrongLength { slice: buffer, expected: needed, found }
            }
            Null(_) | Misaligned(_) => {
                Self::Unsupported("their memory must be aligned for its elements")
            }
        }
    }

    #[inline]
    pub(crate) fn check_shape(
        operand: Operand,
        expected: [usize; 2],
        found: [usize; 2],
    ) -> Result<()> {
        if found == expected { Ok(()) } else { Err(Self::WrongShape { operand, expected, found }) }
    }

    #[inline]
    pub(crate) fn check_length(slice: &'static str, expected: usize, found: usize) -> Result<()> {
        if found == expected { Ok(()) } else { Err(Self::WrongLength { slice, expected, found }) }
    }
}

fn by([rows, cols]: &[usize; 2]) -> String {
    format!("{rows}x{cols}")
}
