//! What a layer does between its matmuls, on plain slices.

use tilewright_ukernels::{dynamic, vector};

use crate::{Cpu, Error, Function, Result};

/// Replaces each of `values` with its `function`, with the bits that [an epilogue](crate::Matmul::apply) gives.
///
/// ```
/// let mut weights = [0.0, f32::NEG_INFINITY];
/// tilewright::apply(tilewright::Function::Exp, &mut weights);
/// assert_eq!(weights, [1.0, 0.0]);
/// ```
pub fn apply(function: Function, values: &mut [f32]) {
    vector::apply(Cpu::detect(), function, values);
}

/// Writes a byte for each of `values`, and gives their scale and their zero point. A byte stands for
/// `(byte − zero point) × scale`.
///
/// The bytes span the values and zero, as those of ONNX's `DynamicQuantizeLinear` do.
///
/// ```
/// let mut bytes = [0; 3];
/// assert_eq!(tilewright::quantize_dynamic(&[-10.0, 0.0, 117.5], &mut bytes)?, (0.5, 20));
/// assert_eq!(bytes, [0, 20, 255]);
/// # Ok::<(), tilewright::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::WrongLength`] if the lengths differ, and [`Error::InvalidScale`] if the range of the values
/// is not finite.
pub fn quantize_dynamic(values: &[f32], bytes: &mut [u8]) -> Result<(f32, u8)> {
    Error::check_length("slice of bytes", values.len(), bytes.len())?;
    dynamic::quantize(Cpu::detect(), values, bytes).ok_or(Error::InvalidScale)
}
