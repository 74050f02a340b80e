//! `ndarray`'s products of matrices, with its signatures.
//!
//! ```
//! use ndarray::{array, s};
//!
//! let a = array![[1.0f32, 2.0, 3.0], [4.0, 5.0, 6.0]];
//! let (left, right) = (a.slice(s![..;-1, ..;2]), a.slice(s![.., 1..]));
//! assert_eq!(tilewright::linalg::dot(&left, &right), left.dot(&right));
//! ```

use ndarray::{Array2, ArrayRef2};

use crate::{Float, MatMut, MatRef, Matmul, Result, Supported};

/// `a · b`, as a row-major array.
///
/// # Panics
///
/// If the shapes do not agree, as `ndarray` does. A [`Matmul`] returns an error instead.
#[track_caller]
pub fn dot<T: Float>(a: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Array2<T>
where
    (T, T, T): Supported,
{
    let mut c = Array2::zeros([a.nrows(), b.ncols()]);
    general_mat_mul(T::one(), a, b, T::zero(), &mut c);
    c
}

/// `c = alpha × a · b + beta × c`. With a `beta` of 0, `c` is not read.
///
/// # Panics
///
/// As for [`dot`].
#[track_caller]
pub fn general_mat_mul<T: Float>(
    alpha: T,
    a: &ArrayRef2<T>,
    b: &ArrayRef2<T>,
    beta: T,
    c: &mut ArrayRef2<T>,
) where
    (T, T, T): Supported,
{
    let mut multiply = || -> Result<()> {
        let matmul =
            Matmul::<T, T, T>::new(MatRef::try_from(a.view())?, MatRef::try_from(b.view())?);
        matmul.scaled(alpha, beta).run(MatMut::try_from(c.view_mut())?)
    };
    if let Err(error) = multiply() {
        panic!("cannot multiply the arrays: {error}");
    }
}
