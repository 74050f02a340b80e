//! Where an operand lies in a buffer, and the check that a slice holds all of it.

use crate::Error;
use tilewright_spec::Element;

/// An operand in a buffer, which is a slice or a pointer.
#[derive(Clone, Copy, Debug)]
pub struct Strided<B, const RANK: usize = 2> {
    /// The buffer.
    pub data: B,
    /// Elements before the first one.
    pub offset: isize,
    /// Elements between neighbours in the first dimensions. The others are contiguous.
    pub strides: [isize; RANK],
}

/// A packed operand of an mmt4d, whose one stride leads from panel to panel.
pub type Panels<B> = Strided<B, 1>;

impl<B, const RANK: usize> Strided<B, RANK> {
    /// The same place in another form of the buffer.
    pub fn map<C>(self, f: impl FnOnce(B) -> C) -> Strided<C, RANK> {
        Strided { data: f(self.data), offset: self.offset, strides: self.strides }
    }
}

impl<B: AsRef<[u8]>, const RANK: usize> Strided<B, RANK> {
    /// Checks that the buffer holds a grid of `counts` runs of `len` elements.
    pub(crate) fn check(
        &self,
        element: Element,
        counts: [usize; RANK],
        len: usize,
    ) -> Result<(), Error> {
        if counts.contains(&0) || len == 0 {
            return Ok(());
        }
        let unsigned = |value| usize::try_from(value).map_err(|_| Error::Negative);
        let mut end = unsigned(self.offset)?.saturating_add(len);
        for (count, stride) in counts.into_iter().zip(self.strides).filter(|&(count, _)| count > 1)
        {
            end = end.saturating_add((count - 1).saturating_mul(unsigned(stride)?));
        }
        let (needed, data) = (size_in_bytes(element, end)?, self.data.as_ref());
        if needed > data.len() {
            Err(Error::TooShort { needed, found: data.len() })
        } else if !data.as_ptr().addr().is_multiple_of(element.bits().div_ceil(8)) {
            Err(Error::Misaligned)
        } else {
            Ok(())
        }
    }
}

/// The bytes that hold `count` elements, where a saturated count is too large like any other.
pub(crate) fn size_in_bytes(element: Element, count: usize) -> Result<usize, Error> {
    element.checked_bytes(count).ok_or(Error::TooLarge)
}

/// How far some indices lead. It wraps, because a stride may be a negative one.
#[inline(always)]
pub fn place<const RANK: usize>(indices: [usize; RANK], strides: [usize; RANK]) -> usize {
    (0..RANK).fold(0, |sum, it| sum.wrapping_add(indices[it].wrapping_mul(strides[it])))
}

/// A signed distance in elements, as bytes. It wraps, because a base pointer may lie anywhere.
#[inline]
pub(crate) fn distance(element: Element, count: isize) -> isize {
    match element.bits() {
        4 => count >> 1,
        bits => count.wrapping_mul(bits as isize / 8),
    }
}
