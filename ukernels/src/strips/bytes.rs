//! Rewrites rows of an LHS of bytes, so that a strip finds 32 bits for each step.

use super::Strips;

impl Strips {
    /// Writes the steps of `len` bytes that lie `apart`, as [`Strip::recipe`] describes them.
    ///
    /// [`Strip::recipe`]: tilewright_spec::catalog::Strip::recipe
    ///
    /// # Safety
    /// The bytes must be valid. `to` must be aligned for a step, and have room for one more than
    /// they make, in whole cache lines.
    #[inline]
    pub unsafe fn write_steps(&self, from: *const i8, apart: usize, len: usize, to: *mut u8) {
        // SAFETY: the caller vouches for both sides. Only AVX-512 with VNNI has strips of four.
        unsafe {
            match (self.tile.k0, apart) {
                #[cfg(target_arch = "x86_64")]
                (4, 1) => copy_and_sum(from, len, to),
                #[cfg(target_arch = "x86_64")]
                (4, _) => {
                    gather::<i8>(from, apart, len, to);
                    copy_and_sum(to.cast(), len, to);
                }
                // Knowing the stride lets the compiler use vectors.
                (_, 1) => gather::<i16>(from, 1, len, to),
                _ => gather::<i16>(from, apart, len, to),
            }
        }
    }
}

/// Converts the bytes, and adds a zero. That fills the last pair: anything would do against the
/// RHS's padding, but memory checkers cannot see that.
#[inline(always)]
unsafe fn gather<T: From<i8>>(from: *const i8, apart: usize, len: usize, to: *mut u8) {
    let to = to.cast::<T>();
    // SAFETY: the caller vouches for both sides.
    unsafe {
        (0..len).for_each(|k| to.add(k).write(from.add(k * apart).read().into()));
        to.add(len).write(0.into());
    }
}

/// Copies the bytes, pads them with zeros to whole steps, and adds 128 times their sum.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512vnni")]
unsafe fn copy_and_sum(from: *const i8, len: usize, to: *mut u8) {
    use core::arch::x86_64::*;
    let mut sums = _mm512_setzero_si512();
    // SAFETY: the caller vouches for both sides, and the mask keeps each load within the bytes.
    unsafe {
        for k in (0..len).step_by(64) {
            let bytes = _mm512_maskz_loadu_epi8(!0 >> (k + 64).saturating_sub(len), from.add(k));
            _mm512_storeu_epi8(to.add(k).cast(), bytes);
            sums = _mm512_dpbusd_epi32(sums, _mm512_set1_epi8(i8::MIN), bytes);
        }
        to.cast::<i32>().add(len.div_ceil(4)).write(_mm512_reduce_add_epi32(sums));
    }
}
