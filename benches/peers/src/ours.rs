//! Our side, through the public API: each call makes its views and checks its operands.

use std::rc::Rc;

use anyhow::Result;
use tilewright::{
    Element, MatMut, MatRef, Matmul, PackedRhs, QuantizedRhs, Rhs, Rounding, Supported,
};

use crate::product::{F32, Plain, Product, Real, Run};
use crate::quantized::Quantized;
use crate::shape::Shape;

/// Operand number `index` of a product.
#[inline(always)]
fn view<T: Element>(shape: Shape, index: usize, data: &[T]) -> MatRef<'_, T> {
    let [rows, columns] = shape.sizes()[index];
    MatRef::strided(data, rows, columns, shape.strides()[index]).expect("it is dense")
}

#[inline(always)]
fn result<T: Element>(shape: Shape, data: &mut [T]) -> MatMut<'_, T> {
    MatMut::strided(data, shape.m, shape.n, shape.strides()[2]).expect("it is dense")
}

#[inline(always)]
fn matmul<'a, L: Element, R: Element, O: Element>(
    shape: Shape,
    a: &'a [L],
    b: impl Into<Rhs<'a, L, R, O>>,
) -> Matmul<'a, L, R, O>
where
    (L, R, O): Supported,
{
    let matmul = Matmul::new(view(shape, 0, a), b);
    if shape.accumulates { matmul.accumulate() } else { matmul }
}

pub fn as_given<T: Real>(product: &Plain<T>, rounding: Rounding) -> Run
where
    (T, T, T): Supported,
{
    let product = product.clone();
    Box::new(move || {
        let Product { shape, ref a, ref b, ref c } = *product;
        let matmul = matmul(shape, a, view(shape, 1, b)).rounding(rounding);
        matmul.run(result(shape, &mut c.borrow_mut())).expect("the shapes agree");
    })
}

/// Like libxsmm's, this plan is given inputs that were checked beforehand.
pub fn planned(product: &F32) -> Result<Run> {
    let &Product { shape, ref a, ref b, ref c } = &**Box::leak(Box::new(product.clone()));
    let (lhs, rhs) = (view(shape, 0, a), view(shape, 1, b));
    let plan = matmul(shape, a, rhs).plan(result(shape, &mut c.borrow_mut()))?;
    Ok(Box::new(move || {
        plan.run(lhs, rhs, result(shape, &mut c.borrow_mut())).expect("it was planned so");
    }))
}

pub fn on_two_threads(product: &F32) -> Result<Run> {
    let (product, pool) =
        (product.clone(), rayon::ThreadPoolBuilder::new().num_threads(2).build()?);
    Ok(Box::new(move || {
        let Product { shape, ref a, ref b, ref c } = *product;
        let (matmul, c) = (matmul(shape, a, view(shape, 1, b)), &mut c.borrow_mut()[..]);
        pool.install(|| matmul.run(result(shape, c))).expect("the shapes agree");
    }))
}

pub fn prepacked<L: Element, R: Element, O: Element>(product: &Rc<Product<L, R, O>>) -> Result<Run>
where
    (L, R, O): Supported,
{
    let weights = PackedRhs::<L, R, O>::new(view(product.shape, 1, &product.b))?;
    let product = product.clone();
    Ok(Box::new(move || multiply(&product, &weights)))
}

pub fn quantized(weights: &Quantized) -> Result<Run> {
    let (product, Shape { n, k, .. }) = (weights.product.clone(), weights.product.shape);
    let copies =
        vec![QuantizedRhs::from_gguf(&weights.blocks, [k, n], weights.ty.format)?; weights.copies];
    Ok(Box::new(move || copies.iter().for_each(|weights| multiply(&product, weights))))
}

fn multiply<'a, L: Element, R: Element, O: Element>(
    &Product { shape, ref a, ref c, .. }: &'a Product<L, R, O>,
    weights: impl Into<Rhs<'a, L, R, O>>,
) where
    (L, R, O): Supported,
{
    matmul(shape, a, weights).run(result(shape, &mut c.borrow_mut())).expect("the shapes agree");
}
