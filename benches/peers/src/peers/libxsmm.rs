//! libxsmm, which generates a kernel for one shape.

use std::ptr::null;

use anyhow::{Context, Result};

use super::Shared;
use super::blas::sides;
use crate::product::{F32, Run};
use crate::shape::Shape;

type Int = *const i32;
type In = *const f32;
type Kernel = unsafe extern "C" fn(In, In, *mut f32, ...);
type Dispatch =
    unsafe extern "C" fn(i32, i32, i32, Int, Int, Int, In, In, Int, Int) -> Option<Kernel>;

/// Its kernels have no cache blocking, so they are only meant for a B that stays in the caches.
pub fn suits(shape: Shape) -> bool {
    shape == shape.plain() && shape.k * shape.n * size_of::<f32>() <= 1 << 20
}

/// libxsmm is column-major, so it computes Cᵀ = Bᵀ·Aᵀ.
pub fn kernel(library: Shared, product: &F32) -> Result<Run> {
    const NO_PREFETCH: i32 = 0;
    let (product, [m, n, k]) = (product.clone(), sides(product.shape));
    // SAFETY: the signature is that of libxsmm.h, where null asks for the default flags.
    let kernel = unsafe {
        let dispatch: Dispatch = library.function("libxsmm_smmdispatch")?;
        dispatch(n, m, k, &n, &k, &n, &1.0, &0.0, null(), &NO_PREFETCH)
    };
    let kernel = kernel.context("it has no kernel")?;
    Ok(Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: the kernel was made for these matrices' sides.
        unsafe { kernel(b, a, c) }
    }))
}
