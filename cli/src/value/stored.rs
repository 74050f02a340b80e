//! `@FILE:TENSOR`: one tensor of a model.

use std::{fs, path::Path};

use anyhow::{Context, Result, bail};
use tilewright::{
    compiler::{ElementType, Tensor},
    weights::{self, WeightFile},
};

use crate::files;

/// An open file that has the tensor.
pub struct Stored {
    file: WeightFile,
    name: String,
}

impl Stored {
    /// Opens what a VALUE names, if that is a model's file.
    pub fn open(value: &str) -> Result<Option<Self>> {
        let Some((path, name)) = value.strip_prefix('@').map(split) else { return Ok(None) };
        let has_model = [".safetensors", ".gguf", ".json"].iter().any(|end| value.ends_with(end));
        if name.is_none() && !has_model && !path.is_dir() {
            return Ok(None);
        }
        Self::find(path, name).map(Some).with_context(|| format!("cannot read {}", path.display()))
    }

    fn find(path: &Path, name: Option<&str>) -> Result<Self> {
        let file = WeightFile::open(path)?;
        file.paths().iter().for_each(|path| _ = files::input(path));
        let Some(name) = name else {
            bail!("name a tensor, as in @FILE:TENSOR; {}", suggestions(&file, ""));
        };
        if let Err(missing) = file.tensor(name) {
            bail!("{missing}; {}", suggestions(&file, name));
        }
        Ok(Self { file, name: name.to_owned() })
    }

    pub fn tensor(&self) -> weights::Tensor<'_> {
        self.file.tensor(&self.name).expect("it was found")
    }

    /// Copies its numbers out.
    pub fn read(&self) -> Result<Tensor> {
        let tensor = self.tensor();
        let element = match &tensor.element()?[..] {
            "BOOL" => ElementType::I1,
            "I8" => ElementType::I8,
            "I16" => ElementType::I16,
            "I32" => ElementType::I32,
            "I64" => ElementType::I64,
            "U8" => ElementType::U8,
            "U16" => ElementType::U16,
            "U32" => ElementType::U32,
            "U64" => ElementType::U64,
            "F16" => ElementType::F16,
            "BF16" => ElementType::BF16,
            "F32" => ElementType::F32,
            "F64" => ElementType::F64,
            other => bail!("`{}` has the unsupported element type {other}", self.name),
        };
        Ok(Tensor::from_bytes(element, tensor.shape(), &tensor.to_bytes()?)?)
    }
}

/// Splits `FILE:TENSOR`. Both may hold colons, so the file is the longest prefix that exists.
fn split(text: &str) -> (&Path, Option<&str>) {
    let splits = text.rmatch_indices(':').map(|(at, _)| (&text[..at], Some(&text[at + 1..])));
    let mut candidates = [(text, None)].into_iter().chain(splits);
    let (path, name) =
        candidates.find(|(path, _)| fs::metadata(path).is_ok()).unwrap_or((text, None));
    (Path::new(path), name)
}

/// Lists the few names that are nearest to `wanted`.
fn suggestions(file: &WeightFile, wanted: &str) -> String {
    const SHOWN: usize = 4;
    let mut names = Vec::from_iter(file.tensors().map(|tensor| tensor.name()));
    names.sort_by_cached_key(|name| strsim::levenshtein(wanted, name));
    match names.len() {
        0 => "it is empty".to_owned(),
        1..=SHOWN => format!("it has `{}`", names.join("`, `")),
        count => format!("it has `{}` and {} more", names[..SHOWN].join("`, `"), count - SHOWN),
    }
}
