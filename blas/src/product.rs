//! The one product behind all the routines.

use tilewright::{Float, MatMut, MatRef, Matmul, Supported};

use crate::arguments::Layout;
use crate::settings::Settings;
use crate::{report, threads};

/// `c = alpha × a · b + beta × c`, by BLAS's rules.
///
/// # Safety
/// The matrices must have this layout, and `c` must overlap neither input. With an `alpha` of 0 the inputs
/// may be anything.
#[inline]
pub unsafe fn run<T: Float>(
    routine: &str,
    Layout { size: [m, n, k], strides }: Layout,
    alpha: T,
    [a, b]: [*const T; 2],
    beta: T,
    c: *mut T,
) where
    (T, T, T): Supported,
{
    let (k, alpha) = if k == 0 || alpha.is_zero() { (0, T::one()) } else { (k, alpha) };
    if m == 0 || n == 0 || k == 0 && beta.is_one() {
        return;
    }
    // A vector with a negative increment starts at its highest address.
    let first =
        |rows: usize, [down, _]: [isize; 2]| rows.saturating_sub(1) * down.min(0).unsigned_abs();
    // SAFETY: the caller vouches for the matrices. The inputs are empty unless they are to be read.
    let (a, b, c) = unsafe {
        (
            MatRef::from_raw_parts(a, m, k, strides[0]),
            MatRef::from_raw_parts(b.wrapping_add(first(k, strides[1])), k, n, strides[1]),
            MatMut::from_raw_parts(c.add(first(m, strides[2])), m, n, strides[2]),
        )
    };
    let settings = Settings::get();
    let matmul = Matmul::<T, T, T>::new(a, b).scaled(alpha, beta).rounding(settings.rounding);
    let outcome = c.and_then(|c| match threads::pool_for([m, n, k], settings.threads) {
        Some(pool) => pool.install(|| matmul.run(c)),
        None => matmul.threads(1).run(c),
    });
    if let Err(error) = outcome {
        report::say(format_args!("{routine}failed: {error}"));
    }
}
