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
mod model;
mod packed;
mod safetensors;
mod shard;
mod tensor;

use std::collections::BTreeMap;
use std::io::{Error, ErrorKind, Result};
use std::path::{Path, PathBuf};
use std::{fmt, ops::Range};

use ::safetensors::Dtype;

use self::error::{about, unsupported};
pub use self::{gguf::Value, matrix::Weights, tensor::Tensor};
use self::{layout::Layout, shard::Shard};
use crate::WeightFormat;

/// The tensors of a model, by name.
pub struct WeightFile {
    shards: Vec<Shard>,
    entries: BTreeMap<String, Entry>,
    /// The shard of each key of GGUF's metadata, and where its value is there.
    keys: BTreeMap<String, (usize, usize)>,
    /// Every file that was read.
    paths: Vec<PathBuf>,
    /// What to say of a part of a split model that is not there.
    missing_part: Option<String>,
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
    Blocks(WeightFormat),
    Packed(Layout),
    /// Another matrix, with its rows as columns.
    Transposed(Box<Entry>),
    /// Bytes that we cannot read, and what they are, as in `GGUF type Q2_K`.
    Unsupported(String),
}

impl WeightFile {
    /// Maps a file and checks its header. No tensor is read until it is used.
    ///
    /// `path` may also be the `.json` index of a model's shards, or a folder that holds
    /// `model.safetensors` or `model.safetensors.index.json`. A part of a split GGUF model brings
    /// the other parts that lie beside it.
    ///
    /// While a file is open it may be replaced or removed, but nothing should write into it. Names,
    /// shapes and places are copied when they are checked, so a write changes only the numbers of
    /// the weights. If the file is cut short, reading a lost page ends the process with `SIGBUS`.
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
            Self::from_index(path)
        } else {
            Self::from_file(path)
        }
    }

    /// As [`open`](Self::open), for the contents of one file.
    ///
    /// # Errors
    ///
    /// As there.
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Self> {
        let mut model = Self::empty();
        model.add(Shard::Owned(bytes), |_| true)?;
        Ok(model)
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
        found.ok_or_else(|| {
            let hint =
                self.missing_part.as_ref().map_or(String::new(), |why| format!(", and {why}"));
            Error::new(ErrorKind::NotFound, format!("it has no tensor `{name}`{hint}"))
        })
    }

    /// The keys of a GGUF file's metadata, in order. Other files have none.
    pub fn metadata_keys(&self) -> impl ExactSizeIterator<Item = &str> {
        self.keys.keys().map(String::as_str)
    }

    /// The value of one of those.
    ///
    /// # Errors
    ///
    /// [`ErrorKind::NotFound`] if there is no such key.
    pub fn metadata(&self, key: &str) -> Result<Value> {
        let missing = || Error::new(ErrorKind::NotFound, format!("its metadata has no `{key}`"));
        let &(shard, position) = self.keys.get(key).ok_or_else(missing)?;
        gguf::value_at(self.shards[shard].bytes(), position)
    }

    /// Swaps the rows and columns of a matrix, for all that follows. Its file stays as it is.
    ///
    /// A layer's weights are taken to be N×K. This makes them so where a model stores them K×N, as
    /// GPT-2 does.
    ///
    /// # Errors
    ///
    /// Unless there is a matrix of this name, whose elements are whole bytes and not quantized.
    pub fn transpose(&mut self, name: &str) -> Result<()> {
        let tensor = self.tensor(name)?;
        let is_plain = tensor.weight_format().is_none() && tensor.dtype()?.bitsize() >= 8;
        let (&[rows, columns], true) = (tensor.shape(), is_plain) else {
            return Err(unsupported!(
                "`{name}` cannot be transposed: it is not a matrix, or it is quantized"
            ));
        };
        let transposed = match tensor.entry.clone() {
            Entry { encoding: Encoding::Transposed(original), .. } => *original,
            original => Entry {
                shape: vec![columns, rows],
                encoding: Encoding::Transposed(original.clone().into()),
                ..original
            },
        };
        self.entries.insert(name.to_owned(), transposed);
        Ok(())
    }

    /// The files that it was read from.
    #[doc(hidden)]
    pub fn paths(&self) -> &[PathBuf] {
        &self.paths
    }
}

impl fmt::Debug for WeightFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.tensors()).finish()
    }
}
