//! The gemm and rten-gemm crates.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, GemmOptions};
use rten_tensor::Matrix;

use crate::product::{F32, Run};
use crate::shape::Shape;

pub fn gemm(product: &F32) -> Run {
    let (product, Shape { m, n, k }) = (product.clone(), product.shape);
    let (wide, deep, alone) = (n as isize, k as isize, gemm::Parallelism::None);
    Box::new(move || {
        let (a, b, c) = product.pointers();
        // SAFETY: the product's matrices are dense and have these sides.
        unsafe {
            gemm::gemm(
                m, n, k, c, 1, wide, false, a, 1, deep, b, 1, wide, 0.0, 1.0, false, false, false,
                alone,
            );
        }
    })
}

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
    Matrix::from_data([product.shape.k, product.shape.n], &product.b[..])
}

fn multiply(executor: &GemmExecutor, product: &F32, b: GemmInputB<f32>) {
    let a = Matrix::from_data([product.shape.m, product.shape.k], &product.a[..]);
    executor
        .gemm(&mut product.c.borrow_mut(), GemmInputA::Unpacked(a), b, GemmOptions::default())
        .expect("the shapes agree");
}
