//! What the drivers of the kernels know about caches.

/// The bytes in a cache line.
pub const LINE: usize = 64;

/// Gives scratch memory and constants the alignment of a cache line.
#[repr(align(64))]
pub(crate) struct Aligned<T>(pub T);

/// Asks for the line at `address` to be brought to L2. The address need not be valid.
#[inline(always)]
#[allow(unused_variables, reason = "not every architecture has the instruction")]
pub(crate) fn prefetch(address: *const u8) {
    cfg_select! {
        target_arch = "x86_64" => {
            use core::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
            // SAFETY: every x86-64 CPU has the instruction, and it never faults.
            unsafe { _mm_prefetch(address.cast(), _MM_HINT_T1) }
        }
        target_arch = "aarch64" => {
            // SAFETY: every AArch64 CPU has the instruction, and it never faults.
            unsafe { core::arch::asm!("prfm pldl2keep, [{}]", in(reg) address, options(nostack)) }
        }
        _ => {}
    }
}

/// How many parts of `len` are whole, and what is left. A tile's side is nearly always a power of
/// two, and a small matmul would notice a division.
#[inline(always)]
pub fn divide(len: usize, part: usize) -> (usize, usize) {
    let whole = if part.is_power_of_two() { len >> part.trailing_zeros() } else { len / part };
    (whole, len - whole * part)
}

/// How many parts cover `len`, as quickly.
#[inline(always)]
pub fn covering(len: usize, part: usize) -> usize {
    let (whole, left) = divide(len, part);
    whole + usize::from(left > 0)
}

/// The length of the fewest equal parts that cover `len`: a multiple of `grain`, and no more than
/// `most` unless a grain is.
#[inline]
pub fn even(len: usize, most: usize, grain: usize) -> usize {
    let count = len.div_ceil((most - most % grain).max(grain)).max(1);
    len.div_ceil(count).next_multiple_of(grain).max(grain)
}

/// The [`even`] parts of `0..len`, as (start, length). An empty range has one empty part.
#[inline]
pub fn parts(len: usize, most: usize, grain: usize) -> impl Iterator<Item = (usize, usize)> {
    let each = even(len, most, grain);
    (0..len.max(1)).step_by(each).map(move |start| (start, each.min(len - start)))
}

#[cfg(test)]
mod tests {
    use super::parts;
    use std::vec::Vec;

    #[test]
    fn parts_are_even_and_cover_the_range() {
        let cut = |len, most, grain| parts(len, most, grain).collect::<Vec<_>>();
        assert_eq!(cut(513, 512, 1), [(0, 257), (257, 256)]);
        assert_eq!(cut(32, 16, 3), [(0, 12), (12, 12), (24, 8)]);
        assert_eq!(cut(5, 0, 3), [(0, 3), (3, 2)]);
        assert_eq!(cut(0, 8, 2), [(0, 0)]);
    }
}
