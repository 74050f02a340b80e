//! The Rust types of matrix elements, and which triples of them can be multiplied.

use std::fmt::Debug;

use bytemuck::{Pod, Zeroable};
use half::{bf16, f16};
use num_traits::{Num, NumCast};
use tilewright_spec::{self as spec, MatmulType};

/// What a matrix's slice is made of: a number, or a pair of 4-bit numbers.
///
/// Shapes, strides and indices always count numbers, never pairs.
pub trait Element: Copy + Debug + Send + Sync + sealed::Element {
    /// One number: `Self`, or a byte for a 4-bit type.
    type Value: Copy + Debug + PartialOrd + Num + NumCast;

    /// What products of these numbers are summed in: `f64` for itself, `f32` for other floats, and else `i32`.
    type Sum: Debug + PartialOrd + Num + Send + Sync + sealed::Sum;

    /// The number at `index` in `data`, which must have it.
    #[doc(hidden)]
    fn read(data: &[Self], index: usize) -> Self::Value;
}

/// An `(LHS, RHS, result)` triple that has kernels. No other triple compiles:
///
/// ```compile_fail,E0277
/// fn multiply(kernel: tilewright::Mmt4d<f32, i8, f32>) {}
/// ```
#[diagnostic::on_unimplemented(
    message = "no kernel has the (LHS, RHS, result) types `{Self}`",
    label = "not one of the triples that implement `Supported`"
)]
pub trait Supported: sealed::Supported {}

/// What only this crate sees of the traits above, and what keeps others from implementing them.
pub(crate) mod sealed {
    pub trait Element: super::Pod {
        const TYPE: super::spec::Element;
        /// How many numbers one `Self` holds.
        const NUMBERS: usize = size_of::<Self>() * 8 / Self::TYPE.bits();
    }

    pub trait Supported {
        const TYPE: super::MatmulType;
    }

    pub trait Sum: super::Pod + num_traits::Zero {
        const GREATEST: Self;
    }

    pub trait Half: super::Element {}

    impl Half for super::f16 {}
    impl Half for super::bf16 {}

    impl Sum for f32 {
        const GREATEST: Self = Self::INFINITY;
    }

    #[cfg(feature = "f64")]
    impl Sum for f64 {
        const GREATEST: Self = Self::INFINITY;
    }

    impl Sum for i32 {
        const GREATEST: Self = Self::MAX;
    }
}

macro_rules! numbers {
    ($($number:ty: $ty:ident, $sum:ty;)*) => {$(
        impl sealed::Element for $number {
            const TYPE: spec::Element = spec::Element::$ty;
        }

        impl Element for $number {
            type Value = Self;
            type Sum = $sum;

            fn read(data: &[Self], index: usize) -> Self {
                data[index]
            }
        }
    )*};
}

numbers! {
    f32: F32, f32;
    f16: F16, f32;
    bf16: Bf16, f32;
    i32: S32, i32;
    i16: S16, i32;
    i8: S8, i32;
    u8: U8, i32;
}

#[cfg(feature = "f64")]
numbers! { f64: F64, f64; }

/// `f32` or `f64`: an element that is summed in its own type.
pub trait Float: Element<Value = Self, Sum = Self> + PartialOrd + Num + sealed::Sum {}

impl Float for f32 {}
#[cfg(feature = "f64")]
impl Float for f64 {}

/// `i8` or `u8`: an element that can have a zero point.
pub trait Byte: Element<Sum = i32> + Into<i32> {}

impl Byte for i8 {}
impl Byte for u8 {}

macro_rules! pairs {
    ($($(#[$doc:meta])* $pair:ident: $ty:ident, $value:ty;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
        #[repr(transparent)]
        pub struct $pair(pub u8);

        impl $pair {
            /// The pair `first`, `second`, or `None` if either needs more than 4 bits.
            pub fn new(first: $value, second: $value) -> Option<Self> {
                let pair = Self(first as u8 & 0xF | (second as u8) << 4);
                (pair.values() == [first, second]).then_some(pair)
            }

            /// The two numbers, in order.
            pub fn values(self) -> [$value; 2] {
                [(self.0 << 4) as $value >> 4, self.0 as $value >> 4]
            }

            /// The same bytes as pairs, with no copy.
            pub fn from_bytes(bytes: &[u8]) -> &[Self] {
                bytemuck::cast_slice(bytes)
            }
        }

        impl sealed::Element for $pair {
            const TYPE: spec::Element = spec::Element::$ty;
        }

        impl Element for $pair {
            type Value = $value;
            type Sum = i32;

            fn read(data: &[Self], index: usize) -> $value {
                data[index / 2].values()[index % 2]
            }
        }
    )*};
}

pairs! {
    /// Two numbers from −8 to 7 in one byte, the first in the low nibble.
    ///
    /// ```
    /// assert_eq!(tilewright::I4x2(0x78).values(), [-8, 7]);
    /// ```
    I4x2: S4, i8;
    /// Two numbers from 0 to 15 in one byte, the first in the low nibble.
    ///
    /// ```
    /// assert_eq!(tilewright::U4x2(0x78).values(), [8, 7]);
    /// ```
    U4x2: U4, u8;
}

macro_rules! supported {
    ($($(#[$feature:meta])? $triple:ty: $ty:ident,)*) => {
        $(
            $(#[$feature])?
            impl Supported for $triple {}

            $(#[$feature])?
            impl sealed::Supported for $triple {
                const TYPE: MatmulType = MatmulType::$ty;
            }
        )*

        #[test]
        fn every_matmul_type_has_its_triple() {
            fn elements<L: Element, R: Element, O: Element>(_: Option<(L, R, O)>) -> [spec::Element; 3] {
                [L::TYPE, R::TYPE, O::TYPE]
            }
            assert_eq!([$(MatmulType::$ty),*], MatmulType::ALL);
            $($(#[$feature])? assert_eq!(elements(None::<$triple>), MatmulType::$ty.elements());)*
        }
    };
}

supported! {
    (f32, f32, f32): F32F32F32,
    (i8, i8, i32): S8S8S32,
    (f16, f16, f32): F16F16F32,
    (f16, f16, f16): F16F16F16,
    (bf16, bf16, f32): Bf16Bf16F32,
    (bf16, bf16, bf16): Bf16Bf16Bf16,
    (i16, i16, i32): S16S16S32,
    (i16, U4x2, i32): S16U4S32,
    (i16, i8, i32): S16S8S32,
    (i8, I4x2, i32): S8S4S32,
    (f32, f16, f32): F32F16F32,
    (f32, bf16, f32): F32Bf16F32,
    (u8, i8, i32): U8S8S32,
    (u8, u8, i32): U8U8S32,
    #[cfg(feature = "f64")]
    (f64, f64, f64): F64F64F64,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pair_takes_only_numbers_that_fit() {
        assert_eq!(I4x2::new(-8, 7), Some(I4x2(0x78)));
        assert_eq!(U4x2::new(15, 0), Some(U4x2(0x0F)));
        assert_eq!([I4x2::new(8, 0), I4x2::new(0, -9)], [None; 2]);
        assert_eq!([U4x2::new(16, 0), U4x2::new(0, 16)], [None; 2]);
    }
}
