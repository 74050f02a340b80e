//! Reading models from files, and writing packed ones.

mod gguf;
mod refusals;

use std::{fs, sync::LazyLock};

use serde_json::{Map, Value, json};
use tilewright::weights::{Tensor, WeightFile};
use tilewright::{
    Cpu, Element, Features, Mat, MatRef, Matmul, PackedRhs, Quantization, QuantizedRhs, Rhs,
    Supported, bf16, f16,
};

/// Every kind of layout, in the tiles of two CPUs. It must never change.
const VERSION_1: &[u8] = include_bytes!("version-1.safetensors");

/// The shape of every matrix here. No tile divides N, and a group of 64 does not divide K.
const N: usize = 19;
const K: usize = 96;

/// An N×K matrix that every format of so many bits holds exactly.
fn numbers(bits: u32) -> Vec<f32> {
    let number = |row: usize, col: usize| match bits {
        4 => ((7 * row + 3 * col) % 16) as f32 - 8.0,
        _ if col.is_multiple_of(32) => 127.0,
        _ => ((7 * row + 13 * col) % 255) as f32 - 127.0,
    };
    let scaled = |row, col| number(row, col) * (1 << (row % 3 + col / 64)) as f32;
    (0..N * K).map(|index| scaled(index / K, index % K)).collect()
}

/// A safetensors file of this header and data.
fn file(header: &Value, data: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

/// A safetensors file of some tensors, each a name, a type, a shape and bytes.
fn safetensors(tensors: &[(&str, &str, &[usize], &[u8])]) -> Vec<u8> {
    let (mut header, mut data) = (Map::new(), Vec::new());
    for &(name, dtype, shape, bytes) in tensors {
        let offsets = [data.len(), data.len() + bytes.len()];
        header.insert(
            name.into(),
            json!({ "dtype": dtype, "shape": shape, "data_offsets": offsets }),
        );
        data.extend(bytes);
    }
    file(&header.into(), &data)
}

/// A matrix of each float type, at odd addresses, and some tensors that are not weights.
fn model() -> Vec<u8> {
    let numbers = || numbers(8).into_iter();
    safetensors(&[
        ("bytes", "I8", &[1, 3], &[1, 2, 3]),
        ("empty", "F32", &[1 << 40, 0], &[]),
        ("bias", "BF16", &[1], &[0xC0, 0x3F]),
        ("f32", "F32", &[N, K], &Vec::from_iter(numbers().flat_map(f32::to_le_bytes))),
        (
            "f16",
            "F16",
            &[N, K],
            bytemuck::cast_slice(&Vec::from_iter(numbers().map(f16::from_f32))),
        ),
        (
            "bf16",
            "BF16",
            &[N, K],
            bytemuck::cast_slice(&Vec::from_iter(numbers().map(bf16::from_f32))),
        ),
    ])
}

fn pack(file: &WeightFile, cpu: Cpu, format: Option<Quantization>) -> Vec<u8> {
    let mut packed = Vec::new();
    file.pack(&mut packed, cpu, |_| format, |_| ()).unwrap();
    packed
}

fn cpus() -> [Cpu; 2] {
    [Cpu::detect(), Cpu::detect().restrict(Features::NONE)]
}

fn product<'a, R: Element>(cpu: Cpu, rhs: impl Into<Rhs<'a, f32, R, f32>>) -> Vec<f32>
where
    (f32, R, f32): Supported,
{
    static X: LazyLock<Mat<f32>> =
        LazyLock::new(|| Mat::from_fn(7, K, |row, col| ((row * K + col) as f32).sin()).unwrap());
    let mut y = Mat::zeros(7, N).unwrap();
    Matmul::new(X.view(), rhs).cpu(cpu).bias(&[0.25; N]).run(y.view_mut()).unwrap();
    y.as_slice().to_vec()
}

/// Checks a tensor's weights against the same `numbers`, given straight to the library.
fn check(cpu: Cpu, tensor: Tensor<'_>, numbers: &[f32]) {
    fn floats<R: Element>(cpu: Cpu, numbers: &[f32], narrow: fn(f32) -> R) -> Vec<f32>
    where
        (f32, R, f32): Supported,
    {
        let numbers = Vec::from_iter(numbers.iter().copied().map(narrow));
        product(cpu, MatRef::row_major(&numbers, N, K).unwrap().transposed())
    }
    let expected = match (tensor.quantization(), &tensor.element().unwrap()[..]) {
        (Some(format), _) => {
            let w = MatRef::row_major(numbers, N, K).unwrap().transposed();
            product(Cpu::detect(), &QuantizedRhs::quantize(w, format).unwrap())
        }
        (None, "F16") => floats(cpu, numbers, f16::from_f32),
        (None, "BF16") => floats(cpu, numbers, bf16::from_f32),
        (None, _) => floats(cpu, numbers, |number| number),
    };
    let weights = tensor.weights_for(cpu, None).unwrap();
    assert_eq!(product(cpu, &weights), expected, "{tensor:?}");
    assert_eq!(Vec::from_iter((0..).map_while(|column| weights.column(column)).flatten()), numbers);
    assert_eq!((tensor.shape(), &tensor.to_f32().unwrap()[..]), (&[N, K][..], numbers));
}

#[test]
fn version_1_is_still_read() {
    let file = WeightFile::from_bytes(VERSION_1.to_vec()).unwrap();
    assert_eq!(file.tensors().len(), 10);
    assert_eq!(file.tensor("bias").unwrap().to_f32().unwrap(), [1.5]);
    for tensor in file.tensors().filter(|tensor| tensor.name() != "bias") {
        let numbers = numbers(if tensor.name().starts_with("q4") { 4 } else { 8 });
        assert_eq!(tensor.quantization().is_some(), tensor.name().starts_with('q'));
        cpus().into_iter().for_each(|cpu| check(cpu, tensor, &numbers));
    }
}

/// The file has each format that the version adds, with the gguf package's weights for it. It must never change.
#[test]
fn version_2_is_still_read() {
    let file = WeightFile::from_bytes(include_bytes!("version-2.safetensors").into()).unwrap();
    let packed = Vec::from_iter(file.tensors().filter(Tensor::is_packed));
    assert_eq!(packed.len(), 8);
    for tensor in packed {
        assert_eq!(tensor.weight_format().unwrap().to_string(), tensor.name());
        let expected = file.tensor(&format!("{} weights", tensor.name())).unwrap();
        assert_eq!(tensor.to_f32().unwrap(), expected.to_f32().unwrap());
    }
}

#[test]
fn a_packed_file_is_borrowed_or_repacked_with_the_same_results() {
    let (folder, source) = (tempfile::tempdir().unwrap(), WeightFile::from_bytes(model()).unwrap());
    for format in [None, Some(Quantization::Q8_0)] {
        for (index, writer) in cpus().into_iter().enumerate() {
            let path = folder.path().join(format!("{index} {}", format.is_some()));
            fs::write(&path, pack(&source, writer, format)).unwrap();
            let packed = WeightFile::open(path).unwrap();
            for (was, is) in source.tensors().zip(packed.tensors()) {
                assert_eq!((was.name(), was.shape()), (is.name(), is.shape()));
                if is.quantization().is_none() {
                    assert_eq!(was.to_bytes().unwrap(), is.to_bytes().unwrap());
                }
            }
            for tensor in ["f32", "f16", "bf16"].map(|name| packed.tensor(name).unwrap()) {
                assert_eq!(tensor.quantization(), format);
                assert!(tensor.weights_for(writer, None).unwrap().is_borrowed());
                cpus().into_iter().for_each(|cpu| check(cpu, tensor, &numbers(8)));
            }
            for cpu in cpus() {
                assert!(pack(&packed, cpu, None) == pack(&source, cpu, format));
            }
        }
    }
}

#[test]
fn a_packed_file_that_has_lost_its_alignment_is_copied() {
    let (header, data) =
        parts(&pack(&WeightFile::from_bytes(model()).unwrap(), Cpu::detect(), None));
    for padding in 0..4 {
        let mut header = header.clone();
        header["__metadata__"]["note"] = " ".repeat(padding).into();
        let file = WeightFile::from_bytes(file(&header, &data)).unwrap();
        check(Cpu::detect(), file.tensor("f32").unwrap(), &numbers(8));
    }
}

#[test]
fn a_matrix_that_is_stored_k_by_n_is_transposed() {
    let numbers = numbers(8);
    let by_columns = (0..K * N).flat_map(|index| numbers[index % N * K + index / N].to_le_bytes());
    let stored = safetensors(&[("w", "F32", &[K, N], &Vec::from_iter(by_columns))]);
    let packed = pack(&WeightFile::from_bytes(stored.clone()).unwrap(), Cpu::detect(), None);
    for file in [stored, packed] {
        let mut model = WeightFile::from_bytes(file).unwrap();
        model.transpose("w").unwrap();
        check(Cpu::detect(), model.tensor("w").unwrap(), &numbers);
        let quantized = pack(&model, Cpu::detect(), Some(Quantization::Q8_0));
        let mut quantized = WeightFile::from_bytes(quantized).unwrap();
        check(Cpu::detect(), quantized.tensor("w").unwrap(), &numbers);
        assert!(quantized.transpose("w").is_err());
        model.transpose("w").unwrap();
        assert_eq!(model.tensor("w").unwrap().shape(), [K, N]);
    }
}

#[test]
fn a_header_may_start_with_white_space() {
    let header = b" \n{\"w\": {\"dtype\": \"I8\", \"shape\": [1], \"data_offsets\": [0, 1]}}";
    let file = [&(header.len() as u64).to_le_bytes()[..], header, &[7]].concat();
    let file = WeightFile::from_bytes(file).unwrap();
    assert_eq!(file.tensor("w").unwrap().to_bytes().unwrap()[..], [7]);
}

/// The header and the data of a safetensors file.
fn parts(file: &[u8]) -> (Value, Vec<u8>) {
    let (len, rest) = file.split_first_chunk().unwrap();
    let (header, data) = rest.split_at(u64::from_le_bytes(*len) as usize);
    (serde_json::from_slice(header).unwrap(), data.to_vec())
}

#[test]
fn a_packed_rhs_is_repacked_from_any_tile() {
    type Nibbles<'a> = PackedRhs<'a, i8, tilewright::I4x2, i32>;
    let mut rng = fastrand::Rng::with_seed(1);
    let pairs = Vec::from_iter((0..N * K / 2).map(|_| tilewright::I4x2(rng.u8(..))));
    // In tiles of one column, a packed matrix is just N×K.
    let mut packed = Nibbles::from_slice(&pairs, [K, N], [1, 6]).unwrap();
    for cpu in cpus() {
        packed = packed.repacked(cpu).unwrap();
        let rhs = MatRef::row_major(&pairs, N, K).unwrap().transposed();
        assert_eq!(packed.as_slice(), Nibbles::for_cpu(cpu, rhs).unwrap().as_slice());
    }
    assert!(Nibbles::from_slice(&pairs, [K, N], [1, 3]).is_err());
}

#[test]
fn a_layer_takes_its_weights_and_its_bias_from_a_file() -> Result<(), Box<dyn std::error::Error>> {
    let bytes = |numbers: &[f32]| Vec::from_iter(numbers.iter().flat_map(|it| it.to_le_bytes()));
    let weight = ("dense.weight", "F32", &[2, 3][..], &bytes(&[1.0, 2.0, 3.0, 4.0, 5.0, 7.0])[..]);
    let path = tempfile::NamedTempFile::new()?.into_temp_path();
    fs::write(&path, safetensors(&[weight, ("dense.bias", "F32", &[2], &bytes(&[10.0, 20.0]))]))?;

    let file = WeightFile::open(path)?;
    let weights = file.tensor("dense.weight")?.weights()?;
    let bias = file.tensor("dense.bias")?.to_f32()?;

    let [k, n] = weights.shape();
    let (x, mut y) = (Mat::from_fn(8, k, |_, _| 0.5)?, Mat::zeros(8, n)?);
    Matmul::new(&x, &weights).bias(&bias).run(&mut y)?;
    assert_eq!(y.as_slice(), [[13.0, 28.0]; 8].as_flattened());
    Ok(())
}
