//! CBLAS, as MKL, OpenBLAS and BLIS have it, and MKL's packed form.

use aligned_vec::AVec;
use anyhow::Result;

use super::Shared;
use crate::product::{Buffer, F32, Run};
use crate::shape::Shape;

const ROW_MAJOR: i32 = 101;
const NO_TRANS: i32 = 111;
const PACKED: i32 = 151;
const B_MATRIX: i32 = 162;

type In = *const f32;
type Out = *mut f32;
type Sgemm =
    unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, f32, In, i32, In, i32, f32, Out, i32);
type PackGetSize = unsafe extern "C" fn(i32, i32, i32, i32) -> usize;
type Pack = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, f32, In, i32, Out);
type Compute = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, In, i32, In, i32, f32, Out, i32);

pub fn sides(Shape { m, n, k }: Shape) -> [i32; 3] {
    [m, n, k].map(|side| side as i32)
}

pub fn sgemm(library: Shared, product: &F32) -> Result<Run> {
    // SAFETY: the signature is that of cblas.h.
    let sgemm: Sgemm = unsafe { library.function("cblas_sgemm")? };
    let (product, [m, n, k]) = (product.clone(), sides(product.shape));
    Ok(Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: the product's matrices are dense and have these sides.
        unsafe { sgemm(ROW_MAJOR, NO_TRANS, NO_TRANS, m, n, k, 1.0, a, k, b, n, 0.0, c, n) }
    }))
}

pub fn packed_sgemm(mkl: Shared, product: &F32) -> Result<Run> {
    // SAFETY: the signatures are those of mkl_cblas.h.
    let (size, pack, compute): (PackGetSize, Pack, Compute) = unsafe {
        let size = mkl.function("cblas_sgemm_pack_get_size")?;
        (size, mkl.function("cblas_sgemm_pack")?, mkl.function("cblas_sgemm_compute")?)
    };
    let (product, [m, n, k]) = (product.clone(), sides(product.shape));
    // SAFETY: B is dense and has these sides, and `packed` has the bytes that MKL asked for.
    let packed = unsafe {
        let zeros = std::iter::repeat_n(0.0, size(B_MATRIX, m, n, k).div_ceil(size_of::<f32>()));
        let mut packed: Buffer<f32> = AVec::from_iter(0, zeros);
        let b = product.b.as_ptr();
        pack(ROW_MAJOR, B_MATRIX, NO_TRANS, m, n, k, 1.0, b, n, packed.as_mut_ptr());
        packed
    };
    Ok(Box::new(move || {
        let (a, _, c) = product.pointers();
        // SAFETY: A and C are dense and have these sides, which B was packed for.
        unsafe {
            compute(ROW_MAJOR, NO_TRANS, PACKED, m, n, k, a, k, packed.as_ptr(), n, 0.0, c, n)
        }
    }))
}
