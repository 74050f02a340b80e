//! A model's weights, out of a safetensors file, a GGUF file or a packed file.
//!
//! ```no_run
//! use tilewright::{Mat, Matmul, weights::WeightFile};
//!
//! let file = WeightFile::open("packed.safetensors")?;
//! let weights = file.tensor("model.layers.0.mlp.up_proj.weight")?.weights()?;
//!
//! let [k, n] = weights.shape();
//! let (x, mut y) = (Mat::zeros(8, k)?, Mat::zeros(8, n)?);
//! Matmul::new(&x, &weights).relu().run(&mut y)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! An error's [kind](std::io::ErrorKind) is `InvalidData` for a file that is truncated, inconsistent
//! or past a limit, and `Unsupported` for a type or a version that is not read.

mod error;
mod gguf;
mod layout;
mod matrix;
mod packed;
mod safetensors;
mod shard;
mod tensor;

use std::collections::BTreeMap;
use std::io::{Error, ErrorKind, Result};
use std::{fmt, ops::Range, path::Path};

use ::safetensors::Dtype;

use self::error::{about, ensure, invalid};
use self::{layout::Layout, shard::Shard};
pub use self::{matrix::Weights, tensor::Tensor};
use crate::Quantization;

/// The tensors of a model, by name.
pub struct WeightFile {
    shards: Vec<Shard>,
    entries: BTreeMap<String, Entry>,
}

/// What a tensor is, and where.
#[derive(Clone, Debug)]
struct Entry {
    encoding: Encoding,
    /// Outermost first. Its product does not overflow.
    shape: Vec<usize>,
    shard: usize,
    /// Inside the shard, and as long as the encoding and the shape need.
    bytes: Range<usize>,
}

#[derive(Clone, Debug)]
enum Encoding {
    /// Row by row.
    Plain {
        dtype: Dtype,
        big_endian: bool,
    },
    /// GGUF's blocks, row by row.
    Blocks(Quantization),
    Packed(Layout),
    /// One of GGUF's other types, by name.
    Unsupported(String),
}

impl WeightFile {
    /// Maps a file and checks its header. No tensor is read until it is used.
    ///
    /// `path` may also be the `.json` index of a model's shards, or a folder that holds
    /// `model.safetensors` or `model.safetensors.index.json`.
    ///
    /// While a file is open it may be replaced or removed, but nothing must write into it: that
    /// changes the weights under their user, and cutting it short ends the process.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, or is truncated, inconsistent, past a limit or too new.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        if path.is_dir() {
            let names = ["model.safetensors", "model.safetensors.index.json"];
            let name = names.into_iter().find(|name| path.join(name).is_file());
            let missing = || format!("the folder holds neither {}", names.join(" nor "));
            let name = name.ok_or_else(|| Error::new(ErrorKind::NotFound, missing()))?;
            Self::open(path.join(name)).map_err(about(name))
        } else if path.extension().is_some_and(|extension| extension == "json") {
            Self::sharded(path)
        } else {
            Self::single(Shard::map(path)?)
        }
    }

    /// As [`open`](Self::open), for the contents of one file.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        Self::single(Shard::Owned(bytes))
    }

    /// Every tensor, in the order of their names.
    pub fn tensors(&self) -> impl ExactSizeIterator<Item = Tensor<'_>> {
        self.entries.iter().map(|found| Tensor::new(self, found))
    }

    /// The tensor of this name.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if there is none.
    pub fn tensor(&self, name: &str) -> Result<Tensor<'_>> {
        let found = self.entries.get_key_value(name).map(|found| Tensor::new(self, found));
        found.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("it has no tensor `{name}`")))
    }

    fn single(shard: Shard) -> Result<Self> {
        Ok(Self { entries: entries(shard.bytes())?, shards: vec![shard] })
    }

    fn sharded(index: &Path) -> Result<Self> {
        let mut model = Self { shards: Vec::new(), entries: BTreeMap::new() };
        for (file, names) in safetensors::index(Shard::map(index)?.bytes())? {
            let shard = Shard::map(&index.with_file_name(&file)).map_err(about(&file))?;
            let mut found = entries(shard.bytes()).map_err(about(&file))?;
            for name in names {
                let missing = || invalid!("{file} lacks `{name}`, which the index puts there");
                let entry =
                    Entry { shard: model.shards.len(), ..found.remove(&name).ok_or_else(missing)? };
                model.entries.insert(name, entry);
            }
            model.shards.push(shard);
        }
        Ok(model)
    }
}

/// The tensors of one file, whose contents say which kind it is.
fn entries(file: &[u8]) -> Result<BTreeMap<String, Entry>> {
    let read = if file.starts_with(gguf::MAGIC) { gguf::entries } else { safetensors::entries };
    let mut entries = BTreeMap::new();
    for (name, entry) in read(file)? {
        ensure!(!entries.contains_key(&name), "it has two tensors called `{name}`");
        entries.insert(name, entry);
    }
    Ok(entries)
}

impl fmt::Debug for WeightFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tensors()).finish()
    }
}
