//! Vectors as arrays, which the optimizer turns into whatever every CPU of the target has.

use super::{Binary, LANES, Vector};
use half::{bf16, f16};

#[derive(Clone, Copy)]
#[allow(dead_code, reason = "where the baseline has vectors, only their test needs these")]
pub struct Portable([u32; LANES]);

const WRAPPING: [fn(i32, i32) -> i32; 2] = [i32::wrapping_add, i32::wrapping_mul];

#[inline(always)]
fn each<T: Copy + Default, const N: usize>(element: impl Fn(usize) -> T) -> [T; N] {
    let mut all = [T::default(); N];
    for (index, place) in all.iter_mut().enumerate() {
        *place = element(index);
    }
    all
}

#[inline(always)]
fn combine<T: PartialOrd>(op: Binary, a: T, b: T, [add, multiply]: [fn(T, T) -> T; 2]) -> T {
    match op {
        Binary::Add => add(a, b),
        Binary::Multiply => multiply(a, b),
        Binary::AtLeast if a <= b => b,
        Binary::AtMost if a > b => b,
        Binary::AtLeast | Binary::AtMost => a,
    }
}

impl Vector for Portable {
    #[inline(always)]
    fn of(lanes: [u32; LANES]) -> Self {
        Self(lanes)
    }

    #[inline(always)]
    fn lanes(self) -> [u32; LANES] {
        self.0
    }

    #[inline(always)]
    fn floats(self, op: Binary, other: Self) -> Self {
        let lane = |it: Self, index: usize| f32::from_bits(it.0[index]);
        Self(each(|i| {
            combine(op, lane(self, i), lane(other, i), [|a, b| a + b, |a, b| a * b]).to_bits()
        }))
    }

    #[inline(always)]
    fn integers(self, op: Binary, other: Self) -> Self {
        Self(each(|i| combine(op, self.0[i] as i32, other.0[i] as i32, WRAPPING) as u32))
    }

    #[inline(always)]
    fn reduce(self, op: Binary) -> u32 {
        let lanes = self.0[1..].iter().map(|&lane| lane as i32);
        lanes.fold(self.0[0] as i32, |all, lane| combine(op, all, lane, WRAPPING)) as u32
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(each(|i| self.0[i] & other.0[i]))
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(each(|i| self.0[i] ^ other.0[i]))
    }

    #[inline(always)]
    fn divide(self, other: Self) -> Self {
        Self(each(|i| (f32::from_bits(self.0[i]) / f32::from_bits(other.0[i])).to_bits()))
    }

    #[inline(always)]
    fn is_below(self, other: Self) -> Self {
        Self(each(|i| {
            u32::from(f32::from_bits(self.0[i]) < f32::from_bits(other.0[i])).wrapping_neg()
        }))
    }

    #[inline(always)]
    fn to_floats(self) -> Self {
        Self(each(|i| (self.0[i].cast_signed() as f32).to_bits()))
    }

    #[inline(never)]
    fn widen_f16(halves: [u16; LANES]) -> Self {
        Self(each(|i| f16::from_bits(halves[i]).to_f32().to_bits()))
    }

    #[inline(always)]
    fn widen_bf16(halves: [u16; LANES]) -> Self {
        Self(each(|i| u32::from(halves[i]) << 16))
    }

    #[inline(never)]
    fn narrow_f16(self) -> [u16; LANES] {
        each(|i| f16::from_f32(f32::from_bits(self.0[i])).to_bits())
    }

    #[inline(never)]
    fn narrow_bf16(self) -> [u16; LANES] {
        each(|i| bf16::from_f32(f32::from_bits(self.0[i])).to_bits())
    }

    #[inline]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        core::array::from_fn(|column| Self(each(|row| rows[row].0[column])))
    }

    #[inline(always)]
    fn low_bytes(vectors: [Self; 4]) -> [u8; 4 * LANES] {
        each(|i| vectors[i / LANES].0[i % LANES] as u8)
    }
}
