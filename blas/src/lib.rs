//! gemm and gemv under their CBLAS and Fortran names: what `libtilewright_blas` exports.
//!
//! Integers have 32 bits. The lengths that Fortran passes after its strings are not read.

mod arguments;
mod product;
mod report;
mod settings;
mod threads;

use std::ffi::{c_char, c_int};

use arguments::{COLUMN_MAJOR, Gemm, Gemv, transposition};

macro_rules! routines {
    ($($number:ty: $cblas_gemm:ident $gemm:ident $gemm_name:literal, $cblas_gemv:ident $gemv:ident $gemv_name:literal;)*) => {$(
        /// `C = alpha × op(A) · op(B) + beta × C`.
        ///
        /// # Safety
        /// The matrices must be as the other arguments say, and C must overlap neither input.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $cblas_gemm(
            order: c_int, transa: c_int, transb: c_int, m: c_int, n: c_int, k: c_int,
            alpha: $number, a: *const $number, lda: c_int, b: *const $number, ldb: c_int,
            beta: $number, c: *mut $number, ldc: c_int,
        ) {
            match (Gemm { order, transa, transb, m, n, k, lda, ldb, ldc }).layout() {
                // SAFETY: the caller vouches for the matrices.
                Ok(layout) => unsafe { product::run($gemm_name, layout, alpha, [a, b], beta, c) },
                Err(argument) => report::bad($gemm_name, argument),
            }
        }

        /// The same for Fortran.
        ///
        /// # Safety
        /// As there, and each other pointer must be to one value.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $gemm(
            transa: &c_char, transb: &c_char, m: &c_int, n: &c_int, k: &c_int,
            alpha: *const $number, a: *const $number, lda: &c_int, b: *const $number, ldb: &c_int,
            beta: *const $number, c: *mut $number, ldc: &c_int,
        ) {
            let [transa, transb] = [*transa, *transb].map(transposition);
            // SAFETY: the caller vouches for the pointers.
            unsafe { $cblas_gemm(COLUMN_MAJOR, transa, transb, *m, *n, *k, *alpha, a, *lda, b, *ldb, *beta, c, *ldc) }
        }

        /// `y = alpha × op(A) · x + beta × y`.
        ///
        /// # Safety
        /// The matrix and the vectors must be as the other arguments say, and y must overlap neither input.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $cblas_gemv(
            order: c_int, trans: c_int, m: c_int, n: c_int,
            alpha: $number, a: *const $number, lda: c_int, x: *const $number, incx: c_int,
            beta: $number, y: *mut $number, incy: c_int,
        ) {
            match (Gemv { order, trans, m, n, lda, incx, incy }).layout() {
                // SAFETY: the caller vouches for the matrix and the vectors.
                Ok(layout) => unsafe { product::run($gemv_name, layout, alpha, [a, x], beta, y) },
                Err(argument) => report::bad($gemv_name, argument),
            }
        }

        /// The same for Fortran.
        ///
        /// # Safety
        /// As there, and each other pointer must be to one value.
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $gemv(
            trans: &c_char, m: &c_int, n: &c_int,
            alpha: *const $number, a: *const $number, lda: &c_int, x: *const $number, incx: &c_int,
            beta: *const $number, y: *mut $number, incy: &c_int,
        ) {
            // SAFETY: the caller vouches for the pointers.
            unsafe { $cblas_gemv(COLUMN_MAJOR, transposition(*trans), *m, *n, *alpha, a, *lda, x, *incx, *beta, y, *incy) }
        }
    )*};
}

routines! {
    f32: cblas_sgemm sgemm_ "SGEMM ", cblas_sgemv sgemv_ "SGEMV ";
    f64: cblas_dgemm dgemm_ "DGEMM ", cblas_dgemv dgemv_ "DGEMV ";
}
