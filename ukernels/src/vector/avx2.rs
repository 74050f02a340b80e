//! The vectors of AVX2.
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "`Avx2` is named only by `run`, which has its features"
)]

use super::{Binary, LANES, Pass, Vector};
use core::arch::x86_64::*;
use core::mem::transmute;

#[target_feature(enable = "avx2,f16c")]
#[inline(never)]
pub fn run(pass: impl Pass) {
    pass.run::<Avx2>()
}

#[derive(Clone, Copy)]
struct Avx2(__m256i);

impl Vector for Avx2 {
    #[inline(always)]
    fn of(lanes: [u32; LANES]) -> Self {
        Self(unsafe { transmute::<[u32; LANES], __m256i>(lanes) })
    }

    #[inline(always)]
    fn lanes(self) -> [u32; LANES] {
        unsafe { transmute(self.0) }
    }

    #[inline(always)]
    fn floats(self, op: Binary, other: Self) -> Self {
        unsafe {
            let (a, b) = (_mm256_castsi256_ps(self.0), _mm256_castsi256_ps(other.0));
            Self(_mm256_castps_si256(match op {
                Binary::Add => _mm256_add_ps(a, b),
                Binary::Multiply => _mm256_mul_ps(a, b),
                Binary::AtLeast => _mm256_blendv_ps(a, b, _mm256_cmp_ps(a, b, _CMP_LE_OQ)),
                Binary::AtMost => _mm256_min_ps(b, a),
            }))
        }
    }

    #[inline(always)]
    fn integers(self, op: Binary, other: Self) -> Self {
        Self(unsafe {
            match op {
                Binary::Add => _mm256_add_epi32(self.0, other.0),
                Binary::Multiply => _mm256_mullo_epi32(self.0, other.0),
                Binary::AtLeast => _mm256_max_epi32(self.0, other.0),
                Binary::AtMost => _mm256_min_epi32(self.0, other.0),
            }
        })
    }

    #[inline(always)]
    fn reduce(self, op: Binary) -> u32 {
        unsafe {
            let fours = self.integers(op, Self(_mm256_permute2x128_si256(self.0, self.0, 1)));
            let twos = fours.integers(op, Self(_mm256_shuffle_epi32(fours.0, 0b1110)));
            twos.integers(op, Self(_mm256_shuffle_epi32(twos.0, 1))).lanes()[0]
        }
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Self(unsafe { _mm256_and_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Self(unsafe { _mm256_xor_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn divide(self, other: Self) -> Self {
        unsafe {
            let (a, b) = (_mm256_castsi256_ps(self.0), _mm256_castsi256_ps(other.0));
            Self(_mm256_castps_si256(_mm256_div_ps(a, b)))
        }
    }

    #[inline(always)]
    fn is_below(self, other: Self) -> Self {
        unsafe {
            let (a, b) = (_mm256_castsi256_ps(self.0), _mm256_castsi256_ps(other.0));
            Self(_mm256_castps_si256(_mm256_cmp_ps(a, b, _CMP_LT_OQ)))
        }
    }

    #[inline(always)]
    fn to_floats(self) -> Self {
        Self(unsafe { _mm256_castps_si256(_mm256_cvtepi32_ps(self.0)) })
    }

    #[inline(always)]
    fn sum_bytes(self) -> Self {
        Self(unsafe { _mm256_sad_epu8(self.0, _mm256_setzero_si256()) })
    }

    #[inline(always)]
    fn widen_f16(halves: [u16; LANES]) -> Self {
        Self(unsafe {
            _mm256_castps_si256(_mm256_cvtph_ps(transmute::<[u16; LANES], __m128i>(halves)))
        })
    }

    #[inline(always)]
    fn widen_bf16(halves: [u16; LANES]) -> Self {
        Self(unsafe {
            _mm256_slli_epi32(_mm256_cvtepu16_epi32(transmute::<[u16; LANES], __m128i>(halves)), 16)
        })
    }

    #[inline(always)]
    fn narrow_f16(self) -> [u16; LANES] {
        unsafe {
            transmute(_mm256_cvtps_ph(_mm256_castsi256_ps(self.0), _MM_FROUND_TO_NEAREST_INT))
        }
    }

    #[inline(always)]
    fn narrow_bf16(self) -> [u16; LANES] {
        unsafe {
            let odd = _mm256_and_si256(_mm256_srli_epi32(self.0, 16), _mm256_set1_epi32(1));
            let rounded =
                _mm256_add_epi32(_mm256_add_epi32(self.0, _mm256_set1_epi32(0x7FFF)), odd);
            // The mask of a NaN is itself one.
            let floats = _mm256_castsi256_ps(self.0);
            let is_nan = _mm256_castps_si256(_mm256_cmp_ps(floats, floats, _CMP_UNORD_Q));
            let upper = _mm256_set1_epi64x(0x0F0E_0B0A_0706_0302);
            let halves = _mm256_shuffle_epi8(_mm256_or_si256(rounded, is_nan), upper);
            transmute(_mm256_castsi256_si128(_mm256_permute4x64_epi64(halves, 0b1000)))
        }
    }

    #[inline(always)]
    fn transpose(rows: [Self; LANES]) -> [Self; LANES] {
        let (mut from, mut to) = (rows, rows);
        unsafe {
            for i in 0..4 {
                to[i].0 = _mm256_permute2x128_si256(from[i].0, from[i + 4].0, 0x20);
                to[i + 4].0 = _mm256_permute2x128_si256(from[i].0, from[i + 4].0, 0x31);
            }
            // Interleaving twice transposes the squares of four.
            for _ in 0..2 {
                from = to;
                for (low, at) in [(0, 0), (1, 2), (4, 4), (5, 6)] {
                    to[at].0 = _mm256_unpacklo_epi32(from[low].0, from[low + 2].0);
                    to[at + 1].0 = _mm256_unpackhi_epi32(from[low].0, from[low + 2].0);
                }
            }
        }
        to
    }

    #[inline(always)]
    unsafe fn read_first(from: *const u32, count: usize) -> Self {
        let (count, lanes) = (Self::splat(count as u32), Self::of([0, 1, 2, 3, 4, 5, 6, 7]));
        Self(unsafe { _mm256_maskload_epi32(from.cast(), _mm256_cmpgt_epi32(count.0, lanes.0)) })
    }

    #[inline(always)]
    fn low_bytes([a, b, c, d]: [Self; 4]) -> [u8; 4 * LANES] {
        let low = Self::splat(0xFF);
        unsafe {
            let first = _mm256_packus_epi32(a.and(low).0, b.and(low).0);
            let second = _mm256_packus_epi32(c.and(low).0, d.and(low).0);
            let order = Self::of([0, 4, 1, 5, 2, 6, 3, 7]).0;
            transmute(_mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second), order))
        }
    }
}
