//! Whole matmuls against their definition.

use num_traits::{NumCast, ToPrimitive};
use tilewright::{Cpu, Element, Features, Mat, MatMut, MatRef, Matmul, PackedRhs, Supported};

use crate::{
    filled,
    products::{Layouts, at, view},
};

/// Checks a product with some of the optional steps, on data whose sums are exact.
pub fn follows_its_definition<L: Element<Sum: NumCast>, R: Element, O>(
    [a, b, c]: Layouts,
    (a_data, b_data, c_data): &(Vec<L>, Vec<R>, Vec<O>),
    [accumulates, scales, adds, clamps]: [bool; 4],
) where
    O: Element<Value = O> + NumCast + PartialEq,
    (L, R, O): Supported,
{
    let (([m, n], strides), [_, k]) = (c, a.0);
    let (a, b, c) = (view(a_data, a), view(b_data, b), view(c_data, c));
    let number = |value: f64| <L::Sum as NumCast>::from(value).unwrap();
    let scale: Vec<_> = (0..n).map(|col| number(col as f64 % 3.0 - 1.0)).collect();
    let bias: Vec<_> = (0..n).map(|col| number(col as f64 * 7.0)).collect();

    let mut expected = c_data.clone();
    for (row, col) in (0..m * n).map(|index| (index / n, index % n)) {
        let mut sum: f64 = (0..k).map(|step| at(a, row, step) * at(b, step, col)).sum();
        sum += if accumulates { at(c, row, col) } else { 0.0 };
        sum *= if scales { scale[col].to_f64().unwrap() } else { 1.0 };
        sum += if adds { bias[col].to_f64().unwrap() } else { 0.0 };
        sum = if clamps { sum.clamp(-90.0, 300.0) } else { sum };
        expected[row * strides[0] + col * strides[1]] = O::from(sum).unwrap();
    }

    for cpu in [Cpu::detect(), Cpu::detect().restrict(Features::NONE)] {
        let packed = PackedRhs::for_cpu(cpu, b).unwrap();
        for mut matmul in [Matmul::new(a, b), Matmul::new(a, &packed)] {
            matmul = if accumulates { matmul.accumulate() } else { matmul };
            matmul = if scales { matmul.scale(&scale) } else { matmul };
            matmul = if adds { matmul.bias(&bias) } else { matmul };
            matmul = if clamps { matmul.clamp(number(-90.0), number(300.0)) } else { matmul };
            let mut found = c_data.clone();
            matmul.cpu(cpu).run(MatMut::strided(&mut found, m, n, strides).unwrap()).unwrap();
            assert!(found == expected, "{cpu:?}");
        }
    }
}

#[test]
fn either_input_of_a_batch_may_be_shared() {
    let numbers: Vec<i8> = (0..100).collect();
    let (a, b) =
        (|at| view(&numbers[at..], ([2, 3], [3, 1])), |at| view(&numbers[at..], ([3, 4], [1, 3])));
    for (a_count, b_count) in [(3, 3), (1, 3), (3, 1), (1, 1)] {
        let (mut found, mut expected) = ([-1; 30], [-1; 30]);
        let result = MatMut::row_major(&mut found, 2, 4).unwrap().batch(3, 10).unwrap();
        let (lhs, rhs) = (a(0).batch(a_count, 7).unwrap(), b(0).batch(b_count, 20).unwrap());
        Matmul::new(lhs, rhs).run(result).unwrap();
        for (index, place) in expected.chunks_mut(10).enumerate() {
            let matmul = Matmul::new(a(index % a_count * 7), b(index % b_count * 20));
            matmul.run(MatMut::row_major(place, 2, 4).unwrap()).unwrap();
        }
        assert_eq!(found, expected, "{a_count} by {b_count}");
    }
}

#[test]
fn a_batch_of_none_writes_nothing() {
    let (a, mut c) = (filled(2, 2, 1f32), filled(2, 2, 7f32));
    let none = a.view().batch(0, 4).unwrap();
    Matmul::new(none, a.view()).run(c.view_mut().batch(0, 4).unwrap()).unwrap();
    assert_eq!(c.as_slice(), [7.0; 4]);
}

#[test]
fn relu_changes_nothing_but_negative_numbers() {
    let row = [-1.0, 2.0, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let (one, mut y) = (filled(1, 1, 1f32), Mat::zeros(1, 5).unwrap());
    let matmul = Matmul::new(one.view(), MatRef::row_major(&row, 1, 5).unwrap());
    matmul.relu().run(y.view_mut()).unwrap();
    assert_eq!(format!("{y:?}"), "[[0.0, 2.0, inf, 0.0, NaN]]");
}

#[test]
fn packing_overwrites_all_of_the_callers_memory() {
    type Weights<'a> = PackedRhs<'a, f32, f32, f32>;
    let (cpu, w) = (Cpu::detect(), filled(5, 3, 2f32));
    let mut memory = vec![f32::NAN; Weights::packed_len(cpu, [5, 3]).unwrap()];
    let borrowed = Weights::pack_into(cpu, w.view(), &mut memory).unwrap();
    assert_eq!(borrowed.as_slice(), Weights::new(w.view()).unwrap().as_slice());
}

#[test]
fn threads_share_packed_weights() {
    let weights = &PackedRhs::new(filled(9, 5, 2i8).view()).unwrap();
    std::thread::scope(|scope| {
        for level in 1..4i8 {
            scope.spawn(move || {
                let mut y = Mat::zeros(3, 5).unwrap();
                Matmul::new(filled(3, 9, level).view(), weights).run(y.view_mut()).unwrap();
                assert_eq!(y.as_slice(), [18 * level as i32; 15]);
            });
        }
    });
}
