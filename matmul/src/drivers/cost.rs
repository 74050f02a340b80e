//! Roughly how many cycles it takes to move operands, beside the kernels' own.

use crate::problem::Matrix;
use tilewright_ukernels::vector::LANES;

/// Setting up a copy, or the loops of a driver.
pub const SETUP: f32 = 250.0;
/// The elements that a core's own caches commonly hold.
const NEAR: usize = 128 << 10;

/// What copies a matrix into rows, or out of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mover {
    /// The pack kernels.
    Pack,
    /// Those too, into steps of several products. That takes shuffles whichever way the matrix lies.
    Interleave,
    /// The sink's pass.
    Sink,
    /// The loops that rewrite bytes and nibbles.
    Bytes,
}

impl Mover {
    pub fn cycles(self, matrix: Matrix) -> f32 {
        let ([rows, columns], bits) = (matrix.size.map(|size| size as f32), matrix.element.bits());
        let (has_rows, has_columns) = (matrix.has_rows(), matrix.transposed().has_rows());
        // Transposing reads many rows at once, which is slow once they come from further away.
        let turning = if matrix.len() > NEAR { 0.7 } else { 0.4 };
        let one_by_one = if bits < 8 { 4.0 } else { 1.5 };
        let squares = matrix.size.map(|size| (size / LANES) as f32);
        let in_squares = squares[0] * squares[1] * (LANES * LANES) as f32;
        match self {
            Self::Interleave | Self::Bytes
                if bits < 8 && !(has_columns && self == Self::Interleave) =>
            {
                rows * columns * one_by_one
            }
            Self::Pack | Self::Sink | Self::Bytes if has_rows => rows * (2.0 + columns * 0.15),
            Self::Sink if has_columns => {
                let [down, across] = matrix.size.map(|size| size.div_ceil(LANES) as f32);
                let whole = squares[0] * squares[1];
                in_squares * turning + (down * across - whole) * 50.0
            }
            Self::Pack | Self::Interleave
                if (has_rows || has_columns) && (bits > 4 || self != Self::Pack) =>
            {
                let turning = if bits < 32 && self == Self::Pack { 2.0 * turning } else { turning };
                SETUP + in_squares * turning + (rows * columns - in_squares) * one_by_one
            }
            _ => rows * columns * one_by_one,
        }
    }
}
