//! The steps that the sink can take.

use crate::Number;
use core::mem::MaybeUninit;
use core::slice;
use tilewright_spec::{Element, Function};
use tilewright_ukernels::place;

/// A number for each place in a part of the result. They need not be aligned.
#[derive(Clone, Copy, Debug)]
pub struct Numbers {
    pub element: Element,
    pub data: *const u8,
    /// The elements from row to row, and from column to column.
    pub strides: [usize; 2],
}

impl Numbers {
    /// Numbers of 32 bits.
    pub fn of<T>(numbers: &[T], strides: [usize; 2]) -> Self {
        const { assert!(size_of::<T>() == 4) };
        Self { element: Element::S32, data: numbers.as_ptr().cast(), strides }
    }

    /// Where the one at a row and a column is.
    #[inline(always)]
    pub fn at(&self, indices: [usize; 2]) -> *const u8 {
        self.data.wrapping_add(self.element.bytes(place(indices, self.strides)))
    }

    /// Whether a row of them is one number, or whole lanes that follow each other.
    #[inline(always)]
    pub fn are_upright(&self) -> bool {
        self.strides[1] <= 1 && self.element.bits() == 32
    }

    /// One of some bytes, so far down or across.
    ///
    /// # Safety
    /// It must be valid.
    #[inline(always)]
    pub unsafe fn byte(&self, side: usize, index: usize) -> i32 {
        // SAFETY: the caller vouches for it.
        let byte = unsafe { self.data.add(index * self.strides[side]).read() };
        if self.element == Element::S8 { byte.cast_signed().into() } else { byte.into() }
    }
}

/// One step. It is done in integers until the sums are floats.
#[derive(Clone, Copy, Debug)]
pub enum Op {
    Multiply(Numbers),
    Add(Numbers),
    /// Adds the product of two numbers, of which the first is the same along a row.
    AddProduct(Numbers, Numbers),
    AtLeast(Number),
    AtMost(Number),
    Function(Function),
    /// Makes integers floats, and multiplies them by such a product, over any divisor.
    Scale([Numbers; 2], Option<f32>),
    /// Rounds small floats, a tie to the even one, and adds this. Only the lowest byte is valid.
    Round(i32),
}

impl Op {
    /// Those of its numbers that may differ along a row.
    #[inline(always)]
    pub fn numbers(&self) -> Option<&Numbers> {
        match self {
            Self::Multiply(it)
            | Self::Add(it)
            | Self::AddProduct(_, it)
            | Self::Scale([_, it], _) => Some(it),
            Self::AtLeast(_) | Self::AtMost(_) | Self::Function(_) | Self::Round(_) => None,
        }
    }
}

/// Steps in order. There is room for all that one epilogue can have.
pub struct Ops {
    all: [MaybeUninit<Op>; 13],
    len: usize,
}

impl Ops {
    #[inline(always)]
    pub fn none() -> Self {
        Self { all: [const { MaybeUninit::uninit() }; _], len: 0 }
    }

    #[inline(always)]
    pub fn push(&mut self, op: Op) {
        self.all[self.len].write(op);
        self.len += 1;
    }

    #[inline(always)]
    pub fn extend(&mut self, ops: impl IntoIterator<Item = Op>) {
        ops.into_iter().for_each(|op| self.push(op));
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[Op] {
        // SAFETY: so many have been written.
        unsafe { slice::from_raw_parts(self.all.as_ptr().cast(), self.len) }
    }
}
