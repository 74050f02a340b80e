//! The gemm and rten-gemm crates.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::Matrix;

use crate::product::{F32, Plain, Real, Run};
use crate::shape::Shape;

pub fn gemm<T: Real>(product: &Plain<T>) -> Run {
    let (product, shape @ Shape { m, n, k, accumulates, .. }) = (product.clone(), product.shape);
    let [[ra, ca], [rb, cb], [rc, cc]] = shape.strides().map(|it| it.map(usize::cast_signed));
    let (kept, alone) = (accumulates.into(), gemm::Parallelism::None);
    Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: the product's matrices are dense and have these sides.
        unsafe {
            gemm::gemm(
                m,
                n,
                k,
                c,
                cc,
                rc,
                accumulates,
                a,
                ca,
                ra,
                b,
                cb,
                rb,
                kept,
                T::one(),
                false,
                false,
                false,
                alone,
            );
        }
    })
}

/// C must be row-major.
pub fn rten(product: &F32) -> Run {
    let (product, executor) = (product.clone(), GemmExecutor::new());
    Box::new(move || multiply(&executor, &product, GemmInputB::Unpacked(rhs(&product))))
}

pub fn packed_rten(product: &F32) -> Run {
    let (product, executor) = (product.clone(), GemmExecutor::new());
    let packed = executor.prepack_b(rhs(&product));
    Box::new(move || multiply(&executor, &product, GemmInputB::Packed(&packed)))
}

fn rhs(product: &F32) -> Matrix<'_> {
    matrix(product.shape, 1, &product.b)
}

fn matrix(shape: Shape, index: usize, data: &[f32]) -> Matrix<'_> {
    Matrix::from_slice_with_strides(shape.sizes()[index], data, shape.strides()[index])
        .expect("it is dense")
}

fn multiply(executor: &GemmExecutor, product: &F32, b: GemmInputB<f32>) {
    let a = GemmInputA::Unpacked(matrix(product.shape, 0, &product.a));
    let options = GemmOptions { beta: product.shape.accumulates.into(), ..GemmOptions::default() };
    executor.gemm(&mut product.c.borrow_mut(), a, b, options).expect("the shapes agree");
}
