//! Faults that matmul libraries are prone to, each with an input that shows it.

use tilewright::{Cpu, Error, I4x2, Mat, MatMut, MatRef, Mmt4d, U4x2, bf16};

use crate::{filled, kernels, product};

#[test]
fn four_bit_weights_pack_from_k_by_n() {
    let (n, k) = (32, 256);
    let bytes = [0x10, 0x32, 0x54, 0x76].repeat(k * n / 8);
    let expected: Vec<_> = (0..n as i32).map(|col| 256 * (col % 8)).collect();
    for kernel in kernels() {
        let b = MatRef::row_major(I4x2::from_bytes(&bytes), k, n).unwrap();
        assert_eq!(product(kernel, filled(1, k, 1i8).view(), b).as_slice(), expected);
    }
    for kernel in kernels() {
        let b = MatRef::row_major(U4x2::from_bytes(&bytes), k, n).unwrap();
        assert_eq!(product(kernel, filled(1, k, 1i16).view(), b).as_slice(), expected);
    }
}

#[test]
fn the_low_nibble_comes_first_and_has_its_sign() {
    for kernel in kernels::<i8, _, _>() {
        let (a, b) = (MatRef::row_major(&[1, 10], 1, 2), MatRef::row_major(&[I4x2(0x78)], 2, 1));
        assert_eq!(product(kernel, a.unwrap(), b.unwrap()).as_slice(), [62]);
    }
    for kernel in kernels::<i16, _, _>() {
        let (a, b) = (MatRef::row_major(&[1, 10], 1, 2), MatRef::row_major(&[U4x2(0x78)], 2, 1));
        assert_eq!(product(kernel, a.unwrap(), b.unwrap()).as_slice(), [78]);
    }
}

#[test]
fn extreme_bytes_do_not_saturate() {
    let cases = [(127, 127, 1_032_256), (-128, -128, 1 << 20), (-128, -1, 8192), (-1, -128, 8192)];
    for kernel in kernels::<i8, i8, i32>() {
        for (a, b, sum) in cases {
            let c = product(kernel, filled(40, 64, a).view(), filled(64, 40, b).view());
            assert_eq!(c.as_slice(), [sum; 40 * 40]);
        }
    }
}

#[test]
fn a_packed_size_that_overflows_is_an_error() {
    let kernel = Mmt4d::<f32, f32, f32>::new(Cpu::detect());
    let root = 1 << (usize::BITS / 2);
    for shape @ [rows, cols] in [[root, root], [usize::MAX, 1], [root / 16, root / 16]] {
        let repeated = MatRef::strided(&[1.0], rows, cols, [0, 0]).unwrap();
        assert_eq!(kernel.pack_lhs(repeated).unwrap_err(), Error::TooLarge { shape });
        assert_eq!(kernel.pack_rhs(repeated).unwrap_err(), Error::TooLarge { shape });
        assert_eq!(kernel.zeros(rows, cols).unwrap_err(), Error::TooLarge { shape });
    }
}

#[test]
fn an_empty_sum_is_zero_or_the_accumulator() {
    for kernel in kernels::<f32, f32, f32>() {
        let lhs = kernel.pack_lhs(filled(2, 0, 1.0).view()).unwrap();
        let rhs = kernel.pack_rhs(filled(0, 3, 1.0).view()).unwrap();
        let mut c = filled(2, 3, 7.0);
        let mut result = kernel.pack_result(c.view()).unwrap();

        kernel.accumulate(&lhs, &rhs, &mut result).unwrap();
        result.unpack(c.view_mut()).unwrap();
        assert_eq!(c.as_slice(), [7.0; 6]);

        kernel.multiply(&lhs, &rhs, &mut result).unwrap();
        result.unpack(c.view_mut()).unwrap();
        assert_eq!(c.as_slice(), [0.0; 6]);
    }
}

#[test]
fn an_empty_result_writes_nothing() {
    for kernel in kernels::<f32, f32, f32>() {
        assert_eq!(
            product(kernel, filled(0, 4, 1.0).view(), filled(4, 3, 1.0).view()).shape(),
            [0, 3]
        );
        let mut memory = [7.0; 6];
        kernel.zeros(0, 3).unwrap().unpack(MatMut::row_major(&mut memory, 0, 3).unwrap()).unwrap();
        assert_eq!(memory, [7.0; 6]);
    }
}

#[test]
fn a_stride_that_is_never_used_may_be_anything() {
    for kernel in kernels::<f32, f32, f32>() {
        let row = MatRef::strided(&[3.0, 4.0], 1, 2, [usize::MAX, 1]).unwrap();
        assert_eq!(product(kernel, row, row.transposed()).as_slice(), [25.0]);
    }
}

#[test]
fn the_end_of_a_row_does_not_read_the_next() {
    let mut a = filled(40, 33, bf16::ONE);
    a.as_mut_slice()[33] = bf16::INFINITY;
    let expected = Mat::from_fn(40, 16, |row, _| if row == 1 { f32::INFINITY } else { 33.0 });
    let expected = expected.unwrap();
    for kernel in kernels::<bf16, bf16, f32>() {
        let c = product(kernel, a.view(), filled(33, 16, bf16::ONE).view());
        assert_eq!(c.as_slice(), expected.as_slice());
    }
}

#[test]
fn padding_keeps_the_sign_of_a_zero_sum() {
    for kernel in kernels::<f32, f32, f32>() {
        let (lhs, rhs) = (filled(1, 1, -1.0), filled(1, 1, 0.0));
        let lhs = kernel.pack_lhs(lhs.view()).unwrap();
        let rhs = kernel.pack_rhs(rhs.view()).unwrap();
        let mut c = filled(1, 1, -0.0);
        let mut result = kernel.pack_result(c.view()).unwrap();
        kernel.accumulate(&lhs, &rhs, &mut result).unwrap();
        result.unpack(c.view_mut()).unwrap();
        assert_eq!(c.as_slice()[0].to_bits(), (-0f32).to_bits(), "{}", kernel.tile());
    }
}

#[test]
fn stale_output_does_not_leak_in() {
    for kernel in kernels::<f32, f32, f32>() {
        let lhs = kernel.pack_lhs(MatRef::row_major(&[1.0, 2.0], 1, 2).unwrap()).unwrap();
        let rhs = kernel.pack_rhs(MatRef::row_major(&[3.0, 4.0], 2, 1).unwrap()).unwrap();
        let mut c = filled(1, 1, f32::NAN);
        let mut result = kernel.pack_result(c.view()).unwrap();
        kernel.multiply(&lhs, &rhs, &mut result).unwrap();
        result.unpack(c.view_mut()).unwrap();
        assert_eq!(c.as_slice(), [11.0]);
    }
}

#[test]
fn matrices_may_start_four_bytes_into_a_cache_line() {
    let ones = filled(1, 1 + 17 * 17, 1.0);
    let a = MatRef::row_major(&ones.as_slice()[1..], 17, 17).unwrap();
    for kernel in kernels::<f32, f32, f32>() {
        let result = kernel.pack_result(product(kernel, a, a).view()).unwrap();
        assert_eq!(result.as_slice().as_ptr().addr() % 64, 0);
        let mut memory = ones.clone();
        let c = &mut memory.as_mut_slice()[1..];
        assert_eq!(c.as_ptr().addr() % 64, 4);
        result.unpack(MatMut::row_major(c, 17, 17).unwrap()).unwrap();
        assert_eq!(c, [17.0; 17 * 17]);
    }
}
