//! Every type, with any shapes and strides, against the definition of a product.

use num_traits::{NumCast, ToPrimitive};
use proptest::{collection::vec, prelude::*, test_runner::RngSeed};
use tilewright::{Cpu, Element, I4x2, MatMut, MatRef, Mmt4d, Rounding, Supported, U4x2, bf16, f16};

use crate::{filled, has_fused_multiply_add, kernels, matmul, product};

const MAX_SIZE: usize = 20;
/// Enough for the largest matrix with the largest strides.
const MEMORY: usize = 4 * MAX_SIZE * MAX_SIZE;

/// Strides that do not overlap: by rows or by columns, with or without gaps.
fn strides(shape: [usize; 2]) -> impl Strategy<Value = [usize; 2]> {
    (any::<bool>(), 1..=2usize, 0..=3usize).prop_map(move |(by_rows, step, gap)| {
        if by_rows { [shape[1] * step + gap, step] } else { [step, shape[0] * step + gap] }
    })
}

/// The shape and strides of the LHS, the RHS and the result.
pub type Layouts = [([usize; 2], [usize; 2]); 3];

fn layouts() -> impl Strategy<Value = Layouts> {
    [0..=MAX_SIZE, 0..=MAX_SIZE, 0..=MAX_SIZE].prop_flat_map(|[m, n, k]| {
        [[m, k], [k, n], [m, n]].map(|shape| (Just(shape), strides(shape)))
    })
}

/// Numbers small enough that every sum is exact in f32.
fn small<T: NumCast>(byte: u8) -> T {
    T::from(byte as i8 / 8).unwrap()
}

pub fn view<T: Element>(
    data: &[T],
    ([rows, cols], strides): ([usize; 2], [usize; 2]),
) -> MatRef<'_, T> {
    MatRef::strided(data, rows, cols, strides).unwrap()
}

pub fn at<T: Element>(matrix: MatRef<'_, T>, row: usize, col: usize) -> f64 {
    matrix.get(row, col).unwrap().to_f64().unwrap()
}

fn accumulates<L: Element, R: Element, O: Element<Value = O> + NumCast + PartialEq>(
    [a, b, c]: Layouts,
    (a_data, b_data, c_data): (Vec<L>, Vec<R>, Vec<O>),
) where
    (L, R, O): Supported,
{
    let (([m, n], strides), [_, k]) = (c, a.0);
    let (a, b, c) = (view(&a_data, a), view(&b_data, b), view(&c_data, c));
    let mut expected = c_data.clone();
    for (row, col) in (0..m * n).map(|index| (index / n, index % n)) {
        let sum: f64 = (0..k).map(|step| at(a, row, step) * at(b, step, col)).sum();
        expected[row * strides[0] + col * strides[1]] = O::from(at(c, row, col) + sum).unwrap();
    }
    for kernel in kernels() {
        let (lhs, rhs) = (kernel.pack_lhs(a).unwrap(), kernel.pack_rhs(b).unwrap());
        let (mut result, mut found) = (kernel.pack_result(c).unwrap(), c_data.clone());
        kernel.accumulate(&lhs, &rhs, &mut result).unwrap();
        result.unpack(MatMut::strided(&mut found, m, n, strides).unwrap()).unwrap();
        assert!(found == expected, "{kernel:?}");
    }
}

macro_rules! every_type {
    ($($name:ident: $lhs:expr, $rhs:expr, $out:expr;)*) => {
        proptest! {
            #![proptest_config(config())]
            $(
                #[test]
                fn $name(layouts in layouts(), bytes in vec(any::<u8>(), MEMORY), steps: [bool; 4]) {
                    let bytes = || bytes.iter().copied();
                    let (a, b) = (bytes().map($lhs).collect(), bytes().rev().map($rhs).collect());
                    let data: (Vec<_>, Vec<_>, Vec<_>) = (a, b, bytes().map($out).collect());
                    matmul::follows_its_definition(layouts, &data, steps);
                    accumulates(layouts, data);
                }
            )*
        }
    };
}

every_type! {
    f32f32f32: small::<f32>, small::<f32>, small::<f32>;
    s8s8s32: u8::cast_signed, u8::cast_signed, small::<i32>;
    f16f16f32: small::<f16>, small::<f16>, small::<f32>;
    f16f16f16: small::<f16>, small::<f16>, small::<f16>;
    bf16bf16f32: small::<bf16>, small::<bf16>, small::<f32>;
    bf16bf16bf16: small::<bf16>, small::<bf16>, small::<bf16>;
    s16s16s32: small::<i16>, small::<i16>, small::<i32>;
    s16u4s32: small::<i16>, U4x2, small::<i32>;
    s16s8s32: small::<i16>, u8::cast_signed, small::<i32>;
    s8s4s32: u8::cast_signed, I4x2, small::<i32>;
    f32f16f32: small::<f32>, small::<f16>, small::<f32>;
    f32bf16f32: small::<f32>, small::<bf16>, small::<f32>;
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn nibbles_unpack_to_where_they_came_from(
        [_, layout @ ([k, n], strides), _] in layouts(),
        bytes in vec(any::<u8>(), MEMORY),
    ) {
        let source = view(I4x2::from_bytes(&bytes), layout);
        for kernel in kernels::<i8, I4x2, i32>() {
            let mut memory = [I4x2(0); MEMORY];
            let mut copy = MatMut::strided(&mut memory, k, n, strides).unwrap();
            kernel.pack_rhs(source).unwrap().unpack(copy.view_mut()).unwrap();
            prop_assert_eq!(format!("{copy:?}"), format!("{source:?}"));
        }
    }

    #[test]
    fn inexact_floats_have_the_same_bits_in_any_tile(
        [a, b, _] in layouts(),
        data in vec(-1f32..1f32, MEMORY),
    ) {
        let bits = |kernel| -> Vec<_> {
            let c = product::<f32, f32, f32>(kernel, view(&data, a), view(&data, b));
            c.as_slice().iter().map(|value| value.to_bits()).collect()
        };
        let [wide, one_row, _, _, portable] = kernels();
        prop_assert_eq!(bits(wide), bits(one_row));
        if has_fused_multiply_add() {
            prop_assert_eq!(bits(wide), bits(portable));
        }
    }
}

fn config() -> ProptestConfig {
    let rng_seed = RngSeed::Fixed(1);
    ProptestConfig { cases: 32, rng_seed, failure_persistence: None, ..ProptestConfig::default() }
}

#[test]
fn a_narrow_result_is_rounded_once_unless_asked_otherwise() {
    let (cpu, a) = (Cpu::detect(), [2048.0, 1.0, 1.0].map(f16::from_f32));
    let (a, ones) = (MatRef::row_major(&a, 1, 3).unwrap(), filled(3, 1, f16::ONE));
    let once = Mmt4d::<f16, f16, f16>::new(cpu);
    let each_step = Mmt4d::with_rounding(cpu, once.tile(), Rounding::EachStep).unwrap();
    let sums = [once, each_step].map(|kernel| product(kernel, a, ones.view()).as_slice()[0]);
    assert_eq!(sums.map(f16::to_f32), [2050.0, 2048.0]);
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_query_follows_the_cpu() {
    use tilewright::{Features, Tile};
    let baseline = Cpu::detect().restrict(Features::NONE);
    assert_eq!(Mmt4d::<i8, i8, i32>::query_tile(baseline), Tile::new(8, 4, 2));
    assert_eq!(Mmt4d::<i8, i8, i32>::for_rows(baseline, 2).tile(), Tile::new(2, 4, 2));
}
