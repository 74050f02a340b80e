//! The ops of the [table](super::scalar_ops), as functions of scalars.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use tilewright_spec::Function;
use tilewright_ukernels::{Cpu, vector};

use self::{Class::*, Form::Convert};
use super::{ElementType, Rounding, Scalar, scalar_ops};

/// Which types an op takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// Operands of the result's type.
    Closed(Class),
    /// Two operands of one type give an `i1`.
    Compare(Class),
    Select,
    /// From one class to another, perhaps with a rule for how the widths compare.
    Convert(Class, Class, Option<Ordering>),
}

const FLOATS: Form = Form::Closed(Float);
const INTEGERS: Form = Form::Closed(Integer);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Float,
    Integer,
    Any,
}

/// The outcomes of a comparison that count as true.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Predicate {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
    /// Either side is a NaN.
    pub unordered: bool,
    /// Whether integers are compared as unsigned.
    pub unsigned: bool,
}

/// The operands of an op: some scalars, or a block of each.
pub(crate) trait Operands {
    type Output;

    /// Applies the meaning of an op, which is also told the type of the result.
    fn apply<I: Repr, O: Repr>(self, meaning: impl Fn([I; 3], ElementType) -> O) -> Self::Output;
}

/// What an op sees a scalar as: a float, a signed or an unsigned integer, or just its bits.
pub(crate) trait Repr: Copy {
    fn read(scalar: Scalar) -> Self;
    fn write(self, to: ElementType) -> Scalar;
}

macro_rules! reprs {
    ($($ty:ty: $read:expr, $write:expr;)*) => {$(
        impl Repr for $ty {
            #[inline(always)]
            fn read(scalar: Scalar) -> Self { ($read as fn(Scalar) -> Self)(scalar) }

            #[inline(always)]
            fn write(self, to: ElementType) -> Scalar { ($write as fn(_, Self) -> _)(to, self) }
        }
    )*};
}

reprs! {
    f64: Scalar::to_f64, Scalar::from_f64;
    i64: Scalar::signed, |to, it| Scalar::from_integer(to, it as u64, it as f32, it as f64);
    u64: Scalar::bits, |to, it| Scalar::from_integer(to, it, it as f32, it as f64);
    Scalar: |it| it, |to, it: Scalar| Scalar::from_bits(to, it.bits());
}

macro_rules! define {
    ($($op:ident $name:literal $form:expr, $ty:ty |$($operand:ident),*| $meaning:expr, $c:literal $(, $spirv:path)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum ScalarOp {
            $($op,)*
            CmpF(Predicate),
            CmpI(Predicate),
            /// `TruncF`, with another rounding than to the nearest even.
            TruncFWith(Rounding),
        }

        impl ScalarOp {
            /// The op of this name. A comparison comes with a predicate that never holds.
            pub fn named(name: &str) -> Option<Self> {
                let never = Predicate::default();
                let all = [$(Self::$op,)* Self::CmpF(never), Self::CmpI(never)];
                all.into_iter().find(|op| op.name() == name)
            }

            /// Its name, its form, how many operands it takes, and its C.
            pub fn row(self) -> (&'static str, Form, usize, &'static str) {
                match self {
                    $(Self::$op => ($name, $form, [$(stringify!($operand)),*].len(), $c),)*
                    Self::CmpF(_) => ("arith.cmpf", Form::Compare(Float), 2, ""),
                    Self::CmpI(_) => ("arith.cmpi", Form::Compare(Integer), 2, ""),
                    Self::TruncFWith(_) => Self::TruncF.row(),
                }
            }

            pub fn on<T: Operands>(self, all: T) -> T::Output {
                match self {
                    $(Self::$op => all.apply(|[$($operand,)* ..]: [$ty; 3], _| $meaning),)*
                    Self::CmpF(test) => all.apply(|[a, b, _]: [f64; 3], _| test.holds(a, b)),
                    Self::CmpI(test) if test.unsigned => all.apply(|[a, b, _]: [u64; 3], _| test.holds(a, b)),
                    Self::CmpI(test) => all.apply(|[a, b, _]: [i64; 3], _| test.holds(a, b)),
                    Self::TruncFWith(mode) => all.apply(|[a, ..], to| Scalar::rounded(to, a, mode)),
                }
            }
        }
    };
}

scalar_ops!(define);

impl Operands for (&[Scalar], ElementType) {
    type Output = Scalar;

    fn apply<I: Repr, O: Repr>(self, meaning: impl Fn([I; 3], ElementType) -> O) -> Scalar {
        let (operands, to) = self;
        meaning([0, 1, 2].map(|i| I::read(operands[i.min(operands.len() - 1)])), to).write(to)
    }
}

impl ScalarOp {
    pub fn name(self) -> &'static str {
        self.row().0
    }

    pub fn form(self) -> Form {
        self.row().1
    }

    pub fn arity(self) -> usize {
        self.row().2
    }

    pub fn accepts(self, operands: &[ElementType], result: ElementType) -> bool {
        let is =
            |class, element: ElementType| class == Any || (class == Float) == element.is_float();
        match (self.form(), operands) {
            (Form::Closed(class), _) => is(class, result) && operands == vec![result; self.arity()],
            (Form::Compare(class), &[a, b]) => is(class, a) && a == b && result == ElementType::I1,
            (Form::Select, _) => operands == [ElementType::I1, result, result],
            (Convert(from, to, widths), &[a]) => {
                let has_width = widths.is_none_or(|order| a.bits().cmp(&result.bits()) == order);
                is(from, a) && is(to, result) && has_width
            }
            _ => false,
        }
    }

    /// The kernels' function that this is, if it gives `result`.
    pub fn function(self, result: ElementType) -> Option<Function> {
        let function = match self {
            Self::Exp => Function::Exp,
            Self::Erf => Function::Erf,
            Self::Tanh => Function::Tanh,
            _ => return None,
        };
        (result == ElementType::F32).then_some(function)
    }

    /// Whether this is a conversion that reads its operand as unsigned.
    pub fn converts_unsigned(self) -> bool {
        matches!(self, Self::ExtUI | Self::UIToFP | Self::IndexCastUI)
    }

    /// The value at `operands`, which the op must accept.
    pub fn apply(self, operands: &[Scalar], result: ElementType) -> Scalar {
        self.on((operands, result))
    }
}

impl Predicate {
    fn holds<T: PartialOrd>(self, a: T, b: T) -> u64 {
        let (less, equal, greater) = (a < b, a == b, a > b);
        let ordered = self.less & less | self.equal & equal | self.greater & greater;
        (ordered | self.unordered & !(less | equal | greater)).into()
    }
}

/// −0.0 counts as less than +0.0. If `nan` is a NaN it gives `a`, and for any other NaN `b`.
fn greater(a: f64, b: f64, nan: f64) -> f64 {
    let tie = f64::from_bits(a.to_bits() & b.to_bits());
    let other = if a == b { tie } else { b };
    if a > b || nan.is_nan() { a } else { other }
}

fn by<T: Default + PartialEq>(a: T, b: T, divide: fn(T, T) -> T) -> T {
    if b == T::default() { b } else { divide(a, b) }
}

fn places(count: impl TryInto<u32>) -> u32 {
    count.try_into().unwrap_or(u32::MAX)
}

/// Replaces each of `values` with its `function`.
pub(crate) fn apply_function(function: Function, values: &mut [f32]) {
    vector::apply(Cpu::detect(), function, values);
}

/// The `function` of an f32, and the same by `other` for any other type.
fn function(x: Scalar, function: Function, other: fn(f64) -> f64) -> f64 {
    if x.element() != ElementType::F32 {
        return other(x.to_f64());
    }
    let mut values = [x.to_f64() as f32];
    apply_function(function, &mut values);
    values[0].into()
}

/// The square root, rounded to its type.
#[inline(always)]
fn root(square: Scalar) -> f64 {
    Scalar::from_f64(square.element(), square.to_f64().sqrt()).to_f64()
}

/// A number that rounds as `a * b + c` would. A product of 16-bit floats is exact, but it may be a tie,
/// which even an addend that is too small for the sum has to break.
#[inline(always)]
fn fused(operands: [Scalar; 3]) -> f64 {
    let [a, b, c] = operands.map(Scalar::to_f64);
    match operands[0].element() {
        ElementType::F64 => a.mul_add(b, c),
        ElementType::F32 => (a as f32).mul_add(b as f32, c as f32).into(),
        _ if a * b + c == a * b && c != 0.0 => a * b * (1.0 + f64::EPSILON.copysign(a * b * c)),
        _ => a * b + c,
    }
}

#[cfg(test)]
mod tests {
    use super::{ElementType::*, ScalarOp::*, *};

    fn apply(op: ScalarOp, from: ElementType, operands: &[f64], to: ElementType) -> String {
        let operands: Vec<_> = operands.iter().map(|&x| Scalar::from_f64(from, x)).collect();
        op.apply(&operands, to).to_string()
    }

    #[test]
    fn only_maximum_and_minimum_pass_a_nan_on() {
        for operands in [[f64::NAN, 1.0], [1.0, f64::NAN]] {
            let results = [MaximumF, MinimumF, MaxNumF, MinNumF];
            assert_eq!(results.map(|op| apply(op, F32, &operands, F32)), ["NaN", "NaN", "1", "1"]);
        }
    }

    #[test]
    fn negative_zero_is_less_than_zero() {
        for zeros in [[0.0, -0.0], [-0.0, 0.0]] {
            assert_eq!([MaximumF, MinimumF].map(|op| apply(op, F16, &zeros, F16)), ["0", "-0"]);
        }
    }

    #[test]
    fn the_op_says_whether_an_integer_is_signed() {
        let results = [DivSI, DivUI, RemSI, MaxSI, MaxUI, ShRSI, ShRUI];
        let expected = ["-3", "124", "-1", "2", "-7", "-2", "62"];
        assert_eq!(results.map(|op| apply(op, I8, &[-7.0, 2.0], I8)), expected);
        assert_eq!([ExtSI, ExtUI].map(|op| apply(op, I4, &[-1.0], I32)), ["-1", "15"]);
        assert_eq!([SIToFP, UIToFP].map(|op| apply(op, I1, &[1.0], F32)), ["-1", "1"]);
    }

    #[test]
    fn a_multiply_add_of_16_bits_rounds_once() {
        assert_eq!(apply(Fma, F16, &[3.0, 683.0, 6e-8], F16), "2050");
        assert_eq!(apply(Fma, F16, &[3.0, 683.0, 0.0], F16), "2048");
        // 7 × 37 lies halfway between 258 and 260.
        let tie = |a, c| apply(Fma, BF16, &[a, 37.0, c], BF16);
        assert_eq!([0.0, 1e-30, -1e-30].map(|c| tie(7.0, c)), ["260", "260", "258"]);
        assert_eq!([1e-30, -1e-30].map(|c| tie(-7.0, c)), ["-258", "-260"]);
    }

    #[test]
    fn a_truncation_rounds_as_it_is_told() {
        use Rounding::*;
        let modes = [Downward, Upward, TowardZero, TiesAway];
        let each = |x| modes.map(|mode| apply(TruncFWith(mode), F32, &[x], F16));
        assert_eq!(each(2049.0), ["2048", "2050", "2048", "2050"]);
        assert_eq!(each(-2048.5), ["-2050", "-2048", "-2048", "-2048"]);
        assert_eq!(each(1e6), ["65504", "inf", "65504", "inf"]);
        assert_eq!(each(-1e-30), ["-0.000000059604645", "-0", "-0", "-0"]);
        assert_eq!(each(f64::INFINITY), ["inf"; 4]);
    }

    #[test]
    fn what_mlir_leaves_undefined_has_a_value() {
        assert_eq!([DivSI, RemUI].map(|op| apply(op, I32, &[5.0, 0.0], I32)), ["0", "0"]);
        assert_eq!(apply(DivSI, I64, &[i64::MIN as f64, -1.0], I64), i64::MIN.to_string());
        assert_eq!([ShLI, ShRSI].map(|op| apply(op, I64, &[-1.0, 64.0], I64)), ["0", "-1"]);
    }
}
