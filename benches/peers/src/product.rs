//! The matrices that contestants share, and the check of what they compute.

use std::cell::RefCell;
use std::rc::Rc;

use aligned_vec::{AVec, ConstAlign};
use anyhow::{Result, ensure};
use fastrand::Rng;
use tilewright::{Float, bf16, f16};

use crate::shape::Shape;

/// Elements that start on a cache line.
pub type Buffer<T> = AVec<T, ConstAlign<64>>;

/// Computes one product, each time that it is called.
pub type Run = Box<dyn FnMut()>;

/// An element of A or B.
pub trait Input: Copy + Into<f64> + 'static {
    /// Any value of an integer type, or a float from -1 to 1.
    fn random(rng: &mut Rng) -> Self;
}

macro_rules! inputs {
    ($($type:ty: $random:expr),*) => {$(
        impl Input for $type {
            fn random(rng: &mut Rng) -> Self {
                $random(rng)
            }
        }
    )*};
}

inputs! {
    f32: |rng: &mut Rng| rng.f32() * 2.0 - 1.0,
    f64: |rng: &mut Rng| rng.f64() * 2.0 - 1.0,
    f16: |rng| f16::from_f32(f32::random(rng)),
    bf16: |rng| bf16::from_f32(f32::random(rng)),
    i8: |rng: &mut Rng| rng.i8(..),
    u8: |rng: &mut Rng| rng.u8(..)
}

/// An element of C.
pub trait Output: Copy + Into<f64> + 'static {
    /// No product gives this.
    const UNWRITTEN: Self;
    /// What a product that accumulates is added to.
    const START: Self;
    /// How far off a sum may be, for each of its terms.
    const SLACK: f64;
}

impl Output for f32 {
    const UNWRITTEN: Self = f32::NAN;
    const START: Self = 1.0;
    const SLACK: f64 = 2.0 * f32::EPSILON as f64;
}

impl Output for f64 {
    const UNWRITTEN: Self = f64::NAN;
    const START: Self = 1.0;
    /// The check itself rounds more than the product does.
    const SLACK: f64 = 1e-11;
}

impl Output for i32 {
    const UNWRITTEN: Self = i32::MIN;
    const START: Self = 1;
    const SLACK: f64 = 0.0;
}

/// C = A·B or C += A·B, laid out as the shape says. The buffers never move.
pub struct Product<L, R, O> {
    pub shape: Shape,
    pub a: Buffer<L>,
    pub b: Buffer<R>,
    pub c: RefCell<Buffer<O>>,
}

/// A product of one type of floats.
pub type Plain<T> = Rc<Product<T, T, T>>;

/// The product that every peer has.
pub type F32 = Plain<f32>;

/// A type that BLAS has.
pub trait Real: Input + Output + Float + From<bool> {
    /// What its routines' names start with.
    const LETTER: char;
}

impl Real for f32 {
    const LETTER: char = 's';
}

impl Real for f64 {
    const LETTER: char = 'd';
}

impl Product<u8, i8, i32> {
    /// Weights from −64 to 64, which no CPU's byte instructions saturate on.
    pub fn with_small_weights(shape: Shape) -> Rc<Self> {
        let mut product = Rc::into_inner(Self::random(shape)).expect("it is new");
        product.b.iter_mut().for_each(|weight| *weight = *weight / 2 + *weight % 2);
        Rc::new(product)
    }
}

impl<L: Input, R: Input, O: Output> Product<L, R, O> {
    pub fn random(shape: Shape) -> Rc<Self> {
        let (Shape { m, n, k, .. }, rng) = (shape, &mut Rng::with_seed(0));
        Rc::new(Self {
            shape,
            a: AVec::from_iter(0, (0..m * k).map(|_| L::random(rng))),
            b: AVec::from_iter(0, (0..k * n).map(|_| R::random(rng))),
            c: AVec::from_iter(0, std::iter::repeat_n(O::UNWRITTEN, m * n)).into(),
        })
    }

    /// Where A, B and C start.
    pub fn pointers(&self) -> (*const L, *const R, *mut O) {
        (self.a.as_ptr(), self.b.as_ptr(), self.c.borrow_mut().as_mut_ptr())
    }

    /// Wipes C, so that nobody is credited with another's result.
    pub fn clear(&self) {
        self.c.borrow_mut().fill(if self.shape.accumulates { O::START } else { O::UNWRITTEN });
    }

    /// Freivalds' test, C·x = A·(B·x) for a random x with no zero: every element of C counts, and
    /// the cost is that of reading the matrices.
    pub fn check(&self) -> Result<()> {
        let (Shape { m, n, k, accumulates, .. }, [a, b, c]) = (self.shape, self.shape.strides());
        // Up to this, every sum of an integer product's check is exact in f64.
        ensure!(O::SLACK > 0.0 || n * k <= 1 << 28, "it is too large to be checked exactly");
        let x = Vec::from_iter((0..n).map(|_| f64::from(fastrand::u8(128..))));
        let slack =
            O::SLACK * (k + usize::from(accumulates)) as f64 * times(&x, 1, [0, 1], &x)[0].sqrt();
        let start = if accumulates { O::START.into() * x.iter().sum::<f64>() } else { 0.0 };
        let expected = times(&self.a, m, a, &times(&self.b, k, b, &x));
        for (row, found) in times(&self.c.borrow(), m, c, &x).into_iter().enumerate() {
            ensure!(
                (start + expected[row] - found).abs() <= slack,
                "row {row} of the result is wrong"
            );
        }
        Ok(())
    }
}

fn times<T: Copy + Into<f64>>(
    matrix: &[T],
    rows: usize,
    [down, right]: [usize; 2],
    vector: &[f64],
) -> Vec<f64> {
    let dot = |row: usize| {
        matrix[row * down..].iter().step_by(right).zip(vector).map(|(&a, x)| a.into() * x).sum()
    };
    (0..rows).map(dot).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_check_sees_one_integer_that_is_off_by_one() {
        let product = Product::<i8, i8, i32>::random(Shape::new(3, 5, 700));
        assert!(product.check().is_err());
        for (index, c) in product.c.borrow_mut().iter_mut().enumerate() {
            let (row, column) = (&product.a[index / 5 * 700..], &product.b[index % 5..]);
            let terms = row.iter().zip(column.iter().step_by(5));
            *c = terms.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum();
        }
        product.check().unwrap();
        product.c.borrow_mut()[7] += 1;
        assert_eq!(product.check().unwrap_err().to_string(), "row 1 of the result is wrong");
    }

    #[test]
    fn the_check_sees_floats_that_were_rounded_to_f16() {
        let product = Product::<f32, f32, f32>::random(Shape::new(9, 1, 1));
        let fill = |round: fn(f32) -> f32| {
            let mut c = product.c.borrow_mut();
            c.iter_mut().zip(&product.a[..]).for_each(|(c, a)| *c = round(a * product.b[0]));
        };
        assert!(product.check().is_err());
        fill(|c| c);
        product.check().unwrap();
        fill(|c| f16::from_f32(c).into());
        assert!(product.check().is_err());
    }
}
