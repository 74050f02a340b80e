//! Calls that are refused, and what they are told.

use tilewright::{Cpu, Error, I4x2, Mmt4d, Operand, Packed, Tile};

use crate::filled;

type Floats = Mmt4d<f32, f32, f32>;

fn kernel(m0: usize, n0: usize, k0: usize) -> Floats {
    Floats::with_tile(Cpu::detect(), Tile::new(m0, n0, k0)).unwrap()
}

/// The LHS, RHS and result of an M×N×K product.
fn operands(kernel: Floats, m: usize, n: usize, k: usize) -> [Packed<f32>; 3] {
    [
        kernel.pack_lhs(filled(m, k, 1.0).view()).unwrap(),
        kernel.pack_rhs(filled(k, n, 1.0).view()).unwrap(),
        kernel.zeros(m, n).unwrap(),
    ]
}

#[test]
fn a_matrix_in_other_tiles_is_refused() {
    let [lhs, _, mut result] = operands(kernel(8, 8, 1), 8, 8, 8);
    let [_, rhs, _] = operands(kernel(8, 4, 2), 8, 8, 8);
    let error = kernel(8, 8, 1).multiply(&lhs, &rhs, &mut result).unwrap_err();
    assert_eq!(error, Error::WrongTile { operand: Operand::Rhs, expected: [8, 1], found: [4, 2] });
    assert_eq!(error.to_string(), "expected the RHS in 8x1 tiles, found 4x2");
    assert_eq!(result.as_slice(), [0.0; 64]);
}

#[test]
fn kernels_that_differ_only_in_height_share_their_weights() {
    let [lhs, _, mut result] = operands(kernel(1, 8, 1), 1, 8, 5);
    let [_, rhs, _] = operands(kernel(8, 8, 1), 1, 8, 5);
    kernel(1, 8, 1).multiply(&lhs, &rhs, &mut result).unwrap();
    assert_eq!(result.as_slice(), [5.0; 8]);
}

#[test]
fn swapped_operands_are_refused() {
    let [lhs, rhs, mut result] = operands(kernel(8, 8, 1), 8, 8, 8);
    let error = kernel(8, 8, 1).multiply(&rhs, &lhs, &mut result).unwrap_err();
    assert_eq!(error.to_string(), "the matrix passed as the LHS was packed as the RHS");
}

#[test]
fn shapes_must_agree_even_within_one_tile() {
    let kernel = kernel(8, 8, 8);
    let [mut lhs, rhs, mut result] = operands(kernel, 2, 3, 4);
    let [_, other_rhs, mut other_result] = operands(kernel, 1, 3, 5);
    for (outcome, message) in [
        (kernel.multiply(&lhs, &other_rhs, &mut result), "expected a 4x3 RHS, found 5x3"),
        (kernel.accumulate(&lhs, &rhs, &mut other_result), "expected a 2x3 result, found 1x3"),
        (lhs.pack(filled(4, 2, 0.0).view()), "expected a 2x4 LHS, found 4x2"),
        (rhs.unpack(filled(3, 4, 0.0).view_mut()), "expected a 4x3 RHS, found 3x4"),
    ] {
        assert_eq!(outcome.unwrap_err().to_string(), message);
    }
}

#[test]
fn an_impossible_tile_is_refused() {
    for tile in [Tile::new(0, 8, 2), Tile::new(8, 1 << 15, 2), Tile::new(8, 8, 3)] {
        let error = Mmt4d::<i8, I4x2, i32>::with_tile(Cpu::detect(), tile).unwrap_err();
        assert_eq!(error, Error::InvalidTile(tile));
    }
}
