//! The table of tensors in a GGUF file, as ggml's `gguf.h` describes it.

mod header;
mod metadata;

use std::io::Result;

use safetensors::Dtype;
use tilewright_spec::quantization::{GgufType, Scheme};

use self::header::Header;
pub use self::metadata::{Keys, Value, value_at};
use super::error::{ensure, invalid};
use super::{Encoding, Entry};

type Entries = Vec<(String, Entry)>;

pub const MAGIC: &[u8] = b"GGUF";

const MAX_TENSORS: u64 = 1 << 18;

/// The types that are neither plain numbers nor a [`GgufType`]. Each has its number, its name, the
/// numbers in one of its blocks, and the bytes of those.
#[rustfmt::skip]
const OTHER_TYPES: [(u32, &str, [usize; 2]); 20] = [
    (9, "Q8_1", [32, 36]),      (10, "Q2_K", [256, 84]),    (11, "Q3_K", [256, 110]),   (15, "Q8_K", [256, 292]),
    (16, "IQ2_XXS", [256, 66]), (17, "IQ2_XS", [256, 74]),  (18, "IQ3_XXS", [256, 98]), (19, "IQ1_S", [256, 50]),
    (21, "IQ3_S", [256, 110]),  (22, "IQ2_S", [256, 82]),   (29, "IQ1_M", [256, 56]),   (31, "Q4_0_4_4", [32, 18]),
    (32, "Q4_0_4_8", [32, 18]), (33, "Q4_0_8_8", [32, 18]), (34, "TQ1_0", [256, 54]),   (35, "TQ2_0", [256, 66]),
    (40, "NVFP4", [64, 36]),    (41, "Q1_0", [128, 18]),    (42, "Q2_0", [64, 18]),     (43, "F8_E4M3", [1, 1]),
];

#[rustfmt::skip]
const PLAIN_TYPES: [(u32, Dtype); 8] = [
    (0, Dtype::F32),  (1, Dtype::F16),  (24, Dtype::I8),  (25, Dtype::I16),
    (26, Dtype::I32), (27, Dtype::I64), (28, Dtype::F64), (30, Dtype::BF16),
];

/// The block of a tensor whose size is unknown. All that we know is that it takes a byte, unless it is empty.
const UNKNOWN: [usize; 2] = [usize::MAX, 1];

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

pub fn entries(file: &[u8]) -> Result<(Entries, Keys, Part)> {
    let mut header = Header::new(file)?;
    let (tensors, pairs) = (header.u64()?, header.u64()?);
    ensure!(tensors <= MAX_TENSORS, "it claims {tensors} tensors, and the limit is {MAX_TENSORS}");
    let (keys, alignment, part) = metadata::scan(&mut header, pairs)?;
    let mut entries = (0..tensors).map(|_| tensor(&mut header)).collect::<Result<Vec<_>>>()?;

    entries.sort_by_key(|((_, entry), _)| (entry.bytes.start, entry.bytes.end));
    let (start, mut taken) = (header.position.next_multiple_of(alignment), 0);
    for ((name, Entry { bytes, .. }), _) in &mut entries {
        ensure!(bytes.start.is_multiple_of(alignment), "`{name}` is not aligned to {alignment}");
        ensure!(bytes.start >= taken, "`{name}` overlaps another tensor");
        taken = bytes.end;
        *bytes = start.saturating_add(bytes.start)..start.saturating_add(bytes.end);
        ensure!(bytes.end <= file.len(), "it is truncated: it ends before the end of `{name}`");
    }

    // A tensor of an unknown size has all the bytes up to the next tensor.
    let mut next = file.len();
    for ((_, Entry { bytes, .. }), block) in entries.iter_mut().rev() {
        if *block == UNKNOWN {
            bytes.end = next;
        }
        next = bytes.start;
    }
    Ok((entries.into_iter().map(|(entry, _)| entry).collect(), keys, part))
}

/// A tensor, whose bytes are counted from the start of the data, and its block.
fn tensor(header: &mut Header<'_>) -> Result<((String, Entry), [usize; 2])> {
    let name = String::from_utf8_lossy(header.string()?).into_owned();
    let rank = header.u32()?;
    let mut shape = (0..rank).map(|_| header.size()).collect::<Result<Vec<_>>>()?;
    // GGUF lists the innermost dimension first.
    shape.reverse();
    let (encoding, block @ [block_len, block_bytes]) =
        encoding(header.u32()?, header.big_endian, *shape.last().unwrap_or(&1));
    let start = header.size()?;
    let len = shape.iter().try_fold(1, |len, &size| usize::checked_mul(len, size));
    let end =
        len.and_then(|len| len.div_ceil(block_len).checked_mul(block_bytes)?.checked_add(start));
    let end = end.ok_or_else(|| invalid!("the size of `{name}` overflows"))?;
    Ok(((name, Entry { encoding, shape, shard: 0, bytes: start..end }), block))
}

/// The type of a tensor with rows of `row` numbers. With it come the numbers in one of its blocks, and the
/// bytes that they take.
fn encoding(number: u32, big_endian: bool, row: usize) -> (Encoding, [usize; 2]) {
    let other = |what| Encoding::Unsupported(format!("GGUF type {what}"));
    let (encoding, name, block) = if let Some(&(_, dtype)) =
        PLAIN_TYPES.iter().find(|it| it.0 == number)
    {
        (Encoding::Plain { dtype, big_endian }, dtype.to_string(), [1, dtype.bitsize() / 8])
    } else if let Some(&GgufType { name, block_bytes, format, .. }) = GgufType::numbered(number) {
        (Encoding::Blocks(format), name.into(), [Scheme::of(format).group, block_bytes])
    } else if let Some(&(_, name, block)) = OTHER_TYPES.iter().find(|it| it.0 == number) {
        (other(name.to_owned()), name.into(), block)
    } else {
        return (other(format!("number {number}")), UNKNOWN);
    };
    match block[0] {
        len if !row.is_multiple_of(len) => {
            (other(format!("{name} with rows that end inside a block")), UNKNOWN)
        }
        // Some writers swap the bytes of these numbers, or of a block's scale, and some do not.
        len if big_endian && (len > 1 || name == "BF16") => {
            (other(format!("big-endian {name}")), block)
        }
        _ => (encoding, block),
    }
}
