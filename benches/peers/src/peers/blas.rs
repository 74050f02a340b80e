//! CBLAS, as MKL, OpenBLAS, BLIS and we have it, and MKL's packed form.

use aligned_vec::AVec;
use anyhow::Result;

use super::Shared;
use crate::product::{Buffer, F32, Plain, Real, Run};
use crate::shape::Shape;

const ROW_MAJOR: i32 = 101;
const COLUMN_MAJOR: i32 = 102;
const NO_TRANS: i32 = 111;
const TRANS: i32 = 112;
const PACKED: i32 = 151;
const B_MATRIX: i32 = 162;

type In = *const f32;
type Out = *mut f32;
type Gemm<T> = unsafe extern "C" fn(
    i32,
    i32,
    i32,
    i32,
    i32,
    i32,
    T,
    *const T,
    i32,
    *const T,
    i32,
    T,
    *mut T,
    i32,
);
type Gemv<T> =
    unsafe extern "C" fn(i32, i32, i32, i32, T, *const T, i32, *const T, i32, T, *mut T, i32);
type PackGetSize = unsafe extern "C" fn(i32, i32, i32, i32) -> usize;
type Pack = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, f32, In, i32, Out);
type Compute = unsafe extern "C" fn(i32, i32, i32, i32, i32, i32, In, i32, In, i32, f32, Out, i32);

pub fn sides(Shape { m, n, k, .. }: Shape) -> [i32; 3] {
    [m, n, k].map(|side| side as i32)
}

/// The leading dimensions of A, B and C.
pub fn pitches(shape: Shape) -> [i32; 3] {
    shape.strides().map(|[row, column]| row.max(column) as i32)
}

fn order(is_transposed: bool) -> i32 {
    if is_transposed { COLUMN_MAJOR } else { ROW_MAJOR }
}

pub fn gemm<T: Real>(library: Shared, product: &Plain<T>) -> Result<Run> {
    // SAFETY: the signature is that of cblas.h.
    let gemm: Gemm<T> = unsafe { library.function(&format!("cblas_{}gemm", T::LETTER))? };
    let (product, shape @ Shape { transposed: [a, b, c], .. }) = (product.clone(), product.shape);
    let ([m, n, k], [lda, ldb, ldc], beta) =
        (sides(shape), pitches(shape), shape.accumulates.into());
    let (order, [ta, tb]) = (order(c), [a, b].map(|it| if it == c { NO_TRANS } else { TRANS }));
    Ok(Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: the product's matrices are dense and have these sides.
        unsafe { gemm(order, ta, tb, m, n, k, T::one(), a, lda, b, ldb, beta, c, ldc) }
    }))
}

/// For a product in which A is one row, or B one column.
pub fn gemv<T: Real>(library: Shared, product: &Plain<T>) -> Result<Run> {
    // SAFETY: the signature is that of cblas.h.
    let gemv: Gemv<T> = unsafe { library.function(&format!("cblas_{}gemv", T::LETTER))? };
    let (product, shape @ Shape { transposed: [ta, tb, _], .. }) = (product.clone(), product.shape);
    let ([m, n, k], [lda, ldb, _], beta) = (sides(shape), pitches(shape), shape.accumulates.into());
    Ok(Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: as above. A dense matrix of one row or column is contiguous.
        unsafe {
            match n {
                1 => gemv(order(ta), NO_TRANS, m, k, T::one(), a, lda, b, 1, beta, c, 1),
                _ => gemv(order(tb), TRANS, k, n, T::one(), b, ldb, a, 1, beta, c, 1),
            }
        }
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
