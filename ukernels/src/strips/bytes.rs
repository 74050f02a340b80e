//! Rewrites rows of an LHS of bytes in the form that a strip reads.

use super::Strips;
use crate::vector::{self, Pass, Vector};
use core::slice;
use tilewright_spec::catalog::Lhs;

impl Strips {
    /// The room that [`write_steps`](Self::write_steps) needs after a row's elements.
    pub const SPARE_BYTES: usize = 8;

    /// Writes the steps of `len` bytes that lie `apart`, in the form of [`lhs`](Self::lhs).
    ///
    /// # Safety
    /// The bytes must be valid. `to` must be aligned for a step, and have room for the elements and
    /// the spare bytes, in whole cache lines.
    #[inline]
    pub unsafe fn write_steps(&self, from: *const i8, apart: usize, len: usize, to: *mut u8) {
        #[cfg(target_arch = "x86_64")]
        if self.lhs() == Lhs::Summed
            && apart == 1
            && self.cpu.features().contains(tilewright_spec::Tier::AVX512VNNI.features)
        {
            // SAFETY: the `Cpu` is proof of the features, and the caller vouches for both sides.
            return unsafe { copy_and_sum(from, len, to) };
        }
        vector::run(self.cpu, Row { from, apart, len, to, form: self.lhs(), k0: self.tile.k0 });
    }
}

/// The arguments of `write_steps`, which its caller has vouched for.
struct Row {
    from: *const i8,
    apart: usize,
    len: usize,
    to: *mut u8,
    form: Lhs,
    k0: usize,
}

impl Pass for Row {
    #[inline(always)]
    fn run<V: Vector>(self) {
        if self.form == Lhs::Widened {
            self.gather::<i16>();
            return;
        }
        let steps = self.gather::<i8>();
        if self.form == Lhs::Summed {
            let sum = steps.iter().fold(0, |sum: i32, &byte| sum.wrapping_add(byte.into()));
            // SAFETY: the spare bytes hold the rest of a step, and one more.
            unsafe { self.to.add(steps.len()).cast::<i32>().write(sum.wrapping_mul(128)) };
        }
    }
}

impl Row {
    /// Converts the bytes, and fills the last step with zeros.
    #[inline(always)]
    fn gather<T: From<i8>>(&self) -> &[T] {
        let (to, whole) = (self.to.cast::<T>(), (self.len + self.k0 - 1) & !(self.k0 - 1));
        // SAFETY: both sides hold as many, and those in the slice have just been written.
        unsafe {
            to.add(self.len).cast::<[u8; Strips::SPARE_BYTES]>().write([0; _]);
            // Knowing the stride lets the compiler use vectors.
            match self.apart {
                1 => (0..self.len).for_each(|k| to.add(k).write(self.from.add(k).read().into())),
                n => {
                    (0..self.len).for_each(|k| to.add(k).write(self.from.add(k * n).read().into()))
                }
            }
            slice::from_raw_parts(to, whole)
        }
    }
}

/// [`Lhs::Summed`] in one pass.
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
