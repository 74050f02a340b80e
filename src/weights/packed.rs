//! The packed file: a safetensors file whose matrices are in the order that the kernels read.
//! `docs/weights.md` defines the format.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Result, Write};

use safetensors::{Dtype, tensor::TensorInfo};
use serde_json::{Map, Value};
use tilewright_matmul::Header;

use super::error::{ensure, invalid, unsupported};
use super::tensor::matrix_size;
use super::{Encoding, Entry, Layout, Tensor, WeightFile, safetensors::write_header};
use crate::{Cpu, Quantization};

const VERSION: u64 = 1;
const VERSION_KEY: &str = "tilewright.version";
/// A tensor's name follows this.
const LAYOUT_KEY: &str = "tilewright.layout.";

/// The layout that a safetensors file's metadata gives each packed tensor, if there are any.
pub fn layouts<'a>(metadata: BTreeMap<&'a str, &'a str>) -> Result<BTreeMap<&'a str, &'a str>> {
    let layout = |(&key, &value): (&&'a str, _)| Some((key.strip_prefix(LAYOUT_KEY)?, value));
    let layouts = BTreeMap::from_iter(metadata.iter().filter_map(layout));
    match metadata.get(VERSION_KEY).map(|text| text.parse()) {
        Some(Ok(VERSION)) => Ok(layouts),
        None if layouts.is_empty() => Ok(layouts),
        Some(Ok(newer)) if newer > VERSION => Err(unsupported!(
            "it is in version {newer} of the packed format, which is newer than version {VERSION}: \
             update tilewright, or pack the model again"
        )),
        _ => Err(invalid!("its `{VERSION_KEY}` is missing or invalid")),
    }
}

/// The packed tensor that `stored` holds, if its header, its length and the metadata all agree.
pub fn entry(name: &str, metadata: &str, stored: Entry, file: &[u8]) -> Result<Entry> {
    let is_bytes = matches!(stored.encoding, Encoding::Plain { dtype: Dtype::U8, .. });
    let header = file[stored.bytes.clone()].first_chunk().filter(|_| is_bytes);
    let layout = header.and_then(|&bytes| Layout::of(Header(bytes)));
    let layout = layout.ok_or_else(|| invalid!("`{name}` does not start with a valid header"))?;

    let metadata: Value = serde_json::from_str(metadata)
        .map_err(|error| invalid!("the layout of `{name}` is not valid JSON: {error}"))?;
    let shape = serde_json::from_value::<Vec<usize>>(metadata["shape"].clone()).ok();
    let [k, n] = layout.size();
    // Quantized weights may have had any rank, and that is all that the header does not say.
    let is_quantized = matches!(layout, Layout::Quantized(_));
    let shape = shape.filter(|shape| is_quantized && matrix_size(shape) == Some([k, n]));
    let shape = shape.unwrap_or(vec![n, k]);
    let header = layout.describe(&shape);
    ensure!(
        header == metadata,
        "the metadata of `{name}` contradicts its header, which says {header}"
    );
    ensure!(k > 0 && n > 0, "`{name}` is packed, but empty");

    let bytes = stored.bytes.start + Header::BYTES..stored.bytes.end;
    let (found, needed) = (bytes.len(), layout.bytes());
    ensure!(found == needed, "`{name}` has {found} bytes of tiles, but its layout needs {needed}");
    Ok(Entry { encoding: Encoding::Packed(layout), shape, bytes, ..stored })
}

impl WeightFile {
    /// Writes a packed file, which has these tensors with the matrices in the tiles that `cpu` reads.
    /// It holds one tensor in memory at a time, and calls `progress` as it starts on each.
    ///
    /// A matrix of floats takes the format that `quantization` gives it, if any. One that is already
    /// quantized keeps its own. Tensors of other shapes and types are copied.
    ///
    /// # Errors
    ///
    /// Those of `out`, and of [`Tensor::weights_for`]. A type that is not supported is refused before
    /// anything is written.
    pub fn pack(
        &self,
        mut out: impl Write,
        cpu: Cpu,
        quantization: impl Fn(Tensor<'_>) -> Option<Quantization>,
        mut progress: impl FnMut(Tensor<'_>),
    ) -> Result<()> {
        let parts = self.tensors().map(|tensor| Part::new(tensor, cpu, quantization(tensor)));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        // safetensors allows no gaps. In this order each tensor is as well aligned as its length is.
        parts.sort_by_key(|part| Reverse((part.len | 64).trailing_zeros()));

        let mut metadata = Map::from_iter([(VERSION_KEY.to_owned(), VERSION.to_string().into())]);
        let (mut table, mut end) = (Vec::new(), 0);
        for &Part { tensor, layout, len } in &parts {
            let (dtype, shape) = if let Some(layout) = layout {
                let description = layout.describe(tensor.shape()).to_string();
                metadata.insert(format!("{LAYOUT_KEY}{}", tensor.name()), description.into());
                (Dtype::U8, vec![len])
            } else {
                (tensor.dtype()?, tensor.shape().to_vec())
            };
            table
                .push((tensor.name(), TensorInfo { dtype, shape, data_offsets: (end, end + len) }));
            end += len;
        }
        write_header(&mut out, metadata, table)?;

        for Part { tensor, layout, .. } in parts {
            progress(tensor);
            if let Some(layout) = layout {
                out.write_all(&layout.header().0)?;
                out.write_all(tensor.in_layout(cpu, layout)?.bytes())?;
            } else {
                out.write_all(&tensor.to_bytes()?)?;
            }
            tensor.release();
        }
        out.flush()
    }
}

/// A tensor, and what it is to be written as.
struct Part<'a> {
    tensor: Tensor<'a>,
    /// None if it is copied.
    layout: Option<Layout>,
    len: usize,
}

impl<'a> Part<'a> {
    fn new(tensor: Tensor<'a>, cpu: Cpu, quantization: Option<Quantization>) -> Result<Self> {
        let layout = tensor.layout_for(cpu, quantization)?;
        let len = layout.map_or(tensor.stored().len(), |layout| Header::BYTES + layout.bytes());
        Ok(Self { tensor, layout, len })
    }
}
