//! libxsmm, which generates a kernel for one shape.

use std::ptr::null;

use anyhow::{Context, Result};

use super::Shared;
use super::blas::sides;
use crate::product::{Plain, Real, Run};
use crate::shape::Shape;

type Int = *const i32;
type Kernel<T> = unsafe extern "C" fn(*const T, *const T, *mut T, ...);
type Dispatch<T> =
    unsafe extern "C" fn(i32, i32, i32, Int, Int, Int, &T, &T, Int, Int) -> Option<Kernel<T>>;

/// Its kernels have no cache blocking, so they are only meant for a B that stays in the caches.
pub fn suits<T>(shape: Shape) -> bool {
    shape == shape.plain() && shape.k * shape.n * size_of::<T>() <= 1 << 20
}

/// libxsmm is column-major, so it computes Cᵀ = Bᵀ·Aᵀ.
pub fn kernel<T: Real>(library: Shared, product: &Plain<T>) -> Result<Run> {
    const NO_PREFETCH: i32 = 0;
    let (product, [m, n, k]) = (product.clone(), sides(product.shape));
    // SAFETY: the signature is that of libxsmm.h, where null asks for the default flags.
    let kernel = unsafe {
        let dispatch: Dispatch<T> =
            library.function(&format!("libxsmm_{}mmdispatch", T::LETTER))?;
        dispatch(n, m, k, &n, &k, &n, &T::one(), &T::zero(), null(), &NO_PREFETCH)
    };
    let kernel = kernel.context("it has no kernel")?;
    Ok(Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: the kernel was made for these matrices' sides.
        unsafe { kernel(b, a, c) }
    }))
}
