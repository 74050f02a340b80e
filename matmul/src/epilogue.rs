//! What happens to the sums on their way into the result.

use crate::matrix::Matrix;
use core::slice;
use tilewright_spec::Element;

/// `clamp(sum × scale + bias)`, where each step is optional and rounds or wraps by itself.
///
/// All its numbers have the type of the sums: f32 for a float matmul, and else i32. `B` is a byte
/// slice or a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Epilogue<B> {
    /// A factor for each column.
    pub scale: Option<B>,
    /// A term for each column.
    pub bias: Option<B>,
    /// The bits of the least and the greatest result. A NaN result stays one.
    pub clamp: Option<[u32; 2]>,
}

impl<B> Default for Epilogue<B> {
    fn default() -> Self {
        Self { scale: None, bias: None, clamp: None }
    }
}

/// An epilogue for one part of the result.
#[derive(Clone, Copy)]
pub struct Finish {
    pub epilogue: Epilogue<*const u8>,
    /// Whether the plan computes the transposed result, so that its rows are the user's columns.
    pub transposed: bool,
    /// The row and column at which the part starts.
    pub origin: [usize; 2],
}

impl Finish {
    /// The epilogue for the part from (`row`, `column`) on.
    #[inline]
    pub fn at(self, row: usize, column: usize) -> Self {
        Self { origin: [self.origin[0] + row, self.origin[1] + column], ..self }
    }

    #[inline]
    pub fn is_needed(&self) -> bool {
        let Epilogue { scale, bias, clamp } = self.epilogue;
        scale.is_some() || bias.is_some() || clamp.is_some()
    }

    /// Finishes `size` sums where they lie.
    ///
    /// # Safety
    /// The sums must be valid and contiguous along rows, and lie within the result.
    #[inline]
    pub unsafe fn apply(&self, sums: Matrix, size: [usize; 2]) {
        if self.is_needed() {
            let apply =
                if sums.element == Element::F32 { Self::rows::<f32> } else { Self::rows::<i32> };
            // SAFETY: the caller vouches for the sums, and they have this type.
            unsafe { apply(self, sums, size) }
        }
    }

    unsafe fn rows<T: Sum>(&self, sums: Matrix, [rows, columns]: [usize; 2]) {
        for row in 0..rows {
            let (first, len) =
                if self.transposed { (self.origin[0] + row, 1) } else { (self.origin[1], columns) };
            // SAFETY: the caller vouches for the row.
            let sums = unsafe {
                slice::from_raw_parts_mut(sums.at(row, 0).pointer().cast::<T>(), columns)
            };
            // SAFETY: the scale and the bias have an element for each of the user's columns.
            let part =
                |all: *const u8| unsafe { slice::from_raw_parts(all.cast::<T>().add(first), len) };
            if let Some(scale) = self.epilogue.scale {
                combine(sums, part(scale), T::times);
            }
            if let Some(bias) = self.epilogue.bias {
                combine(sums, part(bias), T::plus);
            }
            if let Some([least, most]) = self.epilogue.clamp.map(|bounds| bounds.map(T::from_bits))
            {
                for sum in sums {
                    // So a ReLU gives +0.0 for -0.0, as IEEE 754's maximum does.
                    let raised = if *sum <= least { least } else { *sum };
                    *sum = if raised > most { most } else { raised };
                }
            }
        }
    }
}

/// Combines each sum with its own value, or all with the only one.
#[inline(always)]
fn combine<T: Copy>(sums: &mut [T], values: &[T], op: impl Fn(T, T) -> T) {
    match values {
        [only] => sums.iter_mut().for_each(|sum| *sum = op(*sum, *only)),
        _ => sums.iter_mut().zip(values).for_each(|(sum, value)| *sum = op(*sum, *value)),
    }
}

trait Sum: Copy + PartialOrd {
    fn from_bits(bits: u32) -> Self;
    fn times(self, other: Self) -> Self;
    fn plus(self, other: Self) -> Self;
}

impl Sum for f32 {
    fn from_bits(bits: u32) -> Self {
        f32::from_bits(bits)
    }

    fn times(self, other: Self) -> Self {
        self * other
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }
}

impl Sum for i32 {
    fn from_bits(bits: u32) -> Self {
        bits.cast_signed()
    }

    fn times(self, other: Self) -> Self {
        self.wrapping_mul(other)
    }

    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }
}
