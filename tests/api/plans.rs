//! Plans that are kept: they compute what their matmul does, on the operands that they were made for.

use tilewright::{Error, Mat, MatMut, MatRef, Matmul, Operand, PackedRhs, Rounding, f16};

use crate::filled;

fn random(seed: u64, rows: usize, cols: usize) -> Mat<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    Mat::from_fn(rows, cols, |_, _| rng.f32() - 0.5).unwrap()
}

#[test]
fn a_plan_gives_the_bits_of_its_matmul_on_other_operands() {
    for ([m, n, k], rounding) in
        [([5, 7, 9], Rounding::Reproducible), ([1, 40, 300], Rounding::Fast)]
    {
        let (a, b, bias) = (random(1, m, k), random(2, n, k), random(3, 1, n));
        let (b, mut found, mut expected) =
            (b.view().transposed(), random(4, m, n), random(4, m, n));
        let layer =
            |a, b| Matmul::new(a, b).accumulate().bias(bias.as_slice()).relu().rounding(rounding);

        let (zeros, others) = (filled(m, k, 0.0), filled(n, k, 0.0));
        let plan = layer(&zeros, others.view().transposed()).plan(&mut found).unwrap();
        assert_eq!(found.as_slice(), expected.as_slice());
        for _ in 0..2 {
            plan.run(&a, b, &mut found).unwrap();
            layer(&a, b).run(&mut expected).unwrap();
            assert_eq!(found.as_slice(), expected.as_slice());
        }
    }
}

#[test]
fn tasks_share_out_the_result_and_run_in_any_order() {
    let (a, b) = (random(5, 100, 300), PackedRhs::new(random(6, 300, 250).view()).unwrap());
    let (mut found, mut expected) = (filled(100, 250, 1.0), filled(100, 250, 1.0));
    let matmul = Matmul::new(&a, &b).accumulate();
    matmul.threads(1).run(&mut expected).unwrap();

    let plan = matmul.threads(3).plan(&mut found).unwrap();
    let tasks = Vec::from_iter(plan.tasks(&a, &b, &mut found).unwrap());
    assert!((2..=3).contains(&tasks.len()), "{plan:?}");
    tasks.into_iter().rev().for_each(|task| task.run());
    assert_eq!(found.as_slice(), expected.as_slice());
}

#[test]
fn operands_that_lie_otherwise_are_named_and_nothing_is_written() {
    let (a, mut c) = (filled(3, 3, 1f32), filled(3, 3, 7f32));
    let (plan, packed) =
        (Matmul::new(&a, &a).plan(&mut c).unwrap(), PackedRhs::new(a.view()).unwrap());
    let (turned, refused) = (a.view().transposed(), |operand| Err(Error::NotAsPlanned(operand)));
    assert_eq!(plan.run(turned, &a, &mut c), refused(Operand::Lhs));
    assert_eq!(plan.run(&a, turned, &mut c), refused(Operand::Rhs));
    assert_eq!(plan.run(&a, &packed, &mut c), refused(Operand::Rhs));
    assert_eq!(plan.run(&a, &a, c.view_mut().transposed()), refused(Operand::Result));
    assert_eq!(plan.run(&a, &a, c.view_mut().batch(0, 9).unwrap()), refused(Operand::Result));
    let error = plan.run(&a, &filled(2, 3, 1f32), &mut c).unwrap_err();
    assert_eq!(error.to_string(), "expected a 3x3 RHS, found 2x3");
    assert_eq!(c.as_slice(), [7.0; 9]);
}

#[test]
fn what_a_run_would_refuse_is_refused_when_it_is_planned() {
    let (a, mut c) = (filled(1, 1, f16::ONE), filled(1, 1, f16::ONE));
    let matmul = Matmul::new(&a, &a);
    assert_eq!(matmul.clamp(1.0, 0.0).plan(&mut c).unwrap_err(), Error::InvalidClamp);
    assert!(matches!(matmul.bias(&[]).plan(&mut c), Err(Error::WrongLength { slice: "bias", .. })));
    assert_eq!(
        matmul.rounding(Rounding::EachStep).plan(&mut c).unwrap_err(),
        Error::InvalidRounding
    );
}

#[test]
fn a_plan_of_nothing_runs() {
    let none = MatRef::<f32>::row_major(&[], 0, 0).unwrap();
    let result = || MatMut::row_major(&mut [], 0, 0).unwrap();
    let plan = Matmul::new(none, none).threads(0).plan(result()).unwrap();
    assert_eq!(plan.run(none, none, result()), Ok(()));
}
