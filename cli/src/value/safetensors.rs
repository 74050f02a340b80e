//! One tensor out of a safetensors file.

use anyhow::{Context, Result, bail};
use safetensors::{Dtype, SafeTensors};
use tilewright::compiler::{ElementType, Tensor};

/// Copies the tensor called `name` out of the file's bytes.
pub fn read(bytes: &[u8], name: Option<&str>) -> Result<Tensor> {
    let file = SafeTensors::deserialize(bytes).context("it is not a whole safetensors file")?;
    let Some(name) = name else {
        bail!("name a tensor, as in @FILE:TENSOR; {}", suggestions(&file, ""));
    };
    let Ok(view) = file.tensor(name) else {
        bail!("it has no tensor `{name}`; {}", suggestions(&file, name));
    };
    let element = match view.dtype() {
        Dtype::BOOL => ElementType::I1,
        Dtype::I8 => ElementType::I8,
        Dtype::I16 => ElementType::I16,
        Dtype::I32 => ElementType::I32,
        Dtype::I64 => ElementType::I64,
        Dtype::U8 => ElementType::U8,
        Dtype::U16 => ElementType::U16,
        Dtype::U32 => ElementType::U32,
        Dtype::U64 => ElementType::U64,
        Dtype::F16 => ElementType::F16,
        Dtype::BF16 => ElementType::BF16,
        Dtype::F32 => ElementType::F32,
        Dtype::F64 => ElementType::F64,
        other => bail!("`{name}` has the unsupported element type {other}"),
    };
    Ok(Tensor::from_bytes(element, view.shape(), view.data())?)
}

/// Lists the few names that are nearest to `wanted`.
fn suggestions(file: &SafeTensors, wanted: &str) -> String {
    const SHOWN: usize = 4;
    let mut names = file.names();
    names.sort_by_cached_key(|name| (strsim::levenshtein(wanted, name), *name));
    match names.len() {
        0 => "it is empty".to_owned(),
        1..=SHOWN => format!("it has `{}`", names.join("`, `")),
        count => format!("it has `{}` and {} more", names[..SHOWN].join("`, `"), count - SHOWN),
    }
}
