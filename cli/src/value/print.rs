//! Results as `iree-run-module` prints them, such as `2x2xf32=[1 2][3 4]`.

use std::io::{Result, Write};

use tilewright::compiler::{Scalar, Tensor};

/// Elements after this many are shown as `...`.
const MAX_ELEMENTS: usize = 1024;
/// The significant digits of a float.
const DIGITS: i32 = 6;

/// Writes `tensor` as one line.
pub fn write(out: &mut dyn Write, tensor: &Tensor) -> Result<()> {
    write!(out, "{:#}=", tensor.ty())?;
    Printer { out, tensor, shown: 0 }.dimensions(tensor.shape())?;
    writeln!(out)
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    tensor: &'a Tensor,
    shown: usize,
}

impl Printer<'_> {
    fn dimensions(&mut self, shape: &[usize]) -> Result<()> {
        let (rows, inner) = match shape {
            [] => return self.row(1),
            [len] => return self.row(*len),
            [rows, inner @ ..] => (*rows, inner),
        };
        for _ in 0..rows {
            if self.shown == MAX_ELEMENTS {
                return write!(self.out, "[...]");
            }
            write!(self.out, "[")?;
            let before = self.shown;
            self.dimensions(inner)?;
            // An empty row counts as one element, as there may be any number of them.
            self.shown = self.shown.max(before + 1);
            write!(self.out, "]")?;
        }
        Ok(())
    }

    fn row(&mut self, len: usize) -> Result<()> {
        let count = len.min(MAX_ELEMENTS - self.shown);
        let indices = self.shown..self.shown + count;
        let words: Vec<_> = indices.map(|index| number(self.tensor.get(index))).collect();
        self.shown += count;
        write!(self.out, "{}{}", words.join(" "), if count < len { "..." } else { "" })
    }
}

/// An integer in full, and a float as C's `%G` gives it.
fn number(scalar: Scalar) -> String {
    if !scalar.element().is_float() {
        return scalar.to_string();
    }
    let value = scalar.to_f64();
    let rounded = format!("{value:.*e}", DIGITS as usize - 1);
    let Some((digits, exponent)) = rounded.split_once('e') else { return rounded.to_uppercase() };
    // Reading the digits back and printing them again drops the trailing zeros.
    let shortest = |text: &str| text.parse().unwrap_or(value);
    match exponent.parse().unwrap_or(0) {
        -4..DIGITS => shortest(&rounded).to_string(),
        exponent => format!("{}E{exponent:+03}", shortest(digits)),
    }
}

#[cfg(test)]
mod tests {
    use super::{super::literal, *};

    fn printed(text: &str) -> String {
        let mut out = Vec::new();
        write(&mut out, &literal::parse(text).unwrap()).unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn every_dimension_but_the_first_has_brackets() {
        for text in ["i8=-3", "2xui8=1 200", "2x1x2xi32=[[1 2]][[3 4]]", "2x0xi8=[][]", "0x2xi8="] {
            assert_eq!(printed(text).trim_end(), text);
        }
    }

    #[test]
    fn floats_have_six_digits() {
        assert_eq!(
            printed("9xf32=0.1 1234567 1e-5 0.00012345678 -0 100000 999999.5 nan -inf"),
            "9xf32=0.1 1.23457E+06 1E-05 0.000123457 -0 100000 1E+06 NAN -INF\n"
        );
    }

    #[test]
    fn a_long_tensor_is_cut_short() {
        let text = printed("9x600xi8=7");
        assert_eq!(text.matches('7').count(), MAX_ELEMENTS);
        assert!(text.ends_with("7 7...][...]\n"));
        assert!(printed("4000000000x0xi8").ends_with("[][][...]\n"));
    }
}
