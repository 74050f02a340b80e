//! Whole matmuls that are refused, and what they are told.

use tilewright::{Cpu, Error, MatMut, MatRef, Matmul, Operand, PackedRhs};

use crate::filled;

type Weights<'a> = PackedRhs<'a, f32, f32, f32>;

#[test]
fn operands_that_disagree_are_named_and_nothing_is_written() {
    let (a, b, mut c) = (filled(2, 4, 1f32), filled(4, 3, 1f32), filled(2, 3, 7f32));
    let (a, b, other) = (a.view(), b.view(), Weights::new(a.view()).unwrap());
    for (matmul, message) in [
        (Matmul::new(a, a), "expected a 4x4 RHS, found 2x4"),
        (Matmul::new(a, &other), "expected a 4x4 RHS, found 2x4"),
        (Matmul::new(b.transposed(), b), "expected a 3x3 result, found 2x3"),
        (Matmul::new(a, b).bias(&[0.0; 2]), "expected a bias of length 3, found 2"),
        (Matmul::new(a, b).scale(&[0.0; 4]), "expected a scale of length 3, found 4"),
        (
            Matmul::new(a, b.batch(2, 0).unwrap()),
            "the RHS is a batch of 2, but the result is a batch of 1",
        ),
    ] {
        assert_eq!(matmul.run(c.view_mut()).unwrap_err().to_string(), message);
    }
    assert_eq!(c.as_slice(), [7.0; 6]);
}

#[test]
fn a_clamp_needs_bounds_in_order() {
    let (a, mut c) = (filled(1, 1, 1f32), filled(1, 1, 0f32));
    let mut clamp = |min, max| Matmul::new(a.view(), a.view()).clamp(min, max).run(c.view_mut());
    for (min, max) in [(1.0, 0.0), (f32::NAN, 0.0), (0.0, f32::NAN)] {
        assert_eq!(clamp(min, max), Err(Error::InvalidClamp));
    }
    assert_eq!(clamp(3.0, 3.0), Ok(()));
}

#[test]
fn a_batch_ends_inside_its_slice() {
    let first = MatRef::row_major(&[0i8; 14], 2, 2).unwrap();
    assert!(first.batch(3, 5).is_ok());
    for (count, stride) in [(3, 6), (4, 4), (3, usize::MAX / 2 + 1), (usize::MAX, 1)] {
        let error = Error::BatchOutOfBounds { count, stride, len: 14 };
        assert_eq!(first.batch(count, stride).unwrap_err(), error);
    }
}

#[test]
fn the_results_of_a_batch_stay_apart() {
    let (a, mut c) = (filled(2, 2, 1f32), [0.0; 8]);
    for stride in [0, 3] {
        let result = MatMut::row_major(&mut c, 2, 2).unwrap().batch(2, stride).unwrap();
        assert_eq!(Matmul::new(a.view(), a.view()).run(result), Err(Error::BatchOverlap));
    }
}

#[test]
fn weights_in_other_tiles_are_refused() {
    let (a, mut c) = (filled(1, 3, 1f32), filled(1, 3, 0f32));
    let expected = Weights::new(filled(3, 3, 1f32).view()).unwrap().tile_shape();
    let foreign = Weights::from_slice(&[1.0; 9], [3, 3], [3, 3]).unwrap();
    let error = Error::WrongTile { operand: Operand::Rhs, expected, found: [3, 3] };
    assert_eq!(Matmul::new(a.view(), &foreign).run(c.view_mut()), Err(error));
}

#[test]
fn packed_memory_must_have_its_length() {
    let (cpu, w) = (Cpu::detect(), filled(3, 3, 1f32));
    let expected = Weights::packed_len(cpu, [3, 3]).unwrap();
    let error = Error::WrongLength { slice: "packed RHS", expected, found: 8 };
    assert_eq!(Weights::pack_into(cpu, w.view(), &mut [0.0; 8]).unwrap_err(), error);
    let borrow = |tile| Weights::from_slice(&[0.0; 9], [3, 3], tile).unwrap_err();
    assert_eq!(borrow([4, 1]).to_string(), "expected a packed RHS of length 12, found 9");
    assert!(matches!(borrow([0, 1]), Error::InvalidTile(_)));
}

#[test]
fn a_packed_size_that_overflows_is_an_error() {
    for shape @ [k, n] in [[1 << 32; 2], [1 << 28; 2], [1, usize::MAX]] {
        let repeated = MatRef::strided(&[1.0], k, n, [0, 0]).unwrap();
        assert_eq!(Weights::new(repeated).unwrap_err(), Error::TooLarge { shape });
    }
    assert!(Weights::from_slice(&[], [1 << 32; 2], [8, 1]).is_err());
}
