//! Tensors on the command line: where arguments come from, and where results go.

mod literal;
mod npy;
mod print;
mod stored;

use std::{borrow::Cow, fs::File, path::PathBuf, str::FromStr};

use anyhow::{Context, Result, bail, ensure};
use tilewright::compiler::{ElementType, Scalar, Tensor};

pub use self::stored::Stored;
use crate::files::{self, Outputs};

/// Reads a VALUE. Elements of type `wanted` are recovered from the type that files store them as;
/// any other mismatch is left for the caller to report.
pub fn read(text: &str, wanted: Option<ElementType>) -> Result<Tensor> {
    let Some(path) = text.strip_prefix('@') else { return literal::parse(text) };
    let tensor = match Stored::open(text)? {
        Some(stored) => stored.read()?,
        None => read_npy(path).with_context(|| format!("cannot read {path}"))?,
    };
    match wanted {
        Some(wanted) if stands_in(tensor.element(), wanted) => narrow(&tensor, wanted),
        _ => Ok(tensor),
    }
}

fn read_npy(path: &str) -> Result<Tensor> {
    npy::read(File::open(files::input(path))?)
}

/// The type that holds `element` in a `.npy` file, which has neither bf16 nor nibbles.
fn stored_as(element: ElementType) -> ElementType {
    match element {
        ElementType::BF16 => ElementType::F32,
        ElementType::I4 => ElementType::I8,
        ElementType::U4 => ElementType::U8,
        ElementType::Index => ElementType::I64,
        other => other,
    }
}

fn stands_in(found: ElementType, wanted: ElementType) -> bool {
    let nibbles_as_bytes = wanted.bits() == 4 && found.bits() == 8;
    found != wanted && (found == stored_as(wanted) || nibbles_as_bytes)
}

/// Converts to a smaller type, unless that would change a value.
fn narrow(wide: &Tensor, element: ElementType) -> Result<Tensor> {
    let narrow = convert(wide, element)?;
    for index in 0..wide.len() {
        let (was, is) = (wide.get(index), narrow.get(index));
        ensure!(
            is_same_number(was, is),
            "expected {element} values, but element {index} of this {:#} is {was}",
            wide.ty()
        );
    }
    Ok(narrow)
}

fn is_same_number(was: Scalar, is: Scalar) -> bool {
    // MLIR's i4 has no sign of its own: the op that reads it decides whether 0xF is -1 or 15.
    let same_unsigned = is.element() == ElementType::I4 && is.bits() == was.bits();
    was.to_f64() == is.to_f64() || was.to_f64().is_nan() || same_unsigned
}

fn convert(tensor: &Tensor, element: ElementType) -> Result<Tensor> {
    let mut converted = Tensor::zeros(element, tensor.shape())?;
    (0..tensor.len()).for_each(|index| converted.set(index, tensor.get(index)));
    Ok(converted)
}

/// The value of one `--output`.
#[derive(Clone)]
pub enum Destination {
    Print,
    Npy(PathBuf),
    Discard,
}

impl FromStr for Destination {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(match (text, text.strip_prefix('@')) {
            ("-", _) => Self::Print,
            ("", _) => Self::Discard,
            (_, Some(path)) if !path.is_empty() => Self::Npy(path.into()),
            _ => bail!("expected @FILE.npy, or - to print the result"),
        })
    }
}

/// Sends each result to its destination, and prints those that have none.
pub fn write(results: &[Tensor], destinations: &[Destination]) -> Result<()> {
    let mut outputs = Outputs::default();
    for (index, result) in results.iter().enumerate() {
        match destinations.get(index).unwrap_or(&Destination::Print) {
            Destination::Print => files::print(|out| print::write(out, result))?,
            Destination::Npy(path) => {
                let stored = match stored_as(result.element()) {
                    same if same == result.element() => Cow::Borrowed(result),
                    wider => Cow::Owned(convert(result, wider)?),
                };
                outputs.stage(path, |out| npy::write(out, &stored))?;
            }
            Destination::Discard => {}
        }
    }
    outputs.commit()
}

#[cfg(test)]
mod tests {
    use super::{ElementType::*, *};

    fn narrowed(text: &str, element: ElementType) -> Result<Tensor> {
        narrow(&literal::parse(text)?, element)
    }

    #[test]
    fn bytes_become_nibbles_if_they_fit() {
        assert_eq!(narrowed("4xi8=-8 7 15 0", I4).unwrap().bytes(), [0x78, 0x0F]);
        for (text, element) in [("i8=16", I4), ("i8=-9", I4), ("ui8=255", I4), ("i8=-1", U4)] {
            assert!(narrowed(text, element).is_err(), "{text} as {element}");
        }
    }

    #[test]
    fn floats_become_bf16_only_without_rounding() {
        assert_eq!(narrowed("2xf32=1.5 -inf", BF16).unwrap().bytes(), [0xC0, 0x3F, 0x80, 0xFF]);
        assert_eq!(
            narrowed("3xf32=1 nan 0.1", BF16).unwrap_err().to_string(),
            "expected bf16 values, but element 2 of this 3xf32 is 0.1"
        );
    }
}
