//! One number of any element type, and the conversions between types.

use std::fmt;

use half::{bf16, f16};

use super::{ElementType, Repr};
use crate::error::{Result, ensure, error};

/// A number with its type. Two scalars are equal when their bits are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Scalar {
    element: ElementType,
    bits: u64,
}

/// A way to round, besides the usual one to the nearest float with ties to even.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    Downward,
    Upward,
    TowardZero,
    TiesAway,
}

impl Scalar {
    /// The value that has the low bits of `bits`.
    #[inline]
    pub fn from_bits(element: ElementType, bits: u64) -> Self {
        Self { element, bits: bits & (u64::MAX >> (64 - element.bits())) }
    }

    /// Reads a decimal number. An integer must fit the type; a signless one may fit either way.
    pub fn parse(element: ElementType, text: &str) -> Result<Self> {
        let invalid = || error!("`{text}` is not a valid {element}");
        if element.is_float() {
            return Ok(Self::from_f64(element, text.parse().map_err(|_| invalid())?));
        }
        Self::checked_integer(element, text.parse().map_err(|_| invalid())?)
    }

    pub(crate) fn checked_integer(element: ElementType, value: i128) -> Result<Self> {
        let end = 1 << element.bits();
        let range = match element {
            ElementType::Index => -end / 2..end / 2,
            _ if element.is_unsigned() => 0..end,
            _ => -end / 2..end,
        };
        ensure!(range.contains(&value), "{value} does not fit in {element}");
        Ok(Self::from_bits(element, value as u64))
    }

    /// The nearest float to `value`, or for an integer type `value` without its fraction.
    #[inline(always)]
    pub fn from_f64(element: ElementType, value: f64) -> Self {
        let bits = match element {
            ElementType::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
            ElementType::BF16 => bf16::from_f32(round_to_odd(value)).to_bits().into(),
            ElementType::F32 => (value as f32).to_bits().into(),
            ElementType::F64 => value.to_bits(),
            _ if value.abs() < 1e18 => value as i64 as u64,
            _ => value as i128 as u64,
        };
        Self::from_bits(element, bits)
    }

    /// An integer, given its bits and the nearest floats to it.
    #[inline(always)]
    pub(super) fn from_integer(to: ElementType, bits: u64, single: f32, double: f64) -> Self {
        match to {
            ElementType::F32 => Self::from_bits(to, single.to_bits().into()),
            _ if to.is_float() => Self::from_f64(to, double),
            _ => Self::from_bits(to, bits),
        }
    }

    /// `value` as a float that is narrower than f64.
    pub(crate) fn rounded(element: ElementType, value: f64, rounding: Rounding) -> Self {
        let is_outward = match rounding {
            Rounding::Downward => value < 0.0,
            Rounding::Upward => value > 0.0,
            Rounding::TowardZero => false,
            // The last bit moves a tie outward, and no other value across one.
            Rounding::TiesAway => {
                let bits = value.to_bits() | u64::from(value.is_finite());
                return Self::from_f64(element, f64::from_bits(bits));
            }
        };
        let nearest = Self::from_f64(element, value);
        let (found, wanted) = (nearest.to_f64().abs(), value.abs());
        let step = if is_outward { i64::from(found < wanted) } else { -i64::from(found > wanted) };
        Self::from_bits(element, nearest.bits.wrapping_add_signed(step))
    }

    pub(crate) fn zero(element: ElementType) -> Self {
        Self { element, bits: 0 }
    }

    pub(crate) fn index(value: i64) -> Self {
        Self::from_bits(ElementType::Index, value as u64)
    }

    /// The type of the value.
    pub fn element(self) -> ElementType {
        self.element
    }

    /// The bits of the value, extended with zeros.
    pub fn bits(self) -> u64 {
        self.bits
    }

    /// The value as a float: exact but for integers of more than 53 bits.
    #[inline(always)]
    pub fn to_f64(self) -> f64 {
        match self.element {
            ElementType::F16 => f16::from_bits(self.bits as u16).into(),
            ElementType::BF16 => bf16::from_bits(self.bits as u16).into(),
            ElementType::F32 => f32::from_bits(self.bits as u32).into(),
            ElementType::F64 => f64::from_bits(self.bits),
            element if element.is_unsigned() => self.bits as f64,
            _ => self.signed() as f64,
        }
    }

    /// The value as an integer: a float loses its fraction, and a `ui64` wraps.
    pub fn to_i64(self) -> i64 {
        self.to_i128() as i64
    }

    /// The value, if it is an integer that is not negative.
    pub(crate) fn to_size(self) -> Option<usize> {
        self.to_i64().try_into().ok().filter(|_| !self.element.is_float())
    }

    /// The bits as a signed integer, whatever the type.
    #[inline]
    pub(super) fn signed(self) -> i64 {
        let unused = 64 - self.element.bits();
        (self.bits << unused) as i64 >> unused
    }

    fn to_i128(self) -> i128 {
        match self.element {
            element if element.is_float() => self.to_f64() as i128,
            element if element.is_unsigned() => self.bits.into(),
            _ => self.signed().into(),
        }
    }

    /// Converts the value as linalg's named ops convert their inputs.
    pub(crate) fn cast(self, to: ElementType) -> Self {
        match self.element {
            from if from == to => self,
            from if from.is_float() => self.to_f64().write(to),
            from if from.is_unsigned() => self.bits.write(to),
            _ => self.signed().write(to),
        }
    }

    /// The same bits read as an unsigned integer. A float stays as it is.
    pub(crate) fn to_unsigned(self) -> Self {
        match self.element {
            ElementType::I1 => Self::from_bits(ElementType::U8, self.bits),
            element => Self::from_bits(element.to_unsigned(), self.bits),
        }
    }
}

/// Narrows to f32 with an inexact result made odd, so that narrowing further rounds only once.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if !nearest.is_finite() || f64::from(nearest) == value {
        return nearest;
    }
    let overshoot = f64::from(nearest).abs() > value.abs();
    f32::from_bits((nearest.to_bits() - u32::from(overshoot)) | 1)
}

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element {
            ElementType::I1 => self.bits.fmt(f),
            ElementType::F64 => self.to_f64().fmt(f),
            element if element.is_float() => (self.to_f64() as f32).fmt(f),
            _ => self.to_i128().fmt(f),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{ElementType::*, *};

    #[test]
    fn nibbles_are_signed_unless_their_type_is_unsigned() {
        assert_eq!(Scalar::from_bits(I4, 0x78).to_i64(), -8);
        assert_eq!(Scalar::from_bits(U4, 0x78).to_i64(), 8);
    }

    #[test]
    fn integers_out_of_range_are_refused() {
        assert_eq!(Scalar::parse(I8, "255").unwrap().to_i64(), -1);
        assert_eq!(Scalar::parse(I8, "256").unwrap_err().message(), "256 does not fit in i8");
        assert_eq!(Scalar::parse(U4, "-1").unwrap_err().message(), "-1 does not fit in ui4");
    }

    #[test]
    fn a_value_just_above_a_tie_rounds_up() {
        let above_tie = 1.0 + 2f64.powi(-11) + 2f64.powi(-40);
        assert_eq!(Scalar::from_f64(F16, above_tie).to_f64(), 1.0 + 2f64.powi(-10));
    }
}
