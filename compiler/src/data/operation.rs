//! The ops of `arith` and `math`, as functions of scalars.
//!
//! Each is total. Where MLIR leaves a result undefined, a division by zero gives 0 and a shift by
//! the whole width shifts every bit out.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use self::{
    Class::{Any, Float, Integer},
    Form::{Closed, Convert},
};
use super::{ElementType, Rounding, Scalar};

/// Which types an op takes and gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    /// This many operands of the result's type.
    Closed(Class, usize),
    /// Two operands of one type give an `i1`.
    Compare(Class),
    Select,
    /// From one class to another, perhaps with a rule for how the widths compare.
    Convert(Class, Class, Option<Ordering>),
}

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

macro_rules! scalar_ops {
    ($($variant:ident $name:literal $form:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub(crate) enum ScalarOp {
            $($variant,)*
            CmpF(Predicate),
            CmpI(Predicate),
            /// `TruncF`, with another rounding than to the nearest even.
            TruncFWith(Rounding),
        }

        impl ScalarOp {
            /// The op of this name. A comparison comes with a predicate that never holds.
            pub fn named(name: &str) -> Option<Self> {
                let never = Predicate::default();
                let all = [$(Self::$variant,)* Self::CmpF(never), Self::CmpI(never)];
                all.into_iter().find(|op| op.name() == name)
            }

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::CmpF(_) => "arith.cmpf",
                    Self::CmpI(_) => "arith.cmpi",
                    Self::TruncFWith(_) => Self::TruncF.name(),
                }
            }

            pub fn form(self) -> Form {
                match self {
                    $(Self::$variant => $form,)*
                    Self::CmpF(_) => Form::Compare(Float),
                    Self::CmpI(_) => Form::Compare(Integer),
                    Self::TruncFWith(_) => Self::TruncF.form(),
                }
            }
        }
    };
}

scalar_ops! {
    AddF "arith.addf" Closed(Float, 2),
    SubF "arith.subf" Closed(Float, 2),
    MulF "arith.mulf" Closed(Float, 2),
    DivF "arith.divf" Closed(Float, 2),
    NegF "arith.negf" Closed(Float, 1),
    MaximumF "arith.maximumf" Closed(Float, 2),
    MinimumF "arith.minimumf" Closed(Float, 2),
    MaxNumF "arith.maxnumf" Closed(Float, 2),
    MinNumF "arith.minnumf" Closed(Float, 2),
    AddI "arith.addi" Closed(Integer, 2),
    SubI "arith.subi" Closed(Integer, 2),
    MulI "arith.muli" Closed(Integer, 2),
    DivSI "arith.divsi" Closed(Integer, 2),
    DivUI "arith.divui" Closed(Integer, 2),
    CeilDivUI "arith.ceildivui" Closed(Integer, 2),
    RemSI "arith.remsi" Closed(Integer, 2),
    RemUI "arith.remui" Closed(Integer, 2),
    MaxSI "arith.maxsi" Closed(Integer, 2),
    MaxUI "arith.maxui" Closed(Integer, 2),
    MinSI "arith.minsi" Closed(Integer, 2),
    MinUI "arith.minui" Closed(Integer, 2),
    AndI "arith.andi" Closed(Integer, 2),
    OrI "arith.ori" Closed(Integer, 2),
    XOrI "arith.xori" Closed(Integer, 2),
    ShLI "arith.shli" Closed(Integer, 2),
    ShRSI "arith.shrsi" Closed(Integer, 2),
    ShRUI "arith.shrui" Closed(Integer, 2),
    Select "arith.select" Form::Select,
    ExtF "arith.extf" Convert(Float, Float, Some(Less)),
    ExtSI "arith.extsi" Convert(Integer, Integer, Some(Less)),
    ExtUI "arith.extui" Convert(Integer, Integer, Some(Less)),
    TruncF "arith.truncf" Convert(Float, Float, Some(Greater)),
    TruncI "arith.trunci" Convert(Integer, Integer, Some(Greater)),
    SIToFP "arith.sitofp" Convert(Integer, Float, None),
    UIToFP "arith.uitofp" Convert(Integer, Float, None),
    FPToSI "arith.fptosi" Convert(Float, Integer, None),
    FPToUI "arith.fptoui" Convert(Float, Integer, None),
    IndexCast "arith.index_cast" Convert(Integer, Integer, None),
    IndexCastUI "arith.index_castui" Convert(Integer, Integer, None),
    Bitcast "arith.bitcast" Convert(Any, Any, Some(Equal)),
    AbsF "math.absf" Closed(Float, 1),
    AbsI "math.absi" Closed(Integer, 1),
    Ceil "math.ceil" Closed(Float, 1),
    Floor "math.floor" Closed(Float, 1),
    Round "math.round" Closed(Float, 1),
    RoundEven "math.roundeven" Closed(Float, 1),
    Sqrt "math.sqrt" Closed(Float, 1),
    Rsqrt "math.rsqrt" Closed(Float, 1),
    Exp "math.exp" Closed(Float, 1),
    Log "math.log" Closed(Float, 1),
    Erf "math.erf" Closed(Float, 1),
    Tanh "math.tanh" Closed(Float, 1),
    Sin "math.sin" Closed(Float, 1),
    Cos "math.cos" Closed(Float, 1),
    PowF "math.powf" Closed(Float, 2),
    Fma "math.fma" Closed(Float, 3),
}

impl Class {
    fn holds(self, element: ElementType) -> bool {
        self == Any || (self == Float) == element.is_float()
    }
}

impl Form {
    pub fn arity(self) -> usize {
        match self {
            Closed(_, arity) => arity,
            Self::Compare(_) => 2,
            Self::Select => 3,
            Convert(..) => 1,
        }
    }

    pub fn accepts(self, operands: &[ElementType], result: ElementType) -> bool {
        match (self, operands) {
            (Closed(class, arity), _) => class.holds(result) && operands == vec![result; arity],
            (Self::Compare(class), &[a, b]) => {
                class.holds(a) && a == b && result == ElementType::I1
            }
            (Self::Select, _) => operands == [ElementType::I1, result, result],
            (Convert(from, to, widths), &[a]) => {
                let has_width = widths.is_none_or(|order| a.bits().cmp(&result.bits()) == order);
                from.holds(a) && to.holds(result) && has_width
            }
            _ => false,
        }
    }
}

impl Predicate {
    fn holds(self, order: Option<Ordering>) -> bool {
        match order {
            Some(Less) => self.less,
            Some(Equal) => self.equal,
            Some(Greater) => self.greater,
            None => self.unordered,
        }
    }
}

impl ScalarOp {
    /// Whether this is a conversion that reads its operand as unsigned.
    pub fn converts_unsigned(self) -> bool {
        matches!(self, Self::ExtUI | Self::UIToFP | Self::IndexCastUI)
    }

    /// The value at `operands`, which the op's form must accept. Floats are computed in f64 and
    /// then rounded, which for the basic operations gives the correctly rounded result.
    pub fn apply(self, operands: &[Scalar], result: ElementType) -> Scalar {
        let f = |i: usize| operands[i].to_f64();
        let u = |i: usize| operands[i].bits();
        let s = |i: usize| {
            let unused = 64 - operands[i].element().bits();
            (u(i) << unused) as i64 >> unused
        };
        let shift = || u32::try_from(u(1)).unwrap_or(u32::MAX);
        let float = |value: f64| Scalar::from_f64(result, value);
        let unsigned = |bits: u64| Scalar::from_bits(result, bits);
        let signed = |value: i64| unsigned(value as u64);
        // −0.0 counts as less than +0.0.
        let extreme = |wanted: Ordering, nan_wins: bool| match (f(0).is_nan(), f(1).is_nan()) {
            (false, false) => operands[usize::from(f(1).total_cmp(&f(0)) == wanted)],
            (first_is_nan, _) => operands[usize::from(first_is_nan != nan_wins)],
        };
        match self {
            Self::AddF => float(f(0) + f(1)),
            Self::SubF => float(f(0) - f(1)),
            Self::MulF => float(f(0) * f(1)),
            Self::DivF => float(f(0) / f(1)),
            Self::NegF => float(-f(0)),
            Self::MaximumF => extreme(Greater, true),
            Self::MinimumF => extreme(Less, true),
            Self::MaxNumF => extreme(Greater, false),
            Self::MinNumF => extreme(Less, false),
            Self::AddI => unsigned(u(0).wrapping_add(u(1))),
            Self::SubI => unsigned(u(0).wrapping_sub(u(1))),
            Self::MulI => unsigned(u(0).wrapping_mul(u(1))),
            Self::DivSI | Self::DivUI | Self::CeilDivUI | Self::RemSI | Self::RemUI
                if u(1) == 0 =>
            {
                unsigned(0)
            }
            Self::DivSI => signed(s(0).wrapping_div(s(1))),
            Self::DivUI => unsigned(u(0) / u(1)),
            Self::CeilDivUI => unsigned(u(0).div_ceil(u(1))),
            Self::RemSI => signed(s(0).wrapping_rem(s(1))),
            Self::RemUI => unsigned(u(0) % u(1)),
            Self::MaxSI => signed(s(0).max(s(1))),
            Self::MaxUI => unsigned(u(0).max(u(1))),
            Self::MinSI => signed(s(0).min(s(1))),
            Self::MinUI => unsigned(u(0).min(u(1))),
            Self::AndI => unsigned(u(0) & u(1)),
            Self::OrI => unsigned(u(0) | u(1)),
            Self::XOrI => unsigned(u(0) ^ u(1)),
            Self::ShLI => unsigned(u(0).unbounded_shl(shift())),
            Self::ShRSI => signed(s(0).unbounded_shr(shift())),
            Self::ShRUI => unsigned(u(0).unbounded_shr(shift())),
            Self::CmpF(predicate) => unsigned(predicate.holds(f(0).partial_cmp(&f(1))).into()),
            Self::CmpI(predicate) => {
                let order = if predicate.unsigned { u(0).cmp(&u(1)) } else { s(0).cmp(&s(1)) };
                unsigned(predicate.holds(Some(order)).into())
            }
            Self::Select => operands[if u(0) == 1 { 1 } else { 2 }],
            Self::ExtF | Self::TruncF | Self::FPToSI | Self::FPToUI => operands[0].cast(result),
            Self::TruncFWith(rounding) => Scalar::rounded(result, f(0), rounding),
            Self::ExtSI | Self::IndexCast => signed(s(0)),
            Self::ExtUI | Self::IndexCastUI | Self::TruncI | Self::Bitcast => unsigned(u(0)),
            Self::SIToFP => Scalar::index(s(0)).cast(result),
            Self::UIToFP => operands[0].to_unsigned().cast(result),
            Self::AbsF => float(f(0).abs()),
            Self::AbsI => signed(s(0).wrapping_abs()),
            Self::Ceil => float(f(0).ceil()),
            Self::Floor => float(f(0).floor()),
            Self::Round => float(f(0).round()),
            Self::RoundEven => float(f(0).round_ties_even()),
            Self::Sqrt => float(f(0).sqrt()),
            Self::Rsqrt => float(1.0 / float(f(0).sqrt()).to_f64()),
            // The system's library could give other bits on another machine.
            Self::Exp => float(libm::exp(f(0))),
            Self::Log => float(libm::log(f(0))),
            Self::Erf => float(libm::erf(f(0))),
            Self::Tanh => float(libm::tanh(f(0))),
            Self::Sin => float(libm::sin(f(0))),
            Self::Cos => float(libm::cos(f(0))),
            Self::PowF => float(libm::pow(f(0), f(1))),
            Self::Fma if result == ElementType::F64 => float(f(0).mul_add(f(1), f(2))),
            Self::Fma if result.bits() == 16 => float(fma_of_halves(f(0), f(1), f(2))),
            Self::Fma => float((f(0) as f32).mul_add(f(1) as f32, f(2) as f32).into()),
        }
    }
}

/// A number that rounds to 16 bits as `a * b + c` would. The product is exact, but it may be a tie,
/// which even an addend that is too small for the sum has to break.
fn fma_of_halves(a: f64, b: f64, c: f64) -> f64 {
    let (product, sum) = (a * b, a * b + c);
    let is_lost = sum == product && c != 0.0;
    if is_lost { product * (1.0 + f64::EPSILON.copysign(product * c)) } else { sum }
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
