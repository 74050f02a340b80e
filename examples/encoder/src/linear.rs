//! A linear layer, in floats or in bytes.

use tilewright::{Function, MatMut, MatRef, Matmul, PackedRhs, Result};

/// What the linear layers multiply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// Floats.
    F32,
    /// Weights are rounded to bytes as they are loaded, and activations as they come.
    Int8,
}

pub struct Linear {
    weights: Weights,
    bias: Vec<f32>,
}

enum Weights {
    Floats(PackedRhs<'static, f32, f32, f32>),
    /// With a scale for each output.
    Bytes(PackedRhs<'static, u8, i8, i32>, Vec<f32>),
}

/// What follows the bias, in the same call.
#[derive(Clone, Copy)]
pub enum Then<'a> {
    Nothing,
    Gelu,
    Add(&'a [f32]),
}

impl Linear {
    /// The layer of `weights`, which have a row for each output.
    pub fn new(weights: &[f32], bias: Vec<f32>, precision: Precision) -> Result<Self> {
        let (outputs, inputs) = (bias.len(), weights.len() / bias.len());
        let weights = match precision {
            Precision::F32 => Weights::Floats(PackedRhs::new(
                MatRef::row_major(weights, outputs, inputs)?.transposed(),
            )?),
            Precision::Int8 => {
                // Weights within ±64 are the faster on an x86 that lacks VNNI.
                let scale = |row: &[f32]| {
                    row.iter().fold(f32::MIN_POSITIVE, |most, it| it.abs().max(most)) / 64.0
                };
                let scales = Vec::from_iter(weights.chunks(inputs).map(scale));
                let rows = weights.chunks(inputs).zip(&scales);
                let bytes =
                    Vec::from_iter(rows.flat_map(|(row, scale)| {
                        row.iter().map(move |it| (it / scale).round() as i8)
                    }));
                Weights::Bytes(
                    PackedRhs::new(MatRef::row_major(&bytes, outputs, inputs)?.transposed())?,
                    scales,
                )
            }
        };
        Ok(Self { weights, bias })
    }

    /// Makes `y` the outputs of each of the `rows` of `x`. It may use `bytes`.
    pub fn apply(
        &self,
        x: &[f32],
        rows: usize,
        then: Then<'_>,
        y: &mut Vec<f32>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let (inputs, outputs) = (x.len() / rows, self.bias.len());
        y.resize(rows * outputs, 0.0);
        let y = MatMut::row_major(y, rows, outputs)?;
        macro_rules! finish {
            ($matmul:expr) => {{
                let matmul = $matmul.bias(&self.bias);
                match then {
                    Then::Nothing => matmul.run(y),
                    Then::Gelu => matmul.apply(Function::Gelu).run(y),
                    Then::Add(residual) => {
                        matmul.plus(MatRef::row_major(residual, rows, outputs)?).run(y)
                    }
                }
            }};
        }
        match &self.weights {
            Weights::Floats(weights) => {
                finish!(Matmul::new(MatRef::row_major(x, rows, inputs)?, weights))
            }
            Weights::Bytes(weights, scales) => {
                bytes.resize(bytes.len().max(x.len()), 0);
                let (scale, zero_point) = tilewright::quantize_dynamic(x, &mut bytes[..x.len()])?;
                let (scale, zero_point) = ([scale], [zero_point]);
                let matmul = Matmul::new(MatRef::row_major(bytes, rows, inputs)?, weights);
                finish!(matmul.lhs_zero_points(&zero_point).dequantize(&scale, scales))
            }
        }
    }
}
