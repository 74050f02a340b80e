//! The memory behind a view: all of a slice, or only the places of its own numbers.
//!
//! What lies between those places may be another thread's to write, so no reference may cover it.

use std::marker::PhantomData;
use std::slice;

use tilewright_matmul::Memory;
use tilewright_ukernels::place;

use super::{Layout, MatMut, MatRef};
use crate::buffer::{self, Buffer};
use crate::{Element, Error, Result};

#[derive(Clone, Copy)]
pub(super) struct Span {
    /// The first number.
    first: *mut u8,
    /// The bytes of the slice that starts there, if one is borrowed.
    bytes: Option<usize>,
}

// SAFETY: a view has the marker of its borrow beside its span.
unsafe impl Send for Span {}
// SAFETY: likewise.
unsafe impl Sync for Span {}

impl Span {
    fn of(Memory { data, bytes }: Memory) -> Self {
        Self { first: data, bytes: Some(bytes) }
    }

    /// Where a number of whole bytes is.
    fn at<T>(self, index: [usize; 2], layout: Layout) -> *mut T {
        self.first.cast::<T>().wrapping_add(place(index, layout.strides))
    }
}

impl<'a, T: Element<Value = T>> MatRef<'a, T> {
    /// The matrix that has `first.offset(row * strides[0] + col * strides[1])` at (`row`, `col`).
    ///
    /// ```
    /// let data = [1, 2, 3, 4, 5, 6];
    /// // SAFETY: all six places are in `data`, which nothing writes.
    /// let flipped = unsafe { tilewright::MatRef::from_raw_parts(data.as_ptr().add(3), 2, 3, [-3, 1]) };
    /// assert_eq!(format!("{flipped:?}"), "[[4, 5, 6], [1, 2, 3]]");
    /// ```
    ///
    /// # Safety
    ///
    /// Those places must be aligned, lie in one allocation, and hold numbers that nothing writes for
    /// `'a`. Nothing between them is read. An empty matrix may have any pointer.
    #[inline]
    pub unsafe fn from_raw_parts(
        first: *const T,
        rows: usize,
        cols: usize,
        strides: [isize; 2],
    ) -> Self {
        let layout = Layout { shape: [rows, cols], strides: strides.map(isize::cast_unsigned) };
        Self {
            span: Span { first: first.cast_mut().cast(), bytes: None },
            layout,
            borrowed: PhantomData,
        }
    }
}

impl<'a, T: Element> MatRef<'a, T> {
    /// Nothing checks that it fits.
    #[inline]
    pub(crate) fn of(data: &'a [T], layout: Layout) -> Self {
        Self {
            span: Span::of(bytemuck::cast_slice::<T, u8>(data).into()),
            layout,
            borrowed: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn layout(&self) -> Layout {
        self.layout
    }

    /// The slice that it borrows, if any.
    #[inline]
    pub(crate) fn slice(&self) -> Option<&'a [T]> {
        // SAFETY: the span was made from this slice.
        self.span.bytes.map(|bytes| unsafe {
            slice::from_raw_parts(self.span.first.cast(), bytes / size_of::<T>())
        })
    }

    /// Its memory, for a plan that knows its layout.
    #[inline]
    pub(crate) fn memory(&self) -> Memory {
        Memory { data: self.span.first, bytes: self.span.bytes.unwrap_or(usize::MAX) }
    }

    /// A slice that has one of its numbers, and the index of the number there.
    pub(super) fn place(&self, index @ [row, col]: [usize; 2]) -> Option<(&'a [T], usize)> {
        let [rows, cols] = self.layout.shape;
        (row < rows && col < cols).then(|| match self.slice() {
            Some(data) => (data, place(index, self.layout.strides)),
            // SAFETY: the place is one of its own.
            None => (slice::from_ref(unsafe { &*self.span.at(index, self.layout) }), 0),
        })
    }

    /// Its numbers in a slice, which is a copy unless it borrows one.
    pub(crate) fn in_slice(self) -> Result<(buffer::Memory<'a, T>, Layout)> {
        if let Some(data) = self.slice() {
            return Ok((buffer::Memory::Borrowed(data), self.layout));
        }
        let (mut copy, dense) = room(self.layout)?;
        for (index, number) in copy.as_mut_slice().iter_mut().enumerate() {
            // SAFETY: the place is one of its own.
            *number = unsafe {
                *self.span.at([index / dense.shape[1], index % dense.shape[1]], self.layout)
            };
        }
        Ok((buffer::Memory::Owned(copy), dense))
    }
}

impl<T: Element<Value = T>> MatMut<'_, T> {
    /// As [`MatRef::from_raw_parts`].
    ///
    /// # Safety
    ///
    /// As there, and nothing else may read the numbers either. They need not be initialized if they
    /// are written before they are read.
    ///
    /// # Errors
    ///
    /// [`Error::Overlap`] as for [`strided`](Self::strided).
    #[inline]
    pub unsafe fn from_raw_parts(
        first: *mut T,
        rows: usize,
        cols: usize,
        strides: [isize; 2],
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the places.
        let MatRef { span, layout, .. } =
            unsafe { MatRef::from_raw_parts(first, rows, cols, strides) };
        layout.forwards().check_disjoint()?;
        Ok(Self { span, layout, borrowed: PhantomData })
    }

    /// The parts before and from `at` along an axis. Neither borrows a slice.
    pub(super) fn split(self, axis: usize, at: usize) -> Result<(Self, Self)> {
        let len = self.layout.shape[axis];
        let rest = len.checked_sub(at).ok_or(Error::InvalidSplit { at, len })?;
        let part = |start, len| {
            let (mut origin, mut layout) = ([0, 0], self.layout);
            (origin[axis], layout.shape[axis]) = (start, len);
            let span = Span { first: self.span.at::<T>(origin, layout).cast(), bytes: None };
            Self { span, layout, borrowed: PhantomData }
        };
        Ok((part(0, at), part(at, rest)))
    }
}

impl<'a, T: Element> MatMut<'a, T> {
    /// Nothing checks that it fits.
    #[inline]
    pub(crate) fn of(data: &'a mut [T], layout: Layout) -> Self {
        Self {
            span: Span::of(bytemuck::cast_slice_mut::<T, u8>(data).into()),
            layout,
            borrowed: PhantomData,
        }
    }

    /// Has `write` give all its numbers in a slice, which is a copy unless it borrows one.
    pub(crate) fn write_in_slice(
        self,
        write: impl FnOnce(&mut [u8], Layout) -> Result<()>,
    ) -> Result<()> {
        if let Some(bytes) = self.span.bytes {
            // SAFETY: the span was made from this slice.
            return write(
                unsafe { slice::from_raw_parts_mut(self.span.first, bytes) },
                self.layout,
            );
        }
        let (mut copy, dense) = room::<T>(self.layout)?;
        write(bytemuck::cast_slice_mut(copy.as_mut_slice()), dense)?;
        for (index, &number) in copy.as_slice().iter().enumerate() {
            // SAFETY: the place is one of its own.
            unsafe {
                self.span
                    .at::<T>([index / dense.shape[1], index % dense.shape[1]], self.layout)
                    .write(number)
            }
        }
        Ok(())
    }
}

/// Memory for a row-major copy, and its layout.
fn room<T: Element>(
    Layout { shape: shape @ [rows, cols], .. }: Layout,
) -> Result<(Buffer<T>, Layout)> {
    Ok((Buffer::zeros(rows, cols).ok_or(Error::TooLarge { shape })?, Layout::row_major(rows, cols)))
}
