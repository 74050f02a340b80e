//! The mmt4d kernel for any type and tile on any CPU.

use super::Job;
use super::table::Call;
use crate::Cpu;
use crate::fused::Fused;
use core::array;
use half::{bf16, f16};
use tilewright_spec::{MatmulType, Rounding, Tile};

/// The side of the square of sums that is kept in registers.
const SIDE: usize = 4;

/// Computes `job`.
///
/// # Safety
/// The job's panels must be valid and aligned.
pub unsafe fn run(cpu: Cpu, rounding: Rounding, job: &Job) {
    let tile = match job.ty {
        MatmulType::F32F32F32 => tile::<f32, f32, f32>,
        MatmulType::F64F64F64 => tile::<f64, f64, f64>,
        MatmulType::F32F16F32 => tile::<f32, f16, f32>,
        MatmulType::F32Bf16F32 => tile::<f32, bf16, f32>,
        MatmulType::F16F16F32 => tile::<f16, f16, f32>,
        MatmulType::F16F16F16 => tile::<f16, f16, f16>,
        MatmulType::Bf16Bf16F32 => tile::<bf16, bf16, f32>,
        MatmulType::Bf16Bf16Bf16 => tile::<bf16, bf16, bf16>,
        MatmulType::S8S8S32 => tile::<i8, i8, i32>,
        MatmulType::U8S8S32 => tile::<u8, i8, i32>,
        MatmulType::U8U8S32 => tile::<u8, u8, i32>,
        MatmulType::S16S16S32 => tile::<i16, i16, i32>,
        MatmulType::S16S8S32 => tile::<i16, i8, i32>,
        MatmulType::S16U4S32 => tile::<i16, U4, i32>,
        MatmulType::S8S4S32 => tile::<i8, S4, i32>,
    };
    for m in 0..job.m {
        for n in 0..job.n {
            // SAFETY: the tile lies within the job, and the types are the job's.
            unsafe { tile(Fused::new(cpu), rounding, job.tile, &job.call(m, n)) };
        }
    }
}

unsafe fn tile<L, R, O>(fused: Fused, rounding: Rounding, Tile { m0, n0, k0 }: Tile, call: &Call)
where
    L: Input<Sum = O::Sum>,
    R: Input<Sum = O::Sum>,
    O: Output,
{
    // At an edge the last row or column repeats, so the square never needs another shape.
    let side =
        |start: usize, len: usize| -> [_; SIDE] { array::from_fn(|i| (start + i).min(len - 1)) };
    for rows in (0..m0).step_by(SIDE).map(|start| side(start, m0)) {
        for columns in (0..n0).step_by(SIDE).map(|start| side(start, n0)) {
            let places = rows.map(|i| columns.map(|j| i * n0 + j));
            let mut sums = [[O::Sum::default(); SIDE]; SIDE];
            if call.accumulate > 0 {
                // SAFETY: the places lie within the tile.
                sums = places.map(|row| row.map(|place| unsafe { O::read(call.out, place) }));
            }
            for step in 0..call.steps {
                for p in 0..k0 {
                    // SAFETY: the row, the step and `p` lie within the panel.
                    let lhs = rows.map(|i| unsafe { L::read(call.lhs, (step * m0 + i) * k0 + p) });
                    // SAFETY: as does the column.
                    let rhs =
                        columns.map(|j| unsafe { R::read(call.rhs, (step * n0 + j) * k0 + p) });
                    for (row, a) in sums.iter_mut().zip(lhs) {
                        for (sum, b) in row.iter_mut().zip(rhs) {
                            *sum = sum.plus_product(fused, a, b);
                            if rounding == Rounding::EachStep {
                                *sum = O::narrow(*sum).widen();
                            }
                        }
                    }
                }
            }
            for (&place, &sum) in places.as_flattened().iter().zip(sums.as_flattened()) {
                // SAFETY: the place lies within the tile.
                unsafe { call.out.cast::<O>().add(place).write(O::narrow(sum)) };
            }
        }
    }
}

/// A type that products are summed in.
trait Sum: Copy + Default {
    fn plus_product(self, fused: Fused, a: Self, b: Self) -> Self;
}

impl Sum for f32 {
    #[inline(always)]
    fn plus_product(self, fused: Fused, a: f32, b: f32) -> f32 {
        fused.multiply_add(a, b, self)
    }
}

impl Sum for f64 {
    #[inline(always)]
    fn plus_product(self, fused: Fused, a: f64, b: f64) -> f64 {
        fused.multiply_add_doubles(a, b, self)
    }
}

impl Sum for i32 {
    #[inline(always)]
    fn plus_product(self, _: Fused, a: i32, b: i32) -> i32 {
        self.wrapping_add(a * b)
    }
}

/// An element that can be multiplied.
trait Input: Copy {
    type Sum: Sum;

    fn widen(self) -> Self::Sum;

    #[inline(always)]
    unsafe fn read(base: *const u8, index: usize) -> Self::Sum {
        // SAFETY: the caller vouches for the element.
        unsafe { base.cast::<Self>().add(index).read() }.widen()
    }
}

/// An element that can hold a result.
trait Output: Input {
    fn narrow(sum: Self::Sum) -> Self;
}

macro_rules! elements {
    ($($element:ty => $sum:ty $(, $narrow:expr)?;)*) => {$(
        impl Input for $element {
            type Sum = $sum;

            #[inline(always)]
            fn widen(self) -> $sum {
                self.into()
            }
        }

        $(impl Output for $element {
            #[inline(always)]
            fn narrow(sum: $sum) -> Self {
                $narrow(sum)
            }
        })?
    )*};
}

elements! {
    f64 => f64, f64::from;
    f32 => f32, f32::from;
    f16 => f32, f16::from_f32;
    bf16 => f32, bf16::from_f32;
    i32 => i32, i32::from;
    i16 => i32;
    i8 => i32;
    u8 => i32;
}

/// A nibble, held in the low half of a byte.
#[derive(Clone, Copy)]
struct Nibble<const SIGNED: bool>(u8);
type S4 = Nibble<true>;
type U4 = Nibble<false>;

impl<const SIGNED: bool> Input for Nibble<SIGNED> {
    type Sum = i32;

    #[inline(always)]
    fn widen(self) -> i32 {
        if SIGNED { ((self.0 << 4).cast_signed() >> 4).into() } else { (self.0 & 0xF).into() }
    }

    #[inline(always)]
    unsafe fn read(base: *const u8, index: usize) -> i32 {
        // SAFETY: the caller vouches for the element.
        Self(unsafe { base.add(index / 2).read() } >> (index % 2 * 4)).widen()
    }
}
