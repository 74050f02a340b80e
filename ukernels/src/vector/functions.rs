//! The functions of an epilogue. They fuse no multiply-add, and so have the same bits on every CPU.
//!
//! Each polynomial starts with its constant term, and is a minimax fit over the range that it serves.

use super::floats::{ABREAST, Floats, ROUNDER};
use super::{LANES, Pass, Vector};
use crate::Cpu;
use core::f32::consts::LOG2_E;
use tilewright_spec::Function;

/// Replaces each of `values` with its `function`.
pub fn apply(cpu: Cpu, function: Function, values: &mut [f32]) {
    let (vectors, rest) = values.as_chunks_mut();
    super::run(cpu, Applying(function, vectors));
    if !rest.is_empty() {
        let mut last = [core::array::from_fn(|lane| rest[lane.min(rest.len() - 1)])];
        super::run(cpu, Applying(function, &mut last));
        rest.iter_mut().zip(last[0]).for_each(|(to, value)| *to = value);
    }
}

struct Applying<'a>(Function, &'a mut [[f32; ABREAST * LANES]]);

impl Pass for Applying<'_> {
    #[inline(always)]
    fn run<V: Vector>(self) {
        macro_rules! each {
            ($($function:ident => $method:ident),*) => {
                match self.0 {
                    $(Function::$function => for values in self.1 {
                        Floats::<V>::read(values).$method().write(values);
                    })*
                    other => unreachable!("{other:?} has no code"),
                }
            };
        }
        each!(Exp => exp, Erf => erf, Tanh => tanh, Sigmoid => sigmoid, Silu => silu, Gelu => gelu, GeluTanh => gelu_tanh);
    }
}

impl<V: Vector> Floats<V> {
    #[inline(always)]
    fn exp(self) -> Self {
        // The first part of ln 2 is so short that its multiples are exact.
        const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
        const LEAST: f32 = -104.0;
        // What would underflow is kept out of the sums, since some CPUs are slow to do that.
        let vanishes = self.is_below(LEAST);
        let x = self.unless(vanishes).at_most(89.0);
        let rounded = x * LOG2_E + ROUNDER;
        let n = rounded + -ROUNDER;
        let r = x + n * -LN_2[0] + n * -LN_2[1];
        let rest = r.polynomial([0.49999994, 0.16666521, 0.041668262, 0.008368672, 0.0013820966]);
        // 2ⁿ may be out of range where the result is not, so it is two factors.
        let half = n * 0.5 + ROUNDER;
        let other = rounded + -half + ROUNDER;
        ((r * r * rest + r + 1.0) * half.power_of_two() * other.power_of_two()).unless(vanishes)
    }

    #[inline(always)]
    fn erf(self) -> Self {
        let size = self.abs().at_most(4.0);
        let near =
            [0.12837915, -0.37612504, 0.11281908, -0.026769552, 0.0049969982, -0.00060082314];
        let near = size * (size * size).polynomial(near) + size;
        // The logarithm of 1 − erf.
        let far = [
            -0.00017749312,
            -1.1277496,
            -0.63705975,
            -0.10403739,
            0.022277126,
            -0.0030556272,
            0.00019718513,
        ];
        size.choose(0.9, near, -size.polynomial(far).exp() + 1.0).signed_as(self)
    }

    #[inline(always)]
    fn tanh(self) -> Self {
        let size = self.abs().at_most(10.0);
        let square = size * size;
        let near =
            square.polynomial([-0.33333284, 0.13331485, -0.05374299, 0.02064901, -0.005715355]);
        let far = Self::from(-2.0) / ((size + size).exp() + 1.0) + 1.0;
        size.choose(0.625, size * square * near + size, far).signed_as(self)
    }

    #[inline(always)]
    fn sigmoid(self) -> Self {
        Self::from(1.0) / ((-self).exp() + 1.0)
    }

    #[inline(always)]
    fn silu(self) -> Self {
        self.times_sigmoid(self)
    }

    #[inline(always)]
    #[allow(clippy::approx_constant, reason = "a fit is best with its own ln 2")]
    fn gelu(self) -> Self {
        const FURTHEST: f32 = 6.0;
        let size = self.abs().at_most(FURTHEST);
        // The binary logarithm of the normal distribution's tail.
        let log = size.polynomial([
            -0.9999998,
            -1.151115,
            -0.45912048,
            -0.052784275,
            0.007507861,
            -0.0004944957,
            -3.2531207e-5,
            6.124241e-6,
        ]);
        let rounded = log + ROUNDER;
        let fraction = log + -(rounded + -ROUNDER);
        let power = fraction.polynomial([
            1.0,
            0.693147,
            0.24022247,
            0.055507112,
            0.009671294,
            0.0013269406,
        ]);
        let lost = (size * (power * rounded.power_of_two())).and(size.is_below(FURTHEST));
        self.unless(self.is_below(0.0)) + -lost
    }

    #[inline(always)]
    fn gelu_tanh(self) -> Self {
        // Twice the argument of tanh.
        self.times_sigmoid(self * (self * self).polynomial([1.595_769_2, 0.071_354_814]))
    }

    /// The bound keeps −∞ from giving a NaN.
    #[inline(always)]
    fn times_sigmoid(self, other: Self) -> Self {
        -(-self).at_most(f32::MAX) / ((-other).exp() + 1.0)
    }
}
