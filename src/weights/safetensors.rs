//! The header of a safetensors file, and the index of a model that is in several.

use std::collections::BTreeMap;
use std::io::{Result, Write};
use std::path::Path;

use safetensors::tensor::{Metadata, TensorInfo};
use serde_json::{Map, Value, json};

use super::error::{ensure, invalid};
use super::{Encoding, Entry, packed};

/// For a header or an index. Parsing takes up to 40 times as much memory.
const MAX_JSON: usize = 16 << 20;
const MAX_RANK: usize = 16;
/// The header starts with its length.
const PREFIX: usize = size_of::<u64>();

pub fn entries(file: &[u8]) -> Result<Vec<(String, Entry)>> {
    let parts = file.split_first_chunk::<PREFIX>().filter(|(_, rest)| rest.starts_with(b"{"));
    let (len, rest) =
        parts.ok_or_else(|| invalid!("it is neither a safetensors nor a GGUF file"))?;
    let len = u64::from_le_bytes(*len).try_into().unwrap_or(usize::MAX);
    let parts = rest.split_at_checked(len);
    let (json, data) =
        parts.ok_or_else(|| invalid!("it is truncated: it ends inside its header"))?;
    check_size(json)?;
    let header: Metadata =
        serde_json::from_slice(json).map_err(|error| invalid!("its header is invalid: {error}"))?;
    let metadata = header.metadata().iter().flatten();
    let layouts = packed::layouts(metadata.map(|(key, value)| (&key[..], &value[..])).collect())?;

    let (found, needed) = (data.len(), header.data_len());
    ensure!(found >= needed, "it is truncated: it has {found} of its {needed} bytes of tensors");
    ensure!(found == needed, "it has {} bytes after its last tensor", found - needed);
    if let Some(name) = layouts.keys().find(|name| header.info(name).is_none()) {
        return Err(invalid!("it has a layout for `{name}`, but no such tensor"));
    }
    let entry = |(name, info): (String, &TensorInfo)| {
        let (rank, (start, end)) = (info.shape.len(), info.data_offsets);
        ensure!(rank <= MAX_RANK, "`{name}` has {rank} dimensions, and the limit is {MAX_RANK}");
        let plain = Entry {
            encoding: Encoding::Plain { dtype: info.dtype, big_endian: false },
            shape: info.shape.clone(),
            shard: 0,
            bytes: PREFIX + len + start..PREFIX + len + end,
        };
        let entry = match layouts.get(&name[..]) {
            Some(layout) => packed::entry(&name, layout, plain, file)?,
            None => plain,
        };
        Ok((name, entry))
    };
    header.tensors().into_iter().map(entry).collect()
}

/// Writes a header, after which the tensors start at a multiple of 64 bytes.
pub fn write_header(
    out: &mut impl Write,
    metadata: Map<String, Value>,
    tensors: Vec<(&str, TensorInfo)>,
) -> Result<()> {
    let mut header = Map::from_iter([("__metadata__".to_owned(), metadata.into())]);
    for (name, info) in tensors {
        let is_new = header.insert(name.to_owned(), json!(info)).is_none();
        ensure!(is_new, "safetensors reserves the name `{name}`");
    }
    let mut json = serde_json::to_vec(&header)?;
    json.resize((PREFIX + json.len()).next_multiple_of(64) - PREFIX, b' ');
    check_size(&json)?;
    out.write_all(&(json.len() as u64).to_le_bytes())?;
    out.write_all(&json)
}

/// The files that an index names, each with its tensors.
pub fn index(json: &[u8]) -> Result<BTreeMap<String, Vec<String>>> {
    check_size(json)?;
    let json = json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json);
    let index: Value =
        serde_json::from_slice(json).map_err(|error| invalid!("it is not valid JSON: {error}"))?;
    let map = index["weight_map"].as_object();
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (name, file) in map.ok_or_else(|| invalid!("it is not an index: it has no `weight_map`"))? {
        let beside =
            file.as_str().filter(|&file| Path::new(file).file_name() == Some(file.as_ref()));
        let file =
            beside.ok_or_else(|| invalid!("`{name}` is in {file}, not in a file beside it"))?;
        files.entry(file.to_owned()).or_default().push(name.clone());
    }
    Ok(files)
}

fn check_size(json: &[u8]) -> Result<()> {
    ensure!(
        json.len() <= MAX_JSON,
        "its list of tensors is over the limit of {} MiB",
        MAX_JSON >> 20
    );
    Ok(())
}
