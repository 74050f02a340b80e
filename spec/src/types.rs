//! Element types, and the triples of them that a matmul can have.

use core::fmt;

/// The type of one matrix element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Element {
    /// IEEE binary32.
    F32,
    /// IEEE binary16.
    F16,
    /// The upper half of a binary32.
    Bf16,
    /// A signed 32-bit integer.
    S32,
    /// A signed 16-bit integer.
    S16,
    /// A signed 8-bit integer.
    S8,
    /// A signed 4-bit integer. Two share a byte, low nibble first.
    S4,
    /// An unsigned 4-bit integer. Two share a byte, low nibble first.
    U4,
    /// An unsigned 8-bit integer.
    U8,
    /// IEEE binary64.
    F64,
}

impl Element {
    /// The width in memory.
    #[inline]
    pub const fn bits(self) -> usize {
        match self {
            Self::F64 => 64,
            Self::F32 | Self::S32 => 32,
            Self::F16 | Self::Bf16 | Self::S16 => 16,
            Self::S8 | Self::U8 => 8,
            Self::S4 | Self::U4 => 4,
        }
    }

    /// The bytes that `count` elements fill, leaving out an odd nibble.
    #[inline]
    #[doc(hidden)]
    pub const fn bytes(self, count: usize) -> usize {
        // It has no branch, since a small matmul would notice.
        let bits = self.bits();
        count.wrapping_mul(bits.div_ceil(8)) >> (bits < 8) as u32
    }

    /// The bytes that hold `count` elements, if an `isize` can count both.
    #[inline]
    #[doc(hidden)]
    pub fn checked_bytes(self, count: usize) -> Option<usize> {
        let bytes = (count as u128 * self.bits() as u128).div_ceil(8);
        isize::try_from(count).and(isize::try_from(bytes)).ok().map(isize::cast_unsigned)
    }

    /// Whether this is a floating-point type.
    pub const fn is_float(self) -> bool {
        matches!(self, Self::F64 | Self::F32 | Self::F16 | Self::Bf16)
    }
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::F32 => "f32",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::S32 => "s32",
            Self::S16 => "s16",
            Self::S8 => "s8",
            Self::S4 => "s4",
            Self::U4 => "u4",
            Self::U8 => "u8",
            Self::F64 => "f64",
        })
    }
}

macro_rules! matmul_types {
    ($($name:ident = $code:literal: $lhs:ident, $rhs:ident, $out:ident;)*) => {
        /// The element types of a matmul's LHS, RHS and result, named as in IREE.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum MatmulType {
            $(
                #[doc = concat!(stringify!($lhs), " × ", stringify!($rhs), " → ", stringify!($out), ".")]
                $name = $code,
            )*
        }

        impl MatmulType {
            /// Every type.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The type that has this [`code`](Self::code).
            #[inline]
            pub const fn of_code(code: u32) -> Option<Self> {
                match code {
                    $($code => Some(Self::$name),)*
                    _ => None,
                }
            }

            /// The element types of the LHS, the RHS and the result.
            #[inline]
            pub const fn elements(self) -> [Element; 3] {
                match self {
                    $(Self::$name => [Element::$lhs, Element::$rhs, Element::$out],)*
                }
            }
        }
    };
}

// A code is part of the C ABI and of packed files, so it never changes.
matmul_types! {
    F32F32F32 = 1: F32, F32, F32;
    S8S8S32 = 2: S8, S8, S32;
    F16F16F32 = 3: F16, F16, F32;
    F16F16F16 = 4: F16, F16, F16;
    Bf16Bf16F32 = 5: Bf16, Bf16, F32;
    Bf16Bf16Bf16 = 6: Bf16, Bf16, Bf16;
    S16S16S32 = 7: S16, S16, S32;
    S16U4S32 = 8: S16, U4, S32;
    S16S8S32 = 9: S16, S8, S32;
    S8S4S32 = 10: S8, S4, S32;
    F32F16F32 = 11: F32, F16, F32;
    F32Bf16F32 = 12: F32, Bf16, F32;
    U8S8S32 = 13: U8, S8, S32;
    U8U8S32 = 14: U8, U8, S32;
    F64F64F64 = 15: F64, F64, F64;
}

impl MatmulType {
    /// Its number in the C ABI and in a packed header.
    pub const fn code(self) -> u32 {
        self as u32
    }

    /// The type with these LHS, RHS and result elements, if there is one.
    pub fn of(elements: [Element; 3]) -> Option<Self> {
        Self::ALL.iter().copied().find(|ty| ty.elements() == elements)
    }

    /// The LHS's element type.
    #[inline]
    pub const fn lhs(self) -> Element {
        self.elements()[0]
    }

    /// The RHS's element type.
    #[inline]
    pub const fn rhs(self) -> Element {
        self.elements()[1]
    }

    /// The result's element type.
    #[inline]
    pub const fn out(self) -> Element {
        self.elements()[2]
    }

    /// The element type that products are summed in.
    #[inline]
    pub const fn sum(self) -> Element {
        match self.out() {
            Element::F16 | Element::Bf16 => Element::F32,
            wide => wide,
        }
    }

    /// The same type, but with the sums as its result.
    pub fn with_wide_result(self) -> Self {
        Self::of([self.lhs(), self.rhs(), self.sum()]).unwrap_or(self)
    }

    /// The type of the kernels that a whole matmul runs on any CPU. Its result is the sums, and
    /// unsigned bytes have become signed ones by the flip of their top bit.
    pub fn of_kernels(self) -> Self {
        if self.lhs() == Element::U8 { Self::S8S8S32 } else { self.with_wide_result() }
    }

    /// Whether the result is narrower than the sums.
    #[inline]
    pub const fn has_narrow_result(self) -> bool {
        self.out().bits() < self.sum().bits()
    }
}

impl fmt::Display for MatmulType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}{}", self.lhs(), self.rhs(), self.out())
    }
}
