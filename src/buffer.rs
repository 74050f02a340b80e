//! Owned memory that starts on a cache line.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

use crate::Element;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A slice of `T` at an address that is a multiple of 64.
#[derive(Clone)]
pub(crate) struct Buffer<T> {
    lines: Box<[CacheLine]>,
    len: usize,
    element: PhantomData<T>,
}

impl<T: Element> Buffer<T> {
    /// Room for a matrix of zeros, unless its size overflows or there is no memory for it.
    pub fn zeros(rows: usize, cols: usize) -> Option<Self> {
        let len = rows.checked_mul(cols)?.div_ceil(T::NUMBERS);
        let lines = len.div_ceil(size_of::<CacheLine>() / size_of::<T>());
        let lines = bytemuck::try_zeroed_slice_box(lines).ok()?;
        Some(Self { lines, len, element: PhantomData })
    }

    pub fn as_slice(&self) -> &[T] {
        &bytemuck::cast_slice(&self.lines)[..self.len]
    }

    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.lines)[..self.len]
    }
}

impl AsRef<[u8]> for Buffer<u8> {
    fn as_ref(&self) -> &[u8] {
        self.as_slice()
    }
}

/// A slice that is ours or the caller's.
#[derive(Clone)]
pub(crate) enum Memory<'a, T> {
    Owned(Buffer<T>),
    Borrowed(&'a [T]),
}

impl<T: Element> Memory<'_, T> {
    pub fn as_slice(&self) -> &[T] {
        match self {
            Self::Owned(buffer) => buffer.as_slice(),
            Self::Borrowed(slice) => slice,
        }
    }
}
