//! Buffers that come with their lengths.
//!
//! A result never becomes a slice: tasks on other threads are writing to it too.

use crate::Status;
use core::ffi::c_void;
use core::slice;
use tilewright_spec::Element;

/// A `tw_input_t`: memory that a call reads.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Input {
    /// Its start.
    pub data: *const c_void,
    /// Its length.
    pub bytes: usize,
}

/// A `tw_output_t`: memory that a call writes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Output {
    /// Its start.
    pub data: *mut c_void,
    /// Its length.
    pub bytes: usize,
}

impl Input {
    /// Its start, if it has `needed` bytes and is aligned for `element`.
    pub(super) fn holding(self, needed: usize, element: Element) -> Result<*const u8, Status> {
        if needed > 0 {
            Status::NULL_POINTER.unless(!self.data.is_null())?;
            Status::SHORT_BUFFER.unless(self.bytes >= needed)?;
            let alignment = element.bits().div_ceil(8);
            Status::MISALIGNED.unless(self.data.addr().is_multiple_of(alignment))?;
        }
        Ok(self.data.cast())
    }

    /// All its bytes.
    ///
    /// # Safety
    /// It must be null, or as long as it says for `'a`.
    pub(super) unsafe fn all<'a>(self) -> Result<&'a [u8], Status> {
        let start = self.holding(self.bytes, Element::S8)?;
        // SAFETY: the start is not null if there are bytes, and the caller vouches for them.
        Ok(if self.bytes > 0 { unsafe { slice::from_raw_parts(start, self.bytes) } } else { &[] })
    }

    /// [`holding`](Self::holding) for `count` 32-bit numbers, which may be left out.
    pub(super) fn optional(self, count: usize) -> Result<Option<*const u8>, Status> {
        let given = !self.data.is_null();
        given.then(|| self.holding(count.saturating_mul(4), Element::S32)).transpose()
    }
}

impl Output {
    /// Its start, if it has `needed` bytes and is aligned for `element`.
    pub(super) fn holding(self, needed: usize, element: Element) -> Result<*mut u8, Status> {
        Input { data: self.data, bytes: self.bytes }
            .holding(needed, element)
            .map(<*const _>::cast_mut)
    }
}
