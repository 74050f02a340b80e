//! Views with gaps, steps, and reversed or broadcast axes, beside `ndarray`'s own products.

use fastrand::Rng;
use ndarray::{Array, Array2, Array3, ArrayBase, Axis, Dimension, LinalgScalar, RawData, Slice, s};
use tilewright::*;

/// How to cut a view of some shape out of a larger array.
struct Cut<D> {
    order: D,
    whole: D,
    slices: Vec<Slice>,
}

impl<D: Dimension> Cut<D> {
    fn random(rng: &mut Rng, shape: D) -> Self {
        let (mut order, mut whole, mut slices) = (shape.clone(), shape.clone(), Vec::new());
        let mut axes = Vec::from_iter(0..shape.ndim());
        rng.shuffle(&mut axes);
        for (axis, stored) in axes.into_iter().enumerate() {
            let (step, margin) = ([1isize, 1, -1, 2, -3][rng.usize(..5)], rng.usize(..2));
            (order[axis], whole[stored]) = (stored, margin + shape[axis] * step.unsigned_abs());
            slices.push(Slice::new(margin.cast_signed(), None, step));
        }
        Self { order, whole, slices }
    }

    /// Small whole numbers, whose sums are exact in any order.
    fn array<T: From<i8>>(&self, rng: &mut Rng) -> Array<T, D> {
        Array::from_shape_simple_fn(self.whole.clone(), || rng.i8(-4..=4).into())
    }

    fn of<S: RawData>(&self, whole: ArrayBase<S, D>) -> ArrayBase<S, D> {
        let mut view = whole.permuted_axes(self.order.clone());
        view.slice_each_axis_inplace(|it| self.slices[it.axis.index()]);
        view
    }
}

fn side(rng: &mut Rng) -> usize {
    let most = [2, 9, 70][rng.usize(..3)];
    rng.usize(..=most)
}

/// An input that is sometimes one row or column, to be broadcast.
fn input<T: From<i8>>(rng: &mut Rng, shape: [usize; 2]) -> Array2<T> {
    let shape = shape.map(|side| if rng.u8(..6) == 0 { 1 } else { side });
    let cut = Cut::random(rng, ndarray::Dim(shape));
    cut.of(cut.array(rng))
}

fn agrees<T: Float + LinalgScalar + From<i8>>()
where
    (T, T, T): Supported,
{
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let [m, n, k] = [(); 3].map(|()| side(rng));
        let (a, b) = (input::<T>(rng, [m, k]), input::<T>(rng, [k, n]));
        let (a, b) = (a.broadcast([m, k]).unwrap(), b.broadcast([k, n]).unwrap());
        assert_eq!(linalg::dot(&a, &b), a.dot(&b), "seed {seed}");

        let cut = Cut::random(rng, ndarray::Dim([m, n]));
        let [alpha, beta] = [(); 2].map(|()| rng.i8(-1..=2).into());
        let mut ours = cut.array::<T>(rng);
        let mut theirs = ours.clone();
        linalg::general_mat_mul(alpha, &a, &b, beta, &mut cut.of(ours.view_mut()));
        ndarray::linalg::general_mat_mul(alpha, &a, &b, beta, &mut cut.of(theirs.view_mut()));
        assert_eq!(ours, theirs, "seed {seed}");
    }
}

#[test]
fn random_views_agree_with_ndarray() {
    agrees::<f32>();
    #[cfg(feature = "f64")]
    agrees::<f64>();
}

#[test]
fn random_batches_agree_with_ndarray() -> Result<()> {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (count, [m, n, k]) = (rng.usize(..4), [(); 3].map(|()| side(rng)));
        let [a, b, mut c]: [Array3<f32>; 3] = [[m, k], [k, n], [m, n]].map(|[rows, cols]| {
            let cut = Cut::random(rng, ndarray::Dim([count, rows, cols]));
            cut.of(cut.array(rng))
        });
        let (lhs, rhs) = (Batch::try_from(a.view())?, Batch::try_from(b.view())?);
        let plan = Matmul::new(lhs, rhs).plan(Batch::try_from(c.view_mut())?)?;
        plan.run(lhs, rhs, Batch::try_from(c.view_mut())?)?;
        for index in 0..count {
            let [a, b, c] = [&a, &b, &c].map(|it| it.index_axis(Axis(0), index));
            assert_eq!(c, a.dot(&b), "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn any_view_can_be_packed_quantized_and_unpacked_into() -> Result<()> {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let cut = Cut::random(rng, ndarray::Dim([32, 32]));
        let [array, mut copy] = [(); 2].map(|()| cut.of(cut.array::<f32>(rng)));
        let dense = array.as_standard_layout();
        let views = [MatRef::try_from(array.view())?, MatRef::try_from(dense.view())?];

        let [ours, plain] = views.map(|it| PackedRhs::<f32, f32, f32>::new(it).unwrap());
        assert_eq!(ours.as_slice(), plain.as_slice());
        let [ours, plain] = views.map(|view| {
            let weights = QuantizedRhs::quantize(view, Quantization::Q8_0).unwrap();
            let mut product = Mat::zeros(32, 32).unwrap();
            Matmul::new(&QuantizedLhs::new(view, &weights).unwrap(), &weights)
                .run(&mut product)
                .unwrap();
            product
        });
        assert_eq!(ours.as_slice(), plain.as_slice());
        Mmt4d::<f32, f32, f32>::new(Cpu::detect())
            .pack_lhs(views[0])?
            .unpack(MatMut::try_from(copy.view_mut())?)?;
        assert_eq!(copy, array);
    }
    Ok(())
}

#[test]
fn threads_fill_the_columns_of_one_result() -> Result<()> {
    let (a, mut c) = (input::<f32>(&mut Rng::with_seed(1), [40, 40]), Array2::zeros([40, 40]));
    let a = a.broadcast([40, 40]).unwrap();
    let (left, right) = MatMut::try_from(c.view_mut())?.split_at_col(13)?;
    std::thread::scope(|scope| {
        for (b, c) in [(a.slice(s![.., ..13]), left), (a.slice(s![.., 13..]), right)] {
            let matmul = Matmul::new(MatRef::try_from(a).unwrap(), MatRef::try_from(b).unwrap());
            scope.spawn(move || matmul.run(c).unwrap());
        }
    });
    assert_eq!(c, a.dot(&a));
    Ok(())
}

#[test]
fn nothing_reaches_past_the_places_of_a_view() -> Result<()> {
    let (a, mut c) = (Array2::<f32>::zeros([4, 4]), Mat::zeros(2, 2)?);
    let corner = MatRef::try_from(a.slice(s![..2, ..2]))?;
    assert_eq!(corner.batch(2, 2).unwrap_err(), Error::NotContiguous);
    assert_eq!(Matmul::new(corner, corner).plus(corner).run(&mut c), Err(Error::NotContiguous));
    assert_eq!(c.view_mut().split_at_row(3).unwrap_err(), Error::InvalidSplit { at: 3, len: 2 });
    assert_eq!(c.view_mut().split_at_row(1)?.0.batch(2, 2).unwrap_err(), Error::NotContiguous);
    assert!(MatRef::try_from(a.view())?.batch(2, 0).is_ok());
    Ok(())
}

#[test]
#[should_panic = "cannot multiply the arrays: expected a 3x3 RHS, found 2x3"]
fn dot_names_the_shape_at_fault() {
    linalg::dot(&Array2::<f32>::zeros([2, 3]), &Array2::zeros([2, 3]));
}
