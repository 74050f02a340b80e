//! Fuzzes the reader of safetensors and packed files.
//!
//! A file's lengths, metadata and headers must all agree, which a mutation seldom leaves them
//! doing. So each input is also read with those mended.
#![no_main]

use libfuzzer_sys::fuzz_target;
use serde_json::{Value, json};
use tilewright::WeightFormat;
use tilewright_fuzz::read_weights;
use tilewright_matmul::{Header, RhsLayout};

fuzz_target!(|bytes: &[u8]| {
    read_weights(bytes.to_vec());
    with_true_length(bytes).into_iter().chain(around_header(bytes)).for_each(read_weights);
});

fn file(table: &Value, data: &[u8]) -> Vec<u8> {
    let table = table.to_string();
    [&(table.len() as u64).to_le_bytes(), table.as_bytes(), data].concat()
}

/// The file, with the length that its JSON really has.
fn with_true_length(bytes: &[u8]) -> Option<Vec<u8>> {
    let mut values = serde_json::Deserializer::from_slice(bytes.get(8..)?).into_iter();
    let table = values.next()?.ok()?;
    Some(file(&table, bytes[8 + values.byte_offset()..].trim_ascii_start()))
}

/// A file of one tensor, which agrees with the first packed tensor's header in `bytes`.
fn around_header(bytes: &[u8]) -> Option<Vec<u8>> {
    let tensor = &bytes[bytes.windows(7).position(|word| word == b"twpackd")?..];
    let (ty, layout) = Header(*tensor.first_chunk()?).read()?;
    let (len, layout) = match layout {
        RhsLayout::Packed(layout) => {
            let ([k, n], element) = (layout.size(), format!("{:?}", ty.rhs()).to_uppercase());
            (layout.bytes(), json!({ "shape": [n, k], "tile": layout.tile(), "element": element }))
        }
        RhsLayout::Quantized(layout) => {
            let [k, n] = layout.size();
            let description = match layout.format() {
                WeightFormat::Grouped(format) => {
                    let offset = ["none", "zero_point", "minimum"][format.offset as usize];
                    json!({
                        "shape": [n, k], "tile": layout.tile(), "bits": format.bits as u8,
                        "group": format.group, "scale": format!("{:?}", format.scale), "offset": offset,
                    })
                }
                named => {
                    json!({ "shape": [n, k], "tile": layout.tile(), "format": named.to_string() })
                }
            };
            (layout.bytes(), description)
        }
        RhsLayout::Strided(_) => return None,
    };
    let len = (len < 1 << 16).then(|| Header::BYTES + len)?;
    let table = json!({
        "__metadata__": { "tilewright.version": "2", "tilewright.layout.w": layout.to_string() },
        "w": { "dtype": "U8", "shape": [len], "data_offsets": [0, len] },
    });
    Some(file(&table, &Vec::from_iter(tensor.iter().copied().cycle().take(len))))
}
