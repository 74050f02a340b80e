//! The packed file: a safetensors file whose matrices are in the order that the kernels read.
//! `docs/weights.md` defines the format.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{Result, Write};

use safetensors::Dtype;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tilewright_matmul::Header;

use super::error::{ensure, invalid, unsupported};
use super::safetensors::{Info, Metadata, write_header};
use super::tensor::matrix_size;
use super::{Encoding, Entry, Layout, Tensor, WeightFile};
use crate::{Cpu, Quantization, Target};

/// The newest. A file has the oldest that describes it.
const VERSION: u64 = 2;
const VERSION_KEY: &str = "tilewright.version";
/// A tensor's name follows each of these.
const LAYOUT_KEY: &str = "tilewright.layout.";
const UNREAD_KEY: &str = "tilewright.unread.";

/// What a tensor was, whose bytes were copied because its type is not supported.
#[derive(Deserialize, Serialize)]
struct Unread {
    shape: Vec<usize>,
    r#type: String,
}

/// Refuses the metadata of a packed file that we cannot read. That of any other file passes.
pub fn check_version(metadata: &Metadata) -> Result<()> {
    match metadata.get(VERSION_KEY).map(|text| text.parse()) {
        Some(Ok(1..=VERSION)) => Ok(()),
        None if !metadata.keys().any(|key| key.starts_with(LAYOUT_KEY)) => Ok(()),
        Some(Ok(newer)) if newer > VERSION => Err(unsupported!(
            "it is in version {newer} of the packed format, which is newer than version {VERSION}: \
             update tilewright, or pack the model again"
        )),
        _ => Err(invalid!("its `{VERSION_KEY}` is missing or invalid")),
    }
}

/// The tensors of a safetensors file, as its metadata says to take them.
pub fn resolve(
    mut entries: BTreeMap<String, Entry>,
    metadata: &Metadata,
    file: &[u8],
) -> Result<Vec<(String, Entry)>> {
    for (key, value) in metadata {
        if let Some(name) = key.strip_prefix(LAYOUT_KEY) {
            let missing = || invalid!("it has a layout for `{name}`, but no such tensor");
            let stored = entries.get_mut(name).ok_or_else(missing)?;
            *stored = entry(name, value, stored.clone(), file)?;
        } else if let Some(stored) = key.strip_prefix(UNREAD_KEY).and_then(|it| entries.get_mut(it))
        {
            let Unread { shape, r#type } = serde_json::from_str(value)
                .map_err(|error| invalid!("its `{key}` is invalid: {error}"))?;
            (stored.shape, stored.encoding) = (shape, Encoding::Unsupported(r#type));
        }
    }
    Ok(Vec::from_iter(entries))
}

/// The packed tensor that `stored` holds, if its header, its length and the metadata all agree.
fn entry(name: &str, metadata: &str, stored: Entry, file: &[u8]) -> Result<Entry> {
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
    /// quantized keeps its own. Tensors of other shapes and types are copied, even those whose
    /// type is not supported.
    ///
    /// # Errors
    ///
    /// Those of `out` and of [`Tensor::weights_for`], and if a part of a split model is missing.
    pub fn pack(
        &self,
        out: impl Write,
        cpu: Cpu,
        quantization: impl Fn(Tensor<'_>) -> Option<Quantization>,
        progress: impl FnMut(Tensor<'_>),
    ) -> Result<()> {
        self.pack_for(out, cpu.target(), quantization, progress)
    }

    /// The same for any CPU, even one of another architecture.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn pack_for(
        &self,
        mut out: impl Write,
        target: Target,
        quantization: impl Fn(Tensor<'_>) -> Option<Quantization>,
        mut progress: impl FnMut(Tensor<'_>),
    ) -> Result<()> {
        if let Some(why) = &self.missing_part {
            return Err(invalid!("{why}"));
        }
        let parts = self.tensors().map(|tensor| Part::new(tensor, target, quantization(tensor)));
        let mut parts = parts.collect::<Result<Vec<_>>>()?;
        // safetensors allows no gaps. In this order each tensor is as well aligned as its length is.
        parts.sort_by_key(|part| Reverse((part.len | 64).trailing_zeros()));

        let version = parts.iter().filter_map(|part| Some(part.layout?.parts().1.version())).max();
        let mut metadata =
            Metadata::from([(VERSION_KEY.to_owned(), version.unwrap_or(1).to_string())]);
        let (mut table, mut end) = (Vec::new(), 0);
        for &Part { tensor, layout, len } in &parts {
            let (name, shape) = (tensor.name(), tensor.shape().to_vec());
            let (dtype, shape) = if let Some(layout) = layout {
                metadata.insert(format!("{LAYOUT_KEY}{name}"), layout.describe(&shape).to_string());
                (Dtype::U8, vec![len])
            } else if let Encoding::Unsupported(ty) = &tensor.entry.encoding {
                let unread = serde_json::to_string(&Unread { shape, r#type: ty.clone() })?;
                metadata.insert(format!("{UNREAD_KEY}{name}"), unread);
                (Dtype::U8, vec![len])
            } else {
                (tensor.dtype()?, shape)
            };
            table.push((
                name,
                Info { data_offsets: [end, end + len], dtype: dtype.to_string(), shape },
            ));
            end += len;
        }
        write_header(&mut out, metadata, table)?;

        for Part { tensor, layout, .. } in parts {
            progress(tensor);
            if let Some(layout) = layout {
                out.write_all(&layout.header().0)?;
                out.write_all(tensor.in_layout(Cpu::detect(), layout)?.bytes())?;
            } else if let Encoding::Unsupported(_) = tensor.entry.encoding {
                out.write_all(tensor.raw_bytes())?;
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
    fn new(tensor: Tensor<'a>, target: Target, quantization: Option<Quantization>) -> Result<Self> {
        let layout = tensor.check_weights().ok().map(|()| tensor.layout_for(target, quantization));
        let layout = layout.transpose()?;
        let len = layout.map_or(tensor.raw_bytes().len(), |layout| Header::BYTES + layout.bytes());
        Ok(Self { tensor, layout, len })
    }
}
