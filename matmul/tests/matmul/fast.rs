//! What `Rounding::Fast` promises besides speed.

use crate::TINY;
use crate::case::Case;
use tilewright_matmul::{Caches, Epilogue, Operands, Plan, Problem, RhsLayout, Strides};
use tilewright_spec::{Element, MatmulType};
use tilewright_testkit::{Data, Rng, Values};
use tilewright_ukernels::Cpu;

fn product(
    cpu: Cpu,
    caches: Caches,
    problem: &Problem,
    threads: usize,
    inputs: [&Data; 2],
) -> Data {
    let plan = Plan::new(cpu, caches, problem, threads).unwrap();
    let mut result = Data::from_fn(problem.ty.out(), problem.m * problem.n, |_| 0.0);
    let [lhs, rhs] = inputs.map(|input| &input.bytes[..]);
    let operands = Operands { lhs, rhs, out: &mut result.bytes[..], summary: None };
    plan.bind(operands, &Epilogue::<&[u8]>::NONE)
        .unwrap()
        .run(|bytes, work| work(&mut vec![0xFF; bytes]))
        .unwrap();
    result
}

pub fn long_sums(cpu: Cpu) {
    let mut rng = Rng::with_seed(11);
    for ty in [MatmulType::F32F32F32, MatmulType::Bf16Bf16Bf16] {
        for (prepacked, accumulate) in [(false, true), (true, false)] {
            let case = Case::random(&mut rng, ty, [1, 2, 3, 16_390]).fast();
            let strides = Case::row_major(ty, case.size).with_columns().strides;
            Case { prepacked, accumulate, strides, ..case }.check(cpu, TINY, 1, &mut rng);
        }
    }
    // One chain would stall at the first term, which is 2²⁴ times each of the others.
    let (k, same) = (1 << 16, Strides::default());
    let lhs = Data::from_fn(Element::F32, k, |index| if index == 0 { 16_777_216.0 } else { 1.0 });
    let problem = Case::row_major(MatmulType::F32F32F32, [1, 1, 1, k]).fast().problem();
    let problem = Problem { rhs: RhsLayout::Strided(same), ..problem };
    let sum = product(cpu, TINY, &problem, 1, [&lhs, &Data::from_fn(Element::F32, 1, |_| 1.0)]);
    assert!(sum.get(0) - 16_777_216.0 >= 0.75 * k as f64, "{}", sum.get(0));
}

pub fn same_bits(cpu: Cpu) {
    let (ty, mut rng) = (MatmulType::F32F32F32, Rng::with_seed(12));
    for size @ [_, m, n, k] in [[1, 1, 101, 4500], [1, 2, 19, 17_000], [1, 50, 3, 300]] {
        let problem = Case::row_major(ty, size).with_columns().fast().problem();
        let [lhs, rhs] = [m, n].map(|len| Data::random(&mut rng, ty.lhs(), len * k, Values::Any));
        let [one, other] = [(Caches::COMMON, 1), (TINY, 3)]
            .map(|(caches, threads)| product(cpu, caches, &problem, threads, [&lhs, &rhs]));
        assert_eq!(one.difference(&other), None, "{size:?}");
    }
}
