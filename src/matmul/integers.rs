//! The steps of a product of quantized numbers: zero points, and the ways out of the integers.

use bytemuck::cast_slice;
use tilewright_matmul::{Epilogue, More};

use super::Matmul;
use super::epilogue::Fault;
use crate::element::sealed::Sum;
use crate::{Byte, Element, Supported};

impl<'a, L: Byte, R: Byte, Y: Element, N: Sum> Matmul<'a, L, R, i32, Y, N>
where
    (L, R, i32): Supported,
{
    /// Takes a zero point off each number of the LHS, before it is multiplied.
    ///
    /// There is one for all, one for each of the M rows, or one for each row of each product in turn.
    pub fn lhs_zero_points(mut self, zero_points: &'a [L]) -> Self {
        self.steps.more().zero_points[0] = Some(cast_slice(zero_points));
        self
    }

    /// The same for the RHS. There is one for all, or one for each of the N columns.
    pub fn rhs_zero_points(mut self, zero_points: &'a [R]) -> Self {
        self.steps.more().zero_points[1] = Some(cast_slice(zero_points));
        self
    }
}

impl<'a, L: Element, R: Element> Matmul<'a, L, R, i32, i32, i32>
where
    (L, R, i32): Supported,
{
    /// Makes each sum the f32 `sum × (lhs scale × rhs scale)`. The epilogue follows, and is in f32.
    ///
    /// There are as many scales as there may be [zero points](Self::lhs_zero_points).
    pub fn dequantize(
        mut self,
        lhs_scales: &'a [f32],
        rhs_scales: &'a [f32],
    ) -> Matmul<'a, L, R, i32, f32, f32> {
        let More { alpha, beta, matrices: [gate, addend], .. } = *self.steps.more();
        let Epilogue { scale, bias, clamp, .. } = self.steps.given;
        if alpha.or(beta).is_some()
            || clamp.is_some()
            || scale.or(bias).or(gate).or(addend).is_some()
        {
            self.steps.fault = Some(Fault::OutOfOrder);
        }
        self.with_scales([lhs_scales, rhs_scales])
    }

    /// Makes the result bytes that have this scale and zero point, as ONNX's `QLinearMatMul` does.
    ///
    /// The epilogue comes first, in i32. What it leaves is multiplied by `lhs scale × rhs scale / scale`
    /// in f32, and rounded to the nearest integer, a tie to the even one. The zero point is added,
    /// and the sum is clamped to the range of a byte.
    pub fn requantize<Y: Byte>(
        mut self,
        lhs_scales: &'a [f32],
        rhs_scales: &'a [f32],
        scale: f32,
        zero_point: Y,
    ) -> Matmul<'a, L, R, i32, Y, i32> {
        self.steps.more().requantized = Some((scale, zero_point.into()));
        self.with_scales([lhs_scales, rhs_scales])
    }

    fn with_scales<Y, N>(mut self, scales: [&'a [f32]; 2]) -> Matmul<'a, L, R, i32, Y, N> {
        self.steps.more().scales = scales.map(|it| Some(cast_slice(it)));
        self.with_elements()
    }
}
