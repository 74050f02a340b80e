//! Views of `ndarray`'s arrays.

use ndarray::{ArrayView2, ArrayView3, ArrayViewMut2, ArrayViewMut3, Axis};

use crate::{Batch, Element, Error, MatMut, MatRef, Result};

/// A view borrows a slice, so the array must have no gaps and no reversed axes, or else this is
/// [`Error::NotContiguous`]. Its axes may be in any order, or broadcast.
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
        let (shape, strides) = layout(array.view())?;
        if array.is_empty() {
            return MatRef::strided_batch(&[], shape, [0, shape[2], 1]);
        }
        // What a broadcast axis repeats is contiguous, though the whole array is not.
        for axis in (0..3).filter(|&axis| strides[axis] == 0) {
            array.collapse_axis(Axis(axis), 0);
        }
        let data = array.to_slice_memory_order().ok_or(Error::NotContiguous)?;
        MatRef::strided_batch(data, shape, strides)
    }
}

/// As for a [`MatRef`], with the first axis as the batch.
impl<'a, T: Element<Value = T>> TryFrom<ArrayViewMut3<'a, T>> for Batch<MatMut<'a, T>> {
    type Error = Error;

    fn try_from(array: ArrayViewMut3<'a, T>) -> Result<Self> {
        let Batch { first: MatRef { layout, .. }, counts, strides } =
            Batch::try_from(array.view())?;
        // The array is contiguous, and so has a slice unless it is empty. No mutable one overlaps.
        let data = array.into_slice_memory_order().unwrap_or_default();
        Ok(Self { first: MatMut { data, layout }, counts, strides })
    }
}

/// The shape and the strides. A stride that is never stepped along may have been anything.
fn layout<T>(array: ArrayView3<'_, T>) -> Result<([usize; 3], [usize; 3])> {
    let shape: [usize; 3] = array.dim().into();
    let stride = |axis: usize| {
        let stride = if shape[axis] > 1 { array.strides()[axis] } else { 0 };
        usize::try_from(stride).or(Err(Error::NotContiguous))
    };
    Ok((shape, [stride(0)?, stride(1)?, stride(2)?]))
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Array3, Slice};

    use super::*;
    use crate::Matmul;

    fn counting(shape: [usize; 3]) -> Array3<f32> {
        Array3::from_shape_fn(shape, |(i, j, k)| (i * 100 + j * 10 + k) as f32)
    }

    fn product(a: ArrayView3<'_, f32>, b: ArrayView3<'_, f32>, c: ArrayViewMut3<'_, f32>) {
        let [a, b] = [a.view(), b.view()].map(|array| Batch::try_from(array).unwrap());
        Matmul::new(a, b).run(Batch::try_from(c).unwrap()).unwrap();
    }

    #[test]
    fn axes_may_be_permuted_or_broadcast() {
        let (a, b) = (counting([4, 2, 3]).permuted_axes([1, 2, 0]), counting([1, 4, 5]));
        let mut c = Array3::zeros([5, 3, 2]).reversed_axes();
        product(a.view(), b.broadcast([2, 4, 5]).unwrap(), c.view_mut());
        for (a, c) in a.outer_iter().zip(c.outer_iter()) {
            assert_eq!(c, a.dot(&b.index_axis(Axis(0), 0)));
        }
    }

    #[test]
    fn arrays_may_be_empty() {
        for [count, m, n, k] in [[0, 2, 3, 4], [2, 0, 3, 4], [2, 2, 3, 0]] {
            let mut c = Array3::ones([count, m, n]);
            product(counting([count, m, k]).view(), counting([count, k, n]).view(), c.view_mut());
            assert_eq!(c, Array3::<f32>::zeros([count, m, n]));
        }
    }

    #[test]
    fn gaps_and_reversed_axes_are_refused() {
        let mut array = Array2::<i8>::zeros([4, 4]);
        for (axis, part) in
            [(1, Slice::from(..2)), (0, Slice::new(0, None, 2)), (0, Slice::new(0, None, -1))]
        {
            assert_eq!(
                MatRef::try_from(array.slice_axis(Axis(axis), part)).unwrap_err(),
                Error::NotContiguous
            );
            assert_eq!(
                MatMut::try_from(array.slice_axis_mut(Axis(axis), part)).unwrap_err(),
                Error::NotContiguous
            );
        }
        let one_row = array.slice_axis(Axis(0), Slice::new(1, Some(2), -1));
        assert_eq!(MatRef::try_from(one_row).unwrap().shape(), [1, 4]);
    }
}
