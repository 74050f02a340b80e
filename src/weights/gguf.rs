//! The table of tensors in a GGUF file, as ggml's `gguf.h` describes it.

use std::io::Result;

use safetensors::Dtype;

use super::error::{ensure, invalid, unsupported};
use super::{Encoding, Entry};
use crate::Quantization;

pub const MAGIC: &[u8] = b"GGUF";

/// The largest vocabularies take a fraction of this.
const MAX_HEADER: usize = 64 << 20;
const MAX_TENSORS: u64 = 1 << 18;
/// How deep arrays may lie in arrays.
const MAX_NESTING: u32 = 8;

/// The types of metadata that are not skipped by their size alone.
const U16: u32 = 2;
const U32: u32 = 4;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

/// ggml's names for its types, by number. `-` is one that it has withdrawn.
const TYPE_NAMES: &str = "F32 F16 Q4_0 Q4_1 - - Q5_0 Q5_1 Q8_0 Q8_1 Q2_K Q3_K Q4_K Q5_K Q6_K Q8_K \
    IQ2_XXS IQ2_XS IQ3_XXS IQ1_S IQ4_NL IQ3_S IQ2_S IQ4_XS I8 I16 I32 I64 F64 IQ1_M BF16 \
    Q4_0_4_4 Q4_0_4_8 Q4_0_8_8 TQ1_0 TQ2_0 - - - MXFP4 NVFP4 Q1_0 Q2_0 F8_E4M3";

/// Which of a model's files one is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
    pub index: u16,
    pub count: u16,
}

impl Part {
    pub const ONLY: Self = Self { index: 0, count: 1 };

    /// How the name of its file ends.
    pub fn suffix(self) -> String {
        format!("-{:05}-of-{:05}.gguf", u32::from(self.index) + 1, self.count)
    }
}

pub fn entries(file: &[u8]) -> Result<(Vec<(String, Entry)>, Part)> {
    let mut header = Header::new(file)?;
    let (tensors, pairs) = (header.u64()?, header.u64()?);
    ensure!(tensors <= MAX_TENSORS, "it claims {tensors} tensors, and the limit is {MAX_TENSORS}");
    let (alignment, part) = header.metadata(pairs)?;
    let mut entries = (0..tensors).map(|_| header.tensor()).collect::<Result<Vec<_>>>()?;

    entries.sort_by_key(|(_, entry)| (entry.bytes.start, entry.bytes.end));
    let (start, mut taken) = (header.position.next_multiple_of(alignment), 0);
    for (name, Entry { bytes, .. }) in &mut entries {
        ensure!(bytes.start.is_multiple_of(alignment), "`{name}` is not aligned to {alignment}");
        ensure!(bytes.start >= taken, "`{name}` overlaps another tensor");
        taken = bytes.end;
        *bytes = start.saturating_add(bytes.start)..start.saturating_add(bytes.end);
        ensure!(bytes.end <= file.len(), "it is truncated: it ends before the end of `{name}`");
    }

    // The size of what we cannot read is unknown, so it has all the bytes up to the next tensor.
    let mut next = file.len();
    for (_, Entry { bytes, encoding, .. }) in entries.iter_mut().rev() {
        if matches!(encoding, Encoding::Unsupported(_)) {
            bytes.end = next;
        }
        next = bytes.start;
    }
    Ok((entries, part))
}

/// A place in the header.
struct Header<'a> {
    file: &'a [u8],
    position: usize,
    big_endian: bool,
}

impl<'a> Header<'a> {
    fn new(file: &'a [u8]) -> Result<Self> {
        // Nothing states the byte order, but a version is a small number.
        let big_endian = file[MAGIC.len()..].starts_with(&[0, 0]);
        let mut header = Self { file, position: MAGIC.len(), big_endian };
        match header.u32()? {
            2 | 3 => Ok(header),
            other => Err(unsupported!("it is version {other} of GGUF, and 2 and 3 are supported")),
        }
    }

    fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let (start, end) = (self.position, self.position.saturating_add(len));
        ensure!(end <= self.file.len(), "it is truncated: it ends inside its header");
        ensure!(end <= MAX_HEADER, "its header is over the limit of {} MiB", MAX_HEADER >> 20);
        self.position = end;
        Ok(&self.file[start..end])
    }

    fn little_endian<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = self.take(N)?;
        Ok(std::array::from_fn(|i| bytes[if self.big_endian { N - 1 - i } else { i }]))
    }

    fn u16(&mut self) -> Result<u16> {
        self.little_endian().map(u16::from_le_bytes)
    }

    fn u32(&mut self) -> Result<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64> {
        self.little_endian().map(u64::from_le_bytes)
    }

    /// A length or an offset. One that is too large for this machine is too large for the file.
    fn size(&mut self) -> Result<usize> {
        Ok(self.u64()?.try_into().unwrap_or(usize::MAX))
    }

    fn string(&mut self) -> Result<&'a [u8]> {
        let len = self.size()?;
        self.take(len)
    }

    /// Passes over the metadata, and returns what says where tensors lie: their alignment, and which
    /// part this is.
    fn metadata(&mut self, pairs: u64) -> Result<(usize, Part)> {
        let (mut alignment, mut part) = (32, Part::ONLY);
        for _ in 0..pairs {
            match (self.string()?, self.u32()?) {
                (b"general.alignment", U32) => alignment = self.u32()?,
                (b"split.no", U16) => part.index = self.u16()?,
                (b"split.count", U16) => part.count = self.u16()?,
                (key @ (b"general.alignment" | b"split.no" | b"split.count"), _) => {
                    return Err(invalid!("its `{}` has the wrong type", key.escape_ascii()));
                }
                (_, ty) => self.skip(ty, 1, 0)?,
            }
        }
        ensure!(alignment.is_power_of_two(), "its alignment, {alignment}, is invalid");
        Ok((alignment as usize, part))
    }

    fn skip(&mut self, ty: u32, count: usize, nesting: u32) -> Result<()> {
        ensure!(nesting <= MAX_NESTING, "its arrays are nested more than {MAX_NESTING} deep");
        let size = match ty {
            0 | 1 | 7 => 1,
            2 | 3 => 2,
            4..=6 => 4,
            10..=12 => 8,
            STRING => return (0..count).try_for_each(|_| self.string().map(drop)),
            ARRAY => {
                return (0..count).try_for_each(|_| {
                    let (ty, count) = (self.u32()?, self.size()?);
                    self.skip(ty, count, nesting + 1)
                });
            }
            _ => return Err(invalid!("its metadata has a value of the unknown type {ty}")),
        };
        self.take(count.saturating_mul(size)).map(drop)
    }

    /// A tensor, whose bytes are counted from the start of the data.
    fn tensor(&mut self) -> Result<(String, Entry)> {
        let name = String::from_utf8_lossy(self.string()?).into_owned();
        let rank = self.u32()?;
        let mut shape = (0..rank).map(|_| self.size()).collect::<Result<Vec<_>>>()?;
        // GGUF lists the innermost dimension first.
        shape.reverse();
        let (encoding, [block_len, block_bytes]) = self.encoding(*shape.last().unwrap_or(&1))?;
        let start = self.size()?;
        let len = shape.iter().try_fold(1, |len, &size| usize::checked_mul(len, size));
        let end = len
            .and_then(|len| len.div_ceil(block_len).checked_mul(block_bytes)?.checked_add(start));
        let end = end.ok_or_else(|| invalid!("the size of `{name}` overflows"))?;
        Ok((name, Entry { encoding, shape, shard: 0, bytes: start..end }))
    }

    /// The type of a tensor with rows of `row` numbers. With it come the numbers in one of its
    /// blocks, and the bytes that they take.
    fn encoding(&mut self, row: usize) -> Result<(Encoding, [usize; 2])> {
        let (number, big_endian) = (self.u32()?, self.big_endian);
        let name = TYPE_NAMES.split(' ').nth(number as usize).filter(|&name| name != "-");
        let name = name.map_or_else(|| format!("number {number}"), str::to_owned);
        let plain =
            |dtype: Dtype| (Encoding::Plain { dtype, big_endian }, [1, dtype.bitsize() / 8]);
        // All that we know of its size is that it takes a byte, unless it is empty.
        let other = |what| (Encoding::Unsupported(format!("GGUF type {what}")), [usize::MAX, 1]);
        let blocks = |format: Quantization, bytes| match row % format.group {
            0 => (Encoding::Blocks(format), [format.group, bytes]),
            _ => other(format!("{name} with rows that end inside a block")),
        };
        Ok(match &name[..] {
            "F16" => plain(Dtype::F16),
            "F32" => plain(Dtype::F32),
            "F64" => plain(Dtype::F64),
            "I8" => plain(Dtype::I8),
            "I16" => plain(Dtype::I16),
            "I32" => plain(Dtype::I32),
            "I64" => plain(Dtype::I64),
            // Some writers swap the bytes of these numbers, or of a block's scale, and some do not.
            _ if big_endian => other(format!("big-endian {name}")),
            "BF16" => plain(Dtype::BF16),
            "Q4_0" => blocks(Quantization::Q4_0, 18),
            "Q4_1" => blocks(Quantization::Q4_1, 20),
            "Q8_0" => blocks(Quantization::Q8_0, 34),
            _ => other(name.clone()),
        })
    }
}
