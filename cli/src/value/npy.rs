//! NumPy's `.npy` files.

use std::io::{self, Read, Write};

use anyhow::{Context, Result, bail, ensure};
use npyz::{DType, Endianness, NpyHeader, Order, WriterBuilder};
use tilewright::compiler::{ElementType, Tensor};

/// NumPy's names for types, less the byte order. `ml_dtypes` saves bf16 as two opaque bytes.
const TYPES: [(&str, ElementType); 13] = [
    ("b1", ElementType::I1),
    ("i1", ElementType::I8),
    ("i2", ElementType::I16),
    ("i4", ElementType::I32),
    ("i8", ElementType::I64),
    ("u1", ElementType::U8),
    ("u2", ElementType::U16),
    ("u4", ElementType::U32),
    ("u8", ElementType::U64),
    ("f2", ElementType::F16),
    ("f4", ElementType::F32),
    ("f8", ElementType::F64),
    ("V2", ElementType::BF16),
];

/// NumPy's own limit on the length of a header.
const MAX_HEADER: u32 = 10_000;

/// Reads one array, in either byte order and either C or Fortran order.
pub fn read(mut file: impl Read) -> Result<Tensor> {
    let header = read_header(&mut file).context("it is not a .npy file of numbers")?;
    let (element, endianness) = element_of(&header.dtype())?;
    let shape = header.shape().iter().map(|&size| usize::try_from(size));
    let mut tensor = Tensor::zeros(element, &shape.collect::<Result<Vec<_>, _>>()?)?;

    let ty = tensor.ty();
    match file.read_exact(tensor.bytes_mut()) {
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => {
            bail!("it ends before the last element of its {ty:#} array")
        }
        other => other?,
    }
    if endianness == Endianness::Big {
        let size = element.bits().div_ceil(8) as usize;
        tensor.bytes_mut().chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    match header.order() {
        Order::C => Ok(tensor),
        Order::Fortran => from_column_major(&tensor),
    }
}

/// Reads the header within limits. `npyz` alone would allocate any length that a file claims, and
/// take exponential time over nested brackets.
fn read_header(file: &mut impl Read) -> Result<NpyHeader> {
    let mut header = Vec::new();
    let mut next = |count: u32| {
        let start = header.len();
        file.take(count.into()).read_to_end(&mut header).map(|_| header[start..].to_vec())
    };
    let [0x93, b'N', b'U', b'M', b'P', b'Y', version, _] = next(8)?[..] else {
        bail!("it does not start with NumPy's signature");
    };
    let length = next(if version == 1 { 2 } else { 4 })?;
    let length = length.iter().rev().fold(0, |length, &byte| length << 8 | u32::from(byte));
    ensure!(length <= MAX_HEADER, "its header is over {MAX_HEADER} bytes long");
    // An array of numbers has one dictionary, and in it one tuple for the shape.
    let brackets = next(length)?.into_iter().filter(|byte| b"{[(".contains(byte)).count();
    ensure!(brackets <= 2, "its elements are records or dates");
    Ok(NpyHeader::from_reader(&header[..])?)
}

fn element_of(dtype: &DType) -> Result<(ElementType, Endianness)> {
    if let DType::Plain(ty) = dtype
        && let Some(&(_, element)) = TYPES.iter().find(|(name, _)| ty.to_string()[1..] == **name)
    {
        return Ok((element, ty.endianness()));
    }
    bail!("its element type {} is not supported", dtype.descr())
}

/// Reorders elements that were stored with the first index changing fastest.
fn from_column_major(stored: &Tensor) -> Result<Tensor> {
    let shape = stored.shape();
    let mut tensor = Tensor::zeros(stored.element(), shape)?;
    for position in 0..stored.len() {
        let (row_major, _) = shape
            .iter()
            .fold((0, position), |(index, rest), size| (index * size + rest % size, rest / size));
        tensor.set(row_major, stored.get(position));
    }
    Ok(tensor)
}

/// Writes a little-endian array in C order.
pub fn write(out: &mut dyn Write, tensor: &Tensor) -> io::Result<()> {
    let element = tensor.element();
    let name = TYPES.iter().find(|(_, known)| *known == element);
    let (name, _) = name.ok_or_else(|| io::Error::other(format!("NumPy has no {element}")))?;
    let dtype = DType::Plain(format!("<{name}").parse().map_err(io::Error::other)?);
    let shape: Vec<_> = tensor.shape().iter().map(|&size| size as u64).collect();
    let header = npyz::WriteOptions::new_header_only().dtype(dtype).shape(&shape);
    header.writer(&mut *out).write_header_only()?;
    out.write_all(tensor.bytes())
}

#[cfg(test)]
mod tests {
    use super::{super::literal, *};

    fn file(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
        let text =
            format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}\n");
        let length = (text.len() as u32).to_le_bytes();
        let length = &length[..if version == 1 { 2 } else { 4 }];
        [b"\x93NUMPY", &[version, 0][..], length, text.as_bytes(), data].concat()
    }

    #[test]
    fn every_version_and_order_is_the_same_tensor() {
        let expected = literal::parse("2x3x2xi16=0 1 2 3 4 5 6 7 8 9 10 11").unwrap();
        let c_order: [i16; 12] = std::array::from_fn(|index| index as i16);
        let fortran_order = [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11];
        for version in 1..=3 {
            for (fortran, values) in [("False", c_order), ("True", fortran_order)] {
                let little = ("'<i2'", values.map(i16::to_le_bytes));
                for (descr, data) in [little, ("'>i2'", values.map(i16::to_be_bytes))] {
                    let bytes = file(version, descr, fortran, "(2, 3, 2)", data.as_flattened());
                    assert_eq!(read(&bytes[..]).unwrap(), expected, "{version} {fortran} {descr}");
                }
            }
        }
    }

    #[test]
    fn what_is_written_reads_back() {
        for (_, element) in TYPES {
            for text in
                [format!("{element}=1"), format!("2x1x{element}=0 1"), format!("0x{element}")]
            {
                let (tensor, mut bytes) = (literal::parse(&text).unwrap(), Vec::new());
                write(&mut bytes, &tensor).unwrap();
                assert_eq!(read(&bytes[..]).unwrap(), tensor);
            }
        }
    }

    #[test]
    fn errors_name_their_cause() {
        let nested = "(".repeat(2000) + &")".repeat(2000);
        for (bytes, cause) in [
            (b"1,2,3\n4,5,6\n".to_vec(), "NumPy's signature"),
            (b"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF".to_vec(), "over 10000 bytes"),
            (file(1, "'<f4'", "False", "(2, 3)", &[0; 23]), "last element of its 2x3xf32"),
            (file(1, "'<c8'", "False", "()", &[0; 8]), "'<c8' is not supported"),
            (file(1, "[('x', '<f4')]", "False", "()", &[0; 4]), "records"),
            (file(1, "'<f4'", "False", &nested, &[]), "not a .npy file of numbers"),
            (file(1, "'<f4'", "False", "(4294967295, 4294967295, 9)", &[]), "not fit in memory"),
        ] {
            let error = format!("{:#}", read(&bytes[..]).unwrap_err());
            assert!(error.contains(cause), "{error}");
        }
    }
}
