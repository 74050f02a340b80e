//! A few vectors of f32 as one number, with operators.

use super::{Binary, LANES, Vector};
use core::ops::{Add, Div, Mul, Neg};

/// Adding this rounds a small number to an integer, and leaves that in the low bits.
pub const ROUNDER: f32 = (3 << 22) as f32;
/// The vectors that go through a function side by side, since each step waits for the one before.
pub const ABREAST: usize = 4;

#[derive(Clone, Copy)]
pub struct Floats<V>([V; ABREAST]);

macro_rules! pairwise {
    ($($(#[$doc:meta])* $visibility:vis fn $method:ident($a:ident, $b:ident: $other:ty) = $value:expr;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        $visibility fn $method(mut self, other: $other) -> Self {
            let others: Self = other.into();
            for (vector, $b) in self.0.iter_mut().zip(others.0) {
                let $a = *vector;
                *vector = $value;
            }
            self
        }
    )*};
}

impl<V: Vector> Floats<V> {
    #[inline(always)]
    pub fn read(values: &[f32; ABREAST * LANES]) -> Self {
        let mut all = Self::from(0.0);
        for (vector, lanes) in all.0.iter_mut().zip(values.as_chunks().0) {
            *vector = V::of(lanes.map(f32::to_bits));
        }
        all
    }

    #[inline(always)]
    pub fn write(self, values: &mut [f32; ABREAST * LANES]) {
        for (vector, lanes) in self.0.into_iter().zip(values.as_chunks_mut().0) {
            *lanes = vector.lanes().map(f32::from_bits);
        }
    }

    pairwise! {
        pub fn and(a, b: Self) = a.and(b);
        /// A mask.
        pub fn is_below(a, b: f32) = a.is_below(b);
        pub fn at_most(a, b: f32) = a.floats(Binary::AtMost, b);
        /// Zero where a mask is set.
        pub fn unless(a, mask: Self) = a.xor(a.and(mask));
        fn xor(a, b: Self) = a.xor(b);
        /// Multiplies a number by 2ⁿ, where this is n plus [`ROUNDER`].
        fn raising(a, b: f32) = a.integers(Binary::Multiply, V::splat(1 << 23)).integers(Binary::Add, b);
    }

    /// 2ⁿ, from n plus [`ROUNDER`].
    #[inline(always)]
    pub fn power_of_two(self) -> Self {
        self.raising(1.0)
    }

    /// Its even and its odd terms are summed apart, which halves the wait.
    #[inline(always)]
    pub fn polynomial<const TERMS: usize>(self, coefficients: [f32; TERMS]) -> Self {
        let (square, mut sums) = (self * self, [self; 2]);
        for (index, &coefficient) in coefficients.iter().enumerate().rev() {
            let sum = &mut sums[index % 2];
            *sum = if index + 2 < TERMS { *sum * square + coefficient } else { coefficient.into() };
        }
        sums[1] * self + sums[0]
    }

    /// `near` where it is below `bound`, and else `far`.
    #[inline(always)]
    pub fn choose(self, bound: f32, near: Self, far: Self) -> Self {
        far.xor(far.xor(near).and(self.is_below(bound)))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.unless(Self::from(-0.0))
    }

    /// A positive number with the sign of `other`.
    #[inline(always)]
    pub fn signed_as(self, other: Self) -> Self {
        self.xor(other.and(Self::from(-0.0)))
    }
}

impl<V: Vector> From<f32> for Floats<V> {
    #[inline(always)]
    fn from(value: f32) -> Self {
        Self([V::splat(value.to_bits()); _])
    }
}

impl<V: Vector> Neg for Floats<V> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.xor(Self::from(-0.0))
    }
}

macro_rules! operators {
    ($($trait:ident::$method:ident = |$a:ident, $b:ident| $value:expr;)*) => {$(
        impl<V: Vector, T: Into<Self>> $trait<T> for Floats<V> {
            type Output = Self;

            pairwise!(fn $method($a, $b: T) = $value;);
        }
    )*};
}

operators! {
    Add::add = |a, b| a.floats(Binary::Add, b);
    Mul::mul = |a, b| a.floats(Binary::Multiply, b);
    Div::div = |a, b| a.divide(b);
}
