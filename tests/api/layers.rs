//! Zero points, the whole epilogue and two batch axes, as the builder passes them on.

use tilewright::{Cpu, Error, Function, Mat, MatMut, MatRef, Matmul, PackedRhs, bf16, f16};

type Weights<'a> = PackedRhs<'a, u8, i8, i32>;

#[test]
fn borrowed_weights_are_scanned_again() {
    let (cpu, a) = (Cpu::detect(), MatRef::row_major(&[255; 8], 1, 8).unwrap());
    let mut memory = vec![0; Weights::packed_len(cpu, [8, 1]).unwrap()];
    let tile = Weights::pack_into(cpu, MatRef::row_major(&[1; 8], 8, 1).unwrap(), &mut memory)
        .unwrap()
        .tile_shape();
    for weight in [64, 65, -64, -65, 127, -128] {
        let memory = Vec::from_iter(memory.iter().map(|it| it * weight));
        let (weights, mut c) =
            (Weights::from_slice(&memory, [8, 1], tile).unwrap(), Mat::zeros(1, 1).unwrap());
        Matmul::new(a, &weights).lhs_zero_points(&[5]).run(&mut c).unwrap();
        assert_eq!(c.as_slice(), [8 * 250 * i32::from(weight)]);
    }
}

#[test]
fn requantizing_rounds_a_tie_to_even_and_saturates() {
    let a = MatRef::<i8>::row_major(&[1, 3, 5, -1, -3, 127, -128], 7, 1).unwrap();
    let b = MatRef::<i8>::row_major(&[1], 1, 1).unwrap();
    let mut c = Mat::zeros(7, 1).unwrap();
    Matmul::new(a, b).requantize(&[0.5], &[2.0], 2.0, 101i8).run(&mut c).unwrap();
    assert_eq!(c.as_slice(), [101, 103, 103, 101, 99, 127, 37]);
}

#[test]
fn a_plan_keeps_its_own_copy_of_the_epilogue() {
    let (a, b) = (
        MatRef::<u8>::row_major(&[3, 5], 2, 1).unwrap(),
        MatRef::<u8>::row_major(&[200], 1, 1).unwrap(),
    );
    let (b, mut c) = (PackedRhs::new(b).unwrap(), Mat::<bf16>::zeros(2, 1).unwrap());
    let plan = {
        let (zero_points, scales, terms) = (vec![1, 2], vec![0.25], vec![1.0, 2.0]);
        let matmul = Matmul::new(a, &b).lhs_zero_points(&zero_points).dequantize(&scales, &[1.0]);
        matmul.plus(MatRef::row_major(&terms, 2, 1).unwrap()).narrow().plan(&mut c).unwrap()
    };
    plan.clone().run(a, &b, &mut c).unwrap();
    assert_eq!(c.as_slice(), [101.0, 152.0].map(bf16::from_f32));
}

#[test]
fn a_beta_of_zero_does_not_read_the_result() {
    let (a, mut c) = (MatRef::<f32>::row_major(&[2.0], 1, 1).unwrap(), [f16::NAN]);
    for (beta, expected) in [(0.0, 12.0), (-0.5, 6.0)] {
        Matmul::new(a, a)
            .alpha(3.0)
            .beta(beta)
            .narrow()
            .run(MatMut::row_major(&mut c, 1, 1).unwrap())
            .unwrap();
        assert_eq!(c[0].to_f32(), expected);
    }
}

#[test]
fn the_epilogue_and_a_slice_get_the_same_bits() {
    let mut values = Vec::from_iter((-50..50).map(|it| it as f32 / 7.0));
    let (one, mut c) =
        (MatRef::<f32>::row_major(&[1.0], 1, 1).unwrap(), Mat::zeros(1, 100).unwrap());
    Matmul::new(one, MatRef::row_major(&values, 1, 100).unwrap())
        .apply(Function::Gelu)
        .run(&mut c)
        .unwrap();
    tilewright::apply(Function::Gelu, &mut values);
    assert_eq!(c.as_slice(), values);
}

#[test]
fn bad_steps_are_refused_and_write_nothing() {
    let a = MatRef::<u8>::row_major(&[1; 9], 3, 3).unwrap();
    let (matmul, mut sums, mut floats, mut bytes) = (
        Matmul::new(a, a),
        Mat::zeros(3, 3).unwrap(),
        Mat::zeros(3, 3).unwrap(),
        Mat::zeros(3, 3).unwrap(),
    );
    let wrong_length = |slice| Err(Error::WrongLength { slice, expected: 3, found: 2 });
    assert_eq!(matmul.rhs_zero_points(&[1, 2]).run(&mut sums), wrong_length("list of zero points"));
    assert_eq!(
        matmul.dequantize(&[1.0; 2], &[1.0]).run(&mut floats),
        wrong_length("list of scales")
    );
    assert_eq!(
        matmul.dequantize(&[1.0], &[1.0, f32::NAN, 1.0]).run(&mut floats),
        Err(Error::InvalidScale)
    );
    for scale in [0.0, f32::INFINITY] {
        assert_eq!(
            matmul.requantize(&[1.0], &[1.0], scale, 0u8).run(&mut bytes),
            Err(Error::InvalidScale)
        );
    }
    let refused =
        matmul.plus(MatRef::row_major(&[1; 2], 2, 1).unwrap()).run(&mut sums).unwrap_err();
    assert_eq!(
        refused.to_string(),
        "the matrix of `plus` has the sizes [1, 1, 2, 1], which do not repeat to the result's [1, 1, 3, 3]"
    );
    let combinations = [
        matmul.relu().dequantize(&[1.0], &[1.0]).run(&mut floats),
        matmul.accumulate().dequantize(&[1.0], &[1.0]).run(&mut floats),
        matmul.beta(2).requantize(&[1.0], &[1.0], 1.0, 0u8).run(&mut bytes),
        matmul.grouped(0).run(&mut sums),
        matmul.grouped(2).run(&mut sums),
        a.batch(1, 0).and_then(|it| it.batch(2, 0)?.batch(2, 0)).map(drop),
    ];
    assert!(
        combinations.iter().all(|it| matches!(it, Err(Error::InvalidCombination(_)))),
        "{combinations:?}"
    );
    assert_eq!(
        (sums.as_slice(), floats.as_slice(), bytes.as_slice()),
        (&[0; 9][..], &[0.0; 9][..], &[0; 9][..])
    );
}

#[test]
fn the_outer_axis_is_checked_as_the_inner_one_is() {
    let (one, mut c) = (MatRef::<f32>::row_major(&[1.0; 4], 1, 1).unwrap(), [0.0; 4]);
    let mut run = |lhs, apart| {
        Matmul::new(one.batch(2, 1)?.batch(lhs, 1)?, one)
            .run(MatMut::row_major(&mut c, 1, 1)?.batch(2, 1)?.batch(2, apart)?)
    };
    assert_eq!(run(2, 1), Err(Error::BatchOverlap));
    assert_eq!(run(2, 3), Err(Error::BatchOutOfBounds { count: 2, stride: 3, len: 4 }));
    assert!(matches!(run(3, 2), Err(Error::WrongBatch { expected: 2, found: 3, .. })));
    assert_eq!((run(1, 2), c), (Ok(()), [1.0; 4]));
}
