//! Buffers as they are given, the one check on them, and the rooms of a workspace.

use crate::Error;
use crate::problem::Matrix;
use crate::view::{View, ViewMut};
use core::marker::PhantomData;
use tilewright_spec::Element;

/// A buffer that need not be a slice: it may be null, uninitialized, or written by other threads.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Memory {
    /// Its start.
    pub data: *mut u8,
    /// Its length.
    pub bytes: usize,
}

impl From<&[u8]> for Memory {
    #[inline]
    fn from(slice: &[u8]) -> Self {
        Self { data: slice.as_ptr().cast_mut(), bytes: slice.len() }
    }
}

impl From<&mut [u8]> for Memory {
    #[inline]
    fn from(slice: &mut [u8]) -> Self {
        Self { data: slice.as_mut_ptr(), bytes: slice.len() }
    }
}

impl Memory {
    /// Its start, if it has `needed` bytes and is aligned for `element`.
    #[inline]
    pub fn holding(
        self,
        buffer: &'static str,
        needed: usize,
        element: Element,
    ) -> Result<*mut u8, Error> {
        match self {
            _ if needed == 0 => Ok(self.data),
            Self { data, .. } if data.is_null() => Err(Error::Null(buffer)),
            Self { bytes: found, .. } if found < needed => {
                Err(Error::TooShort { buffer, needed, found })
            }
            Self { data, .. } if data.addr() & (element.bits().div_ceil(8) - 1) != 0 => {
                Err(Error::Misaligned(buffer))
            }
            Self { data, .. } => Ok(data),
        }
    }
}

/// Checks that a slice, which need not be aligned, has `needed` bytes.
pub(crate) fn check_length(buffer: &'static str, data: &[u8], needed: usize) -> Result<(), Error> {
    Memory::from(data).holding(buffer, needed, Element::S8).map(drop)
}

/// The parts of a workspace, or their sizes.
#[derive(Clone, Copy, Debug)]
pub struct Rooms<T> {
    /// For a copy of the LHS.
    pub lhs: T,
    /// For a slab of the RHS, or what a kernel makes of its weights.
    pub rhs: T,
    /// For sums that cannot be written where they belong.
    pub sums: T,
}

impl Rooms<usize> {
    /// Enough for either.
    pub(crate) fn max(self, other: Self) -> Self {
        Self {
            lhs: self.lhs.max(other.lhs),
            rhs: self.rhs.max(other.rhs),
            sums: self.sums.max(other.sums),
        }
    }
}

/// Writable memory that is aligned for any element that is put in it.
#[derive(Clone, Copy)]
pub(crate) struct Room<'a>(Memory, PhantomData<&'a mut [u8]>);

impl<'a> Room<'a> {
    /// # Safety
    /// The memory must be so, and be used by nothing else for `'a`.
    pub unsafe fn new(memory: Memory) -> Self {
        Self(memory, PhantomData)
    }

    /// A dense matrix at its start.
    pub fn matrix(self, element: Element, size @ [rows, columns]: [usize; 2]) -> ViewMut<'a> {
        assert!(element.bytes(rows * columns) <= self.0.bytes, "the plan made room for it");
        // SAFETY: the room was just found to hold it.
        unsafe { View::new(self.0.data, Matrix::dense(element, size), 0) }
    }

    /// What is left after some bytes.
    pub fn after(self, bytes: usize) -> Self {
        let left = self.0.bytes.checked_sub(bytes).expect("the plan made room for them");
        Self(Memory { data: self.0.data.wrapping_add(bytes), bytes: left }, PhantomData)
    }
}
