//! Rewrites rows of an LHS of bytes or nibbles in the form that a strip reads.

use super::Strips;
use crate::Strided;
use crate::vector::{self, Pass, Vector};
use core::{mem, slice};
use tilewright_spec::Element;
use tilewright_spec::catalog::Lhs;

impl Strips {
    /// The room that [`write_steps`](Self::write_steps) needs after a row's elements.
    pub const SPARE_BYTES: usize = 8;

    /// Writes the steps of a row of `len` elements, in the form of [`lhs`](Self::lhs). Kernels
    /// that read signed bytes get 128 less than each unsigned one.
    ///
    /// # Safety
    /// The elements must be valid. `to` must be aligned for a step, and have room for them and the
    /// spare bytes, in whole cache lines.
    #[inline]
    pub unsafe fn write_steps(
        &self,
        element: Element,
        from: Strided<*const u8, 1>,
        len: usize,
        to: *mut u8,
    ) {
        #[cfg(target_arch = "x86_64")]
        if (self.lhs(), element, from.strides) == (Lhs::Summed, Element::S8, [1])
            && self.cpu.features().contains(tilewright_spec::Tier::AVX512VNNI.features)
        {
            // SAFETY: the `Cpu` is proof of the features, and the caller vouches for both sides.
            return unsafe { copy_and_sum(from.data.wrapping_offset(from.offset).cast(), len, to) };
        }
        vector::run(self.cpu, Row { strips: self, element, from, len, to });
    }
}

/// The arguments of `write_steps`, which its caller has vouched for.
struct Row<'a> {
    strips: &'a Strips,
    element: Element,
    from: Strided<*const u8, 1>,
    len: usize,
    to: *mut u8,
}

impl Pass for Row<'_> {
    #[inline(always)]
    fn run<V: Vector>(mut self) {
        if self.strips.reads[0] == Element::S16 {
            let steps = match self.element {
                Element::U8 => self.gather(|byte| i16::from(byte.cast_unsigned())),
                _ => self.gather(i16::from),
            };
            if self.strips.lhs() == Lhs::Dealt {
                steps.as_chunks_mut().0.iter_mut().for_each(|[_, a, b, _]| mem::swap(a, b));
            }
            return;
        }
        let flips = (self.element, self.strips.reads[0]) == (Element::U8, Element::S8);
        let steps = self.gather(|byte| byte ^ i8::from(flips) << 7);
        if self.strips.lhs() == Lhs::Summed {
            let sum = steps.iter().fold(0, |sum: i32, &byte| sum.wrapping_add(byte.into()));
            // SAFETY: the spare bytes hold the rest of a step, and one more.
            unsafe { self.to.add(steps.len()).cast::<i32>().write(sum.wrapping_mul(128)) };
        }
    }
}

impl<'a> Row<'a> {
    /// Converts the elements, and fills the last step with zeros.
    #[inline(always)]
    fn gather<T>(&mut self, convert: impl Fn(i8) -> T) -> &'a mut [T] {
        let Self { from: Strided { data, offset, strides: [apart] }, len, .. } = *self;
        let (to, k0) = (self.to.cast::<T>(), self.strips.tile.k0);
        // SAFETY: both sides hold as many, and those in the slice have just been written.
        unsafe {
            to.add(len).cast::<[u8; Strips::SPARE_BYTES]>().write([0; _]);
            let byte = |index: isize| data.wrapping_offset(index).read().cast_signed();
            let nibble = |index: isize| {
                let on_top = byte(index >> 1) << (4 * (!index & 1));
                if self.element == Element::S4 { on_top >> 4 } else { on_top >> 4 & 0xF }
            };
            let write = |k, value: i8| to.add(k).write(convert(value));
            // Knowing the stride lets the compiler use vectors.
            match (self.element.bits(), apart) {
                (8, 1) => (0..len).for_each(|k| write(k, byte(offset + k as isize))),
                (8, _) => (0..len).for_each(|k| write(k, byte(offset + k as isize * apart))),
                _ => (0..len).for_each(|k| write(k, nibble(offset + k as isize * apart))),
            }
            slice::from_raw_parts_mut(to, (len + k0 - 1) & !(k0 - 1))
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
