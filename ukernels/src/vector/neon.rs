//! The vectors of NEON, two at a time.
#![allow(clippy::undocumented_unsafe_blocks, reason = "the target has NEON")]

use super::{Binary, LANES, Vector};
use core::arch::aarch64::*;
use core::mem::transmute;

#[derive(Clone, Copy)]
pub struct Neon([uint32x4_t; 2]);

impl Neon {
    #[inline(always)]
    fn zip(self, other: Self, f: impl Fn(uint32x4_t, uint32x4_t) -> uint32x4_t) -> Self {
        Self([f(self.0[0], other.0[0]), f(self.0[1], other.0[1])])
    }
}

impl Vector for Neon {
    #[inline(always)]
    fn of(lanes: [u32; LANES]) -> Self {
        Self(unsafe { transmute::<[u32; LANES], [uint32x4_t; 2]>(lanes) })
    }

    #[inline(always)]
    fn lanes(self) -> [u32; LANES] {
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn floats(self, op: Binary, other: Self) -> Self {
        self.zip(other, |first, second| unsafe {
            let (a, b) = (vreinterpretq_f32_u32(first), vreinterpretq_f32_u32(second));
            vreinterpretq_u32_f32(match op {
                Binary::Add => vaddq_f32(a, b),
                Binary::Multiply => vmulq_f32(a, b),
                Binary::AtLeast => vbslq_f32(vcleq_f32(a, b), b, a),
                Binary::AtMost => vbslq_f32(vcgtq_f32(a, b), b, a),
            })
        })
    }

    #[inline(always)]
    fn integers(self, op: Binary, other: Self) -> Self {
        self.zip(other, |first, second| unsafe {
            let (a, b) = (vreinterpretq_s32_u32(first), vreinterpretq_s32_u32(second));
            vreinterpretq_u32_s32(match op {
                Binary::Add => vaddq_s32(a, b),
                Binary::Multiply => vmulq_s32(a, b),
                Binary::AtLeast => vmaxq_s32(a, b),
                Binary::AtMost => vminq_s32(a, b),
            })
        })
    }

    #[inline(always)]
    fn reduce(self, op: Binary) -> u32 {
        let fours = self.integers(op, Self([self.0[1]; 2]));
        let twos = fours.integers(op, fours.zip(fours, |a, b| unsafe { vextq_u32(a, b, 2) }));
        twos.integers(op, twos.zip(twos, |a, b| unsafe { vextq_u32(a, b, 1) })).lanes()[0]
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self.zip(other, |a, b| unsafe { vandq_u32(a, b) })
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self.zip(other, |a, b| unsafe { veorq_u32(a, b) })
    }

    #[inline(always)]
    fn divide(self, other: Self) -> Self {
        self.zip(other, |a, b| unsafe {
            vreinterpretq_u32_f32(vdivq_f32(vreinterpretq_f32_u32(a), vreinterpretq_f32_u32(b)))
        })
    }

    #[inline(always)]
    fn is_below(self, other: Self) -> Self {
        self.zip(other, |a, b| unsafe {
            vcltq_f32(vreinterpretq_f32_u32(a), vreinterpretq_f32_u32(b))
        })
    }

    #[inline(always)]
    fn to_floats(self) -> Self {
        self.zip(self, |a, _| unsafe {
            vreinterpretq_u32_f32(vcvtq_f32_s32(vreinterpretq_s32_u32(a)))
        })
    }

    #[inline(always)]
    fn widen_f16(halves: [u16; LANES]) -> Self {
        let halves = unsafe { transmute::<[u16; LANES], [float16x4_t; 2]>(halves) };
        Self(halves.map(|four| unsafe { vreinterpretq_u32_f32(vcvt_f32_f16(four)) }))
    }

    #[inline(always)]
    fn widen_bf16(halves: [u16; LANES]) -> Self {
        let halves = unsafe { transmute::<[u16; LANES], [uint16x4_t; 2]>(halves) };
        Self(halves.map(|four| unsafe { vshll_n_u16(four, 16) }))
    }

    #[inline(always)]
    fn narrow_f16(self) -> [u16; LANES] {
        unsafe { transmute(self.0.map(|four| vcvt_f16_f32(vreinterpretq_f32_u32(four)))) }
    }

    #[inline(always)]
    fn narrow_bf16(self) -> [u16; LANES] {
        let narrow = |bits: uint32x4_t| unsafe {
            let odd = vandq_u32(vshrq_n_u32(bits, 16), vdupq_n_u32(1));
            let rounded = vaddq_u32(vaddq_u32(bits, vdupq_n_u32(0x7FFF)), odd);
            // All ones are a NaN.
            let floats = vreinterpretq_f32_u32(bits);
            vshrn_n_u32(vornq_u32(rounded, vceqq_f32(floats, floats)), 16)
        };
        unsafe { transmute(self.0.map(narrow)) }
    }

    #[inline(always)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        let mut columns = rows;
        for (down, across) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let row = |index: usize| rows[4 * down + index].0[across];
            // Interleaving twice transposes a square of four.
            let (even, odd) = unsafe { (vzipq_u32(row(0), row(2)), vzipq_u32(row(1), row(3))) };
            let (low, high) = unsafe { (vzipq_u32(even.0, odd.0), vzipq_u32(even.1, odd.1)) };
            for (index, column) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
                columns[4 * across + index].0[down] = column;
            }
        }
        columns
    }

    #[inline(always)]
    fn low_bytes([a, b, c, d]: [Self; 4]) -> [u8; 4 * LANES] {
        let bytes = |Self([low, high])| unsafe { vmovn_u16(vmovn_high_u32(vmovn_u32(low), high)) };
        unsafe { transmute([bytes(a), bytes(b), bytes(c), bytes(d)]) }
    }
}
