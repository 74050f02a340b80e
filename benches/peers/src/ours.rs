//! Our side, through the public API: each call makes its views and checks its operands.

use std::rc::Rc;

use anyhow::Result;
use tilewright::{Element, MatMut, MatRef, Matmul, PackedRhs, QuantizedRhs, Supported};

use crate::product::{F32, Product, Run};
use crate::quantized::Quantized;
use crate::shape::Shape;

pub fn as_given(product: &F32) -> Run {
    let product = product.clone();
    Box::new(move || {
        let Product { shape, a, b, c } = &*product;
        multiply(*shape, a, b, &mut c.borrow_mut()).expect("the shapes agree");
    })
}

pub fn on_two_threads(product: &F32) -> Result<Run> {
    let (product, pool) =
        (product.clone(), rayon::ThreadPoolBuilder::new().num_threads(2).build()?);
    Ok(Box::new(move || {
        let Product { shape, a, b, c } = &*product;
        let c = &mut c.borrow_mut()[..];
        pool.install(|| multiply(*shape, a, b, c)).expect("the shapes agree");
    }))
}

fn multiply(
    Shape { m, n, k }: Shape,
    a: &[f32],
    b: &[f32],
    c: &mut [f32],
) -> tilewright::Result<()> {
    let (a, b) = (MatRef::row_major(a, m, k)?, MatRef::row_major(b, k, n)?);
    Matmul::new(a, b).run(MatMut::row_major(c, m, n)?)
}

pub fn prepacked<L: Element, R: Element, O: Element>(product: &Rc<Product<L, R, O>>) -> Result<Run>
where
    (L, R, O): Supported,
{
    let (product, Shape { m, n, k }) = (product.clone(), product.shape);
    let weights = PackedRhs::<L, R, O>::new(MatRef::row_major(&product.b, k, n)?)?;
    let multiply = move || {
        let (a, c) = (MatRef::row_major(&product.a, m, k)?, &mut product.c.borrow_mut());
        Matmul::new(a, &weights).run(MatMut::row_major(c, m, n)?)
    };
    Ok(Box::new(move || multiply().expect("the shapes agree")))
}

pub fn quantized(weights: &Quantized) -> Result<Run> {
    let (product, Shape { m, n, k }) = (weights.product.clone(), weights.product.shape);
    let weights = QuantizedRhs::from_gguf(&weights.gguf(), [k, n], weights.format)?;
    let multiply = move || {
        let (a, c) = (MatRef::row_major(&product.a, m, k)?, &mut product.c.borrow_mut());
        Matmul::new(a, &weights).run(MatMut::row_major(c, m, n)?)
    };
    Ok(Box::new(move || multiply().expect("the shapes agree")))
}
