//! What a GGUF file has besides its numbers.

use std::io::ErrorKind;

use tilewright::WeightFormat;
use tilewright::weights::{Value, WeightFile};

/// A GGUF file with one value of metadata, and tensors that are each a name, sizes, a type and an
/// offset into 256 bytes.
pub fn gguf(value: &[u8], tensors: &[(&str, &[u64], u32, u64)]) -> Vec<u8> {
    let wide = |number: usize| (number as u64).to_le_bytes();
    let mut file =
        [&b"GGUF\x03\0\0\0"[..], &wide(tensors.len()), &wide(1), &wide(0), value].concat();
    for &(name, sizes, ty, offset) in tensors {
        file.extend(
            [&wide(name.len()), name.as_bytes(), &(sizes.len() as u32).to_le_bytes()].concat(),
        );
        file.extend(sizes.iter().flat_map(|size| size.to_le_bytes()));
        file.extend([&ty.to_le_bytes()[..], &offset.to_le_bytes()].concat());
    }
    file.resize(file.len().next_multiple_of(32) + 256, 1);
    file
}

/// An array of one empty string.
pub const STRINGS: &[u8] = b"\x09\0\0\0\x08\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\0\0\0";

#[test]
fn metadata_of_every_type_is_read() {
    let of = |ty: u8, bytes: &[u8]| [&[ty, 0, 0, 0], bytes].concat();
    let (ones, two) = ([0xFF; 8], 2u64.to_le_bytes());
    let widths = [(0, 1, 1), (2, 3, 2), (4, 5, 4), (10, 11, 8)];
    let integers = widths.into_iter().flat_map(|(unsigned, signed, len)| {
        [
            (of(unsigned, &ones[..len]), Value::Integer((1 << (8 * len)) - 1)),
            (of(signed, &ones[..len]), Value::Integer(-1)),
        ]
    });
    for (stored, expected) in integers.chain([
        (of(6, &1.5f32.to_le_bytes()), Value::Float(1.5)),
        (of(12, &0.1f64.to_le_bytes()), Value::Float(0.1)),
        (of(8, &[&two, "é".as_bytes()].concat()), Value::Text("é".into())),
        (
            of(9, &of(7, &[&two[..], &[1, 0]].concat())),
            Value::Array(vec![Value::Bool(true), Value::Bool(false)]),
        ),
    ]) {
        let file = WeightFile::from_bytes(gguf(&stored, &[])).unwrap();
        assert_eq!(
            (Vec::from_iter(file.metadata_keys()), file.metadata("").unwrap()),
            (vec![""], expected)
        );
        assert_eq!(file.metadata("absent").unwrap_err().kind(), ErrorKind::NotFound);
    }
}

#[test]
fn any_tensor_has_its_raw_bytes() {
    let tensors = [("a", &[256][..], 10, 0), ("b", &[256], 12, 96)];
    let file = WeightFile::from_bytes(gguf(STRINGS, &tensors)).unwrap();
    let found = file.tensors().map(|it| (it.raw_type(), it.raw_bytes(), it.weight_format()));
    let expected =
        [("Q2_K".into(), &[1; 84][..], None), ("Q4_K".into(), &[1; 144], Some(WeightFormat::Q4_K))];
    assert_eq!(Vec::from_iter(found), expected);
}
