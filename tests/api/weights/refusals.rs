//! Files that are truncated, inconsistent, too new or past a limit.

use std::{fs, io::ErrorKind};

use serde_json::{Value, json};
use tilewright::{Cpu, Quantization, weights::WeightFile};

use super::gguf::{STRINGS, gguf};
use super::{VERSION_1, file, model, pack, parts, safetensors};

#[track_caller]
fn refused(file: Vec<u8>, reason: &str) -> ErrorKind {
    let error = WeightFile::from_bytes(file).unwrap_err();
    assert!(error.to_string().contains(reason), "{error}");
    error.kind()
}

fn sound_files() -> [Vec<u8>; 3] {
    let gguf = gguf(STRINGS, &[("q", &[32, 3], 2, 0), ("f", &[16, 4], 1, 128)]);
    let matrix = safetensors(&[("w", "F16", &[2, 3], &[60; 12]), ("q", "F16", &[1, 2], &[60; 4])]);
    let (source, mut packed) = (WeightFile::from_bytes(matrix.clone()).unwrap(), Vec::new());
    let format = |name| (name == "q").then_some(Quantization::Q4_1);
    source
        .pack(&mut packed, Cpu::detect(), |tensor| format(tensor.name().to_owned()), |_| ())
        .unwrap();
    [gguf, matrix, packed]
}

#[test]
fn a_file_that_is_cut_anywhere_is_refused() {
    for file in sound_files() {
        assert_eq!(WeightFile::from_bytes(file.clone()).unwrap().tensors().len(), 2);
        for len in 0..file.len() {
            let reason = if len > 8 { "truncated" } else { "" };
            assert_eq!(refused(file[..len].to_vec(), reason), ErrorKind::InvalidData);
        }
    }
}

#[test]
fn a_file_with_any_byte_changed_is_refused_or_sound() {
    for sound in sound_files() {
        for (index, change) in
            (0..sound.len()).flat_map(|index| [1, 8, 0x80].map(|bit| (index, bit)))
        {
            let mut changed = sound.clone();
            changed[index] ^= change;
            let Ok(file) = WeightFile::from_bytes(changed) else { continue };
            assert!(file.metadata_keys().all(|key| file.metadata(key).is_ok()));
            let mut packed = Vec::new();
            if file.pack(&mut packed, Cpu::detect(), |_| None, |_| ()).is_ok() {
                let packed = WeightFile::from_bytes(packed).unwrap();
                for (was, is) in file.tensors().zip(packed.tensors()) {
                    assert_eq!(was.to_bytes().ok(), is.to_bytes().ok());
                }
            }
        }
    }
}

#[test]
fn a_packed_file_must_agree_with_itself() {
    let (header, data) = parts(VERSION_1);
    let with = |key: &str, value: Value| {
        let mut header = header.clone();
        header["__metadata__"][format!("tilewright.{key}")] = value;
        file(&header, &data)
    };
    assert_eq!(refused(with("version", "3".into()), "version 3"), ErrorKind::Unsupported);
    refused(with("version", "0".into()), "`tilewright.version` is missing or invalid");
    refused(with("layout.absent", "{}".into()), "no such tensor");
    refused(with("layout.bias", "{}".into()), "`bias` does not start with a valid header");
    refused(with("layout.f16", "{".into()), "not valid JSON");

    let layout = header["__metadata__"]["tilewright.layout.f16"].as_str().unwrap();
    for (key, value) in [
        ("element", json!("BF16")),
        ("shape", json!([20, 96])),
        ("shape", json!([1, 19, 96])),
        ("tile", json!([32, 1])),
        ("order", json!("new")),
    ] {
        let mut layout: Value = serde_json::from_str(layout).unwrap();
        layout[key] = value;
        refused(with("layout.f16", layout.to_string().into()), "contradicts its header");
    }
    refused([VERSION_1, &[0]].concat(), "1 bytes after its last tensor");
}

#[test]
fn a_gguf_file_must_agree_with_itself() {
    let one = |sizes, ty, offset| gguf(STRINGS, &[("t", sizes, ty, offset)]);
    refused(one(&[1 << 32, 1 << 32], 0, 0), "the size of `t` overflows");
    refused(one(&[1 << 40], 0, 0), "truncated");
    refused(one(&[1], 0, 4), "not aligned to 32");
    refused(gguf(STRINGS, &[("a", &[9], 0, 0), ("b", &[1], 0, 32)]), "`b` overlaps");
    refused(gguf(STRINGS, &[("a", &[1], 0, 0), ("a", &[1], 0, 32)]), "two tensors called `a`");
    refused(gguf(b"\x0D\0\0\0", &[]), "unknown type 13");
    assert_eq!(refused(b"GGUF\x04\0\0\0".to_vec(), "version 4"), ErrorKind::Unsupported);
}

#[test]
fn a_file_past_a_limit_is_refused() {
    refused(
        gguf(&[b"\x09\0\0\0", &b"\x09\0\0\0\x01\0\0\0\0\0\0\0".repeat(9)[..]].concat(), &[]),
        "nested",
    );
    refused([&b"GGUF\x03\0\0\0"[..], &[0xFF; 16]].concat(), "the limit is 262144");
    let mut long = vec![0; 8 + 100_000_001];
    long[..9].copy_from_slice(&[&100_000_001u64.to_le_bytes()[..], b"{"].concat());
    refused(long, "over the limit of 100 MB");
}

#[test]
fn a_safetensors_file_must_agree_with_itself() {
    let tensor =
        |shape, offsets| json!({ "dtype": "I16", "shape": shape, "data_offsets": offsets });
    refused(file(&json!({ "t": tensor([3], [0, 4]) }), &[0; 4]), "4 bytes for 3 numbers of I16");
    refused(file(&json!({ "t": tensor([1], [2, 4]) }), &[0; 4]), "follows a gap");
    let twice = json!({ "a": tensor([2], [0, 4]), "b": tensor([1], [2, 4]) });
    refused(file(&twice, &[0; 4]), "`b` overlaps");
}

#[test]
fn a_tensor_that_cannot_be_read_blocks_no_other() {
    let odd = [("w", &[4, 2][..], 0, 0), ("odd", &[256], 11, 32), ("video", &[1; 5], 0, 224)];
    let ragged = [("w", &[4, 2][..], 0, 0), ("odd", &[33], 2, 32)];
    let unknown = [("w", &[4, 2][..], 0, 0), ("odd", &[7], 999, 32)];
    let w = ("w", "F32", &[2, 4][..], &[1; 32][..]);
    for (file, why) in [
        (gguf(STRINGS, &odd), "GGUF type Q3_K"),
        (gguf(STRINGS, &ragged), "rows that end inside a block"),
        (gguf(STRINGS, &unknown), "GGUF type number 999"),
        (
            safetensors(&[w, ("odd", "F3", &[8], &[1; 3]), ("deep", "U8", &[1; 17], &[0])]),
            "type F3",
        ),
    ] {
        let source = WeightFile::from_bytes(file).unwrap();
        let packed = pack(&source, Cpu::detect(), None);
        let again = WeightFile::from_bytes(packed.clone()).unwrap();
        assert!(pack(&again, Cpu::detect(), None) == packed);
        for (was, is) in source.tensors().zip(again.tensors()) {
            assert_eq!((was.name(), was.shape()), (is.name(), is.shape()));
            assert!(
                was.name() != "odd"
                    || (was.raw_type(), was.raw_bytes()) == (is.raw_type(), is.raw_bytes())
            );
            for tensor in [was, is] {
                match tensor.to_bytes() {
                    Ok(bytes) => {
                        assert!(tensor.name() != "odd" && bytes == was.to_bytes().unwrap())
                    }
                    Err(error) => assert!(error.to_string().contains(why), "{error}"),
                }
            }
        }
        assert_eq!(again.tensor("w").unwrap().weights().unwrap().shape(), [4, 2]);
    }
}

#[test]
fn what_is_not_a_matrix_has_no_weights() {
    let file = WeightFile::from_bytes(model()).unwrap();
    for name in ["bytes", "empty", "bias"] {
        let error = file.tensor(name).unwrap().weights().unwrap_err();
        assert!(error.to_string().ends_with("is not a matrix of weights"), "{error}");
    }
    assert_eq!(file.tensor("bytes").unwrap().to_f32().unwrap_err().kind(), ErrorKind::Unsupported);
    assert_eq!(file.tensor("absent").unwrap_err().kind(), ErrorKind::NotFound);
}

#[test]
fn an_index_must_agree_with_its_shards() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("whole"), model()).unwrap();
    fs::write(folder.path().join("cut"), &model()[..1000]).unwrap();
    for (index, reason) in [
        (json!({ "weight_map": { "w": "whole" } }), "whole lacks `w`"),
        (json!({ "weight_map": { "f32": "cut" } }), "cut: it is truncated"),
        (json!({ "weight_map": { "f32": "absent" } }), "absent: "),
        (json!({ "weight_map": { "f32": "../whole" } }), "not in a file beside it"),
        (json!([]), "no `weight_map`"),
    ] {
        fs::write(folder.path().join("model.safetensors.index.json"), index.to_string()).unwrap();
        let error = WeightFile::open(&folder).unwrap_err().to_string();
        assert!(error.contains(reason), "{error}");
    }
}
