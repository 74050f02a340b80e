//! The header of a safetensors file, and the index of a model that is in several.

use std::collections::BTreeMap;
use std::io::{Result, Write};
use std::path::Path;

use safetensors::Dtype;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::error::{ensure, invalid};
use super::{Encoding, Entry, packed};

/// For a header or an index, as in the safetensors library.
const MAX_JSON: usize = 100_000_000;
/// The header starts with its length.
const PREFIX: usize = size_of::<u64>();
const METADATA_KEY: &str = "__metadata__";

pub type Metadata = BTreeMap<String, String>;

/// What the header says of a tensor. The library's own type would refuse a whole file for one new
/// `dtype`.
#[derive(Deserialize, Serialize)]
pub struct Info {
    pub data_offsets: [usize; 2],
    pub dtype: String,
    pub shape: Vec<usize>,
}

pub fn entries(file: &[u8]) -> Result<Vec<(String, Entry)>> {
    let parts = file.split_first_chunk::<PREFIX>();
    let parts = parts.filter(|(_, rest)| rest.trim_ascii_start().starts_with(b"{"));
    let (len, rest) =
        parts.ok_or_else(|| invalid!("it is neither a safetensors nor a GGUF file"))?;
    let len = u64::from_le_bytes(*len).try_into().unwrap_or(usize::MAX);
    let parts = rest.split_at_checked(len);
    let (json, data) =
        parts.ok_or_else(|| invalid!("it is truncated: it ends inside its header"))?;
    check_size(json)?;
    let (metadata, mut infos) =
        parse(json).map_err(|error| invalid!("its header is invalid: {error}"))?;
    packed::check_version(&metadata)?;

    infos.sort_by_key(|(_, info)| info.data_offsets);
    let mut needed = 0;
    for (name, Info { data_offsets: [start, end], .. }) in &infos {
        ensure!(*start == needed && start <= end, "`{name}` overlaps a tensor or follows a gap");
        needed = *end;
    }
    let found = data.len();
    ensure!(found >= needed, "it is truncated: it has {found} of its {needed} bytes of tensors");
    ensure!(found == needed, "it has {} bytes after its last tensor", found - needed);

    let entry =
        |(name, info): (String, Info)| Ok((name.clone(), entry(&name, info, PREFIX + len)?));
    packed::resolve(infos.into_iter().map(entry).collect::<Result<_>>()?, &metadata, file)
}

fn parse(json: &[u8]) -> serde_json::Result<(Metadata, Vec<(String, Info)>)> {
    let mut header: BTreeMap<String, &RawValue> = serde_json::from_slice(json)?;
    let metadata = header.remove(METADATA_KEY).map_or("null", RawValue::get);
    let metadata = serde_json::from_str::<Option<_>>(metadata)?.unwrap_or_default();
    let info = |(name, info): (_, &RawValue)| Ok((name, serde_json::from_str(info.get())?));
    Ok((metadata, header.into_iter().map(info).collect::<serde_json::Result<_>>()?))
}

/// A tensor of a file whose data starts at `data`.
fn entry(name: &str, Info { data_offsets, dtype, shape }: Info, data: usize) -> Result<Entry> {
    let bytes = data + data_offsets[0]..data + data_offsets[1];
    let len = shape.iter().try_fold(1, |len, &size| usize::checked_mul(len, size));
    let len = len.ok_or_else(|| invalid!("the size of `{name}` overflows"))?;
    let encoding = match serde_json::from_value::<Dtype>(dtype.clone().into()) {
        Ok(dtype) => {
            let fits = len as u128 * dtype.bitsize() as u128 == 8 * bytes.len() as u128;
            ensure!(fits, "`{name}` has {} bytes for {len} numbers of {dtype}", bytes.len());
            Encoding::Plain { dtype, big_endian: false }
        }
        Err(_) => Encoding::Unsupported(format!("safetensors type {dtype}")),
    };
    Ok(Entry { encoding, shape, shard: 0, bytes })
}

/// Writes a header, after which the tensors start at a multiple of 64 bytes.
pub fn write_header(
    out: &mut impl Write,
    metadata: Metadata,
    tensors: Vec<(&str, Info)>,
) -> Result<()> {
    let mut header = BTreeMap::from([(METADATA_KEY, to_raw_value(&metadata)?)]);
    for (name, info) in tensors {
        let is_new = header.insert(name, to_raw_value(&info)?).is_none();
        ensure!(is_new, "safetensors reserves the name `{name}`");
    }
    let mut json = serde_json::to_vec(&header)?;
    json.resize((PREFIX + json.len()).next_multiple_of(64) - PREFIX, b' ');
    check_size(&json).map_err(super::about("once it is packed"))?;
    out.write_all(&(json.len() as u64).to_le_bytes())?;
    out.write_all(&json)
}

/// The files that an index names, each with its tensors.
pub fn index(json: &[u8]) -> Result<BTreeMap<String, Vec<String>>> {
    #[derive(Deserialize)]
    struct Index {
        weight_map: BTreeMap<String, String>,
    }
    check_size(json)?;
    let json = json.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(json);
    let index: Index = serde_json::from_slice(json)
        .map_err(|error| invalid!("it is not an index, or has no `weight_map`: {error}"))?;
    let mut files = BTreeMap::<_, Vec<_>>::new();
    for (name, file) in index.weight_map {
        let is_beside = Path::new(&file).file_name() == Some(file.as_ref());
        ensure!(is_beside, "`{name}` is in {file:?}, not in a file beside it");
        files.entry(file).or_default().push(name);
    }
    Ok(files)
}

fn check_size(json: &[u8]) -> Result<()> {
    let limit = MAX_JSON / 1_000_000;
    ensure!(json.len() <= MAX_JSON, "its list of tensors is over the limit of {limit} MB");
    Ok(())
}
