//! Parsing and printing numbers and booleans.

use super::{Parser, Print, Text, cursor::hexadecimal, emit};
use crate::data::{ElementType, Scalar};
use crate::error::Result;

impl Parser<'_> {
    /// A boolean, or a number with an optional type.
    pub(super) fn scalar(&mut self) -> Result<Scalar> {
        if self.at("true") || self.at("false") {
            return self.scalar_of(ElementType::I1);
        }
        let start = self.position();
        let text = self.number()?;
        let default = if text.contains('.') { ElementType::F64 } else { ElementType::I64 };
        let element = if self.eat(":") { self.element_type()? } else { default };
        number(text, element).map_err(|error| error.at(self.span_from(start)))
    }

    /// A number or a boolean whose type is known.
    pub(super) fn scalar_of(&mut self, element: ElementType) -> Result<Scalar> {
        if element == ElementType::I1 && (self.at("true") || self.at("false")) {
            return Ok(Scalar::from_bits(element, (self.word("a boolean")? == "true").into()));
        }
        let start = self.position();
        number(self.number()?, element).map_err(|error| error.at(self.span_from(start)))
    }
}

/// A decimal number. In hexadecimal it is the bits, or a negative integer.
fn number(text: &str, element: ElementType) -> Result<Scalar> {
    match hexadecimal(text) {
        Some(bits @ 0..) if bits >> element.bits() == 0 => {
            Ok(Scalar::from_bits(element, bits as u64))
        }
        Some(value) if !element.is_float() => Scalar::checked_integer(element, value),
        _ => Scalar::parse(element, text),
    }
}

/// A number without its type.
pub(super) struct Untyped(pub Scalar);

impl Print for Untyped {
    fn print(&self, out: &mut Text) {
        match self.0.element() {
            ElementType::I1 => emit!(out, (self.0.bits() == 1).to_string()),
            element if element.is_float() => emit!(out, float(self.0)),
            _ => emit!(out, self.0.to_string()),
        }
    }
}

impl Print for Scalar {
    fn print(&self, out: &mut Text) {
        emit!(out, Untyped(*self));
        if self.element() != ElementType::I1 {
            emit!(out, " : ", self.element());
        }
    }
}

/// Seven digits if they read back, else as many as any value of the type needs, else the bits.
fn float(scalar: Scalar) -> String {
    let (value, element) = (scalar.to_f64(), scalar.element());
    let bits = format!("0x{:01$X}", scalar.bits(), element.bits() as usize / 4);
    let scientific = |decimals: usize| {
        let text = format!("{value:.decimals$e}");
        let (digits, exponent) = text.split_once('e')?;
        Some((digits.to_owned(), exponent.parse::<i32>().ok()?))
    };
    let decimals = if element == ElementType::F64 { 16 } else { 8 };
    let (Some((few, few_exponent)), Some((all, exponent))) = (scientific(6), scientific(decimals))
    else {
        return bits;
    };
    let short = format!("{few}e{few_exponent:+03}");
    if Scalar::parse(element, &short).ok() == Some(scalar) {
        return short;
    }
    let all = all.trim_end_matches('0');
    let decimals = all.rsplit('.').next().map_or(0, str::len) as i32 - exponent;
    match decimals {
        1.. if exponent >= -3 => format!("{value:.0$}", decimals as usize),
        -3..=0 => bits,
        _ => format!("{all}E{exponent:+}"),
    }
}
