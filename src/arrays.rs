//! Views of `ndarray`'s arrays.

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, ArrayViewMut3, Axis};

use crate::{Batch, Element, Error, MatMut, MatRef, Result, view::Layout};

/// Any view converts, with no copy. Its axes may be in any order, stepped, reversed or broadcast.
///
/// ```
/// use ndarray::{Array2, array};
/// use tilewright::{MatMut, MatRef, Matmul};
///
/// let a = array![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
/// let mut c = Array2::zeros((2, 2));
/// Matmul::new(MatRef::try_from(a.view())?, MatRef::try_from(a.t())?)
///     .run(MatMut::try_from(c.view_mut())?)?;
/// assert_eq!(c, a.dot(&a.t()));
/// # Ok::<(), tilewright::Error>(())
/// ```
impl<'a, T: Element<Value = T>> TryFrom<ArrayView2<'a, T>> for MatRef<'a, T> {
    type Error = Error;

    fn try_from(array: ArrayView2<'a, T>) -> Result<Self> {
        Ok(Batch::try_from(array.insert_axis(Axis(0)))?.first)
    }
}

/// As for a [`MatRef`].
impl<'a, T: Element<Value = T>> TryFrom<ArrayViewMut2<'a, T>> for MatMut<'a, T> {
    type Error = Error;

    fn try_from(array: ArrayViewMut2<'a, T>) -> Result<Self> {
        Ok(Batch::try_from(array.insert_axis(Axis(0)))?.first)
    }
}

/// As for a [`MatRef`], with the first axis as the batch.
impl<'a, T: Element<Value = T>> TryFrom<ArrayView3<'a, T>> for Batch<MatRef<'a, T>> {
    type Error = Error;

    fn try_from(mut array: ArrayView3<'a, T>) -> Result<Self> {
        let (shape @ [count, rows, cols], signed @ [stride, down, right]) = layout(array.view());
        if array.is_empty() {
            return MatRef::strided_batch(&[], shape, [0, cols, 1]);
        }
        // What a broadcast axis repeats may be contiguous, though the whole array is not.
        for axis in (0..3).filter(|&axis| signed[axis] == 0) {
            array.collapse_axis(Axis(axis), 0);
        }
        if let Some(data) = array.to_slice_memory_order().filter(|_| stride | down | right >= 0) {
            return MatRef::strided_batch(data, shape, signed.map(isize::cast_unsigned));
        }
        // SAFETY: the array borrows its places for `'a`.
        let first = unsafe { MatRef::from_raw_parts(array.as_ptr(), rows, cols, [down, right]) };
        Ok(Self { first, counts: [1, count], strides: [0, stride.cast_unsigned()] })
    }
}

/// As for a [`MatRef`], with the first axis as the batch.
impl<'a, T: Element<Value = T>> TryFrom<ArrayViewMut3<'a, T>> for Batch<MatMut<'a, T>> {
    type Error = Error;

    fn try_from(mut array: ArrayViewMut3<'a, T>) -> Result<Self> {
        let Batch { first, counts, strides } = Batch::<MatRef<T>>::try_from(array.view())?;
        let layout @ Layout { shape: [rows, cols], strides: within } = first.layout();
        let first = match first.slice() {
            // The array is contiguous, and so has a slice unless it is empty. No mutable one overlaps.
            Some(_) => MatMut::of(array.into_slice_memory_order().unwrap_or_default(), layout),
            // SAFETY: the array borrows its places for `'a`, and is used no more.
            None => unsafe {
                MatMut::from_raw_parts(
                    array.as_mut_ptr(),
                    rows,
                    cols,
                    within.map(usize::cast_signed),
                )?
            },
        };
        Ok(Self { first, counts, strides })
    }
}

/// The shape and the strides. A stride that is never stepped along may have been anything.
fn layout<T>(array: ArrayView3<'_, T>) -> ([usize; 3], [isize; 3]) {
    let shape: [usize; 3] = array.dim().into();
    (shape, [0, 1, 2].map(|axis| if shape[axis] > 1 { array.strides()[axis] } else { 0 }))
}
