//! What a call returns to C.

use core::ffi::c_char;
use tilewright_ukernels::Error;

/// A `tw_status_t`. It is not an enum, because C can hand back any integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
#[must_use]
pub struct Status(pub i32);

macro_rules! statuses {
    ($($name:ident = $value:literal, $message:literal;)*) => {
        impl Status {
            $(
                #[doc = concat!("Means: ", $message, ".")]
                pub const $name: Self = Self($value);
            )*

            /// Every status, under its name in C less the `TW_STATUS_` prefix.
            pub const ALL: &[(&str, Self)] = &[$((stringify!($name), Self::$name)),*];
        }

        /// Describes any status, in a static C string.
        #[unsafe(no_mangle)]
        pub extern "C" fn tw_status_message(status: Status) -> *const c_char {
            let message = match status {
                $(Status::$name => concat!($message, "\0"),)*
                _ => "unknown status\0",
            };
            message.as_ptr().cast()
        }
    };
}

statuses! {
    OK = 0, "success";
    INVALID_FLAGS = 1, "the flags name no valid type or operand, or an unknown or reserved bit is set";
    NULL_POINTER = 2, "a pointer that the call needs is null";
    INVALID_SIZE = 3, "a size is negative or too large";
    INVALID_TILE = 4, "a tile size is below 1, or for mmt4d or a convolution above 32767";
    UNCOVERED_MATRIX = 5, "the tiles do not cover the matrix";
    NEGATIVE_STRIDE = 6, "a stride of a pack or unpack is negative";
    ODD_NIBBLE = 7, "the K0, offset or stride of a 4-bit operand is odd";
    SHORT_BUFFER = 8, "a buffer is shorter than the call needs";
    MISALIGNED = 9, "a buffer is not aligned for its elements";
    OVERLAP = 10, "the result's strides make its elements overlap";
    INVALID_PLAN = 11, "the plan was not made by tw_matmul_plan";
    INVALID_TASK = 12, "the plan has no task of that number";
    NOT_PACKED = 13, "the packed RHS was not made by tw_matmul_pack";
    WRONG_PACKING = 14, "the RHS was packed for another size, type or CPU";
    INVALID_CLAMP = 15, "the bounds of the clamp are out of order, or NaN";
    INVALID_QUANTIZATION = 16, "the quantization is invalid, or does not suit the type or the source";
    WRONG_LENGTH = 17, "an array of quantized weights does not have the length for its size";
    NOT_FINITE = 18, "a group of weights has no finite scale or offset";
    WRONG_ACTIVATIONS = 19, "the LHS was not quantized by tw_matmul_quantize for this product";
    INVALID_COMBINATION = 20, "the extras or the epilogue do not suit the problem, or each other";
    INVALID_SCALE = 21, "a scale is not finite, or that of the result is zero";
    INVALID_ZERO_POINT = 22, "the zero point of the result is out of its range";
    WRONG_COUNT = 23, "there is neither one zero point or scale, nor one for each row or column";
    INVALID_EXPERT = 24, "a row names an expert that there is not";
}

impl Status {
    /// Fails with this status unless `condition` holds.
    #[inline(always)]
    pub(crate) fn unless(self, condition: bool) -> Result<(), Self> {
        if condition {
            Ok(())
        } else {
            core::hint::cold_path();
            Err(self)
        }
    }
}

impl From<Error> for Status {
    #[inline]
    fn from(error: Error) -> Self {
        match error {
            Error::TileSize => Self::INVALID_TILE,
            Error::Uncovered => Self::UNCOVERED_MATRIX,
            Error::Negative => Self::NEGATIVE_STRIDE,
            Error::OddNibble => Self::ODD_NIBBLE,
            // A negative size is passed on as a huge one.
            Error::TooLarge => Self::INVALID_SIZE,
            Error::TooShort { .. } => Self::SHORT_BUFFER,
            Error::Misaligned => Self::MISALIGNED,
        }
    }
}

impl From<tilewright_matmul::Error> for Status {
    fn from(error: tilewright_matmul::Error) -> Self {
        use tilewright_matmul::Error::*;
        match error {
            TooLarge(..) => Self::INVALID_SIZE,
            Overlap => Self::OVERLAP,
            Packing { .. } | Tile(_) => Self::WRONG_PACKING,
            Group(_) | Unsupported(_) => Self::INVALID_QUANTIZATION,
            NotFinite(_) => Self::NOT_FINITE,
            WrongLength { .. } => Self::WRONG_LENGTH,
            Activations => Self::WRONG_ACTIVATIONS,
            EachStep => Self::INVALID_FLAGS,
            Clamp => Self::INVALID_CLAMP,
            Extras(_) => Self::INVALID_COMBINATION,
            Scale => Self::INVALID_SCALE,
            ZeroPoint(_) => Self::INVALID_ZERO_POINT,
            WrongCount { .. } => Self::WRONG_COUNT,
            Expert { .. } => Self::INVALID_EXPERT,
            Null(_) => Self::NULL_POINTER,
            TooShort { .. } => Self::SHORT_BUFFER,
            Misaligned(_) => Self::MISALIGNED,
        }
    }
}

impl From<Result<(), Status>> for Status {
    #[inline(always)]
    fn from(result: Result<(), Status>) -> Self {
        result.err().unwrap_or(Self::OK)
    }
}
