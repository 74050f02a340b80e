//! The numbers and strings that a GGUF file's header is made of.

use std::io::Result;

use super::MAGIC;
use crate::weights::error::{ensure, unsupported};

/// The largest vocabularies take a fraction of this.
const MAX_HEADER: usize = 64 << 20;

/// A place in the header.
#[derive(Clone)]
pub struct Header<'a> {
    file: &'a [u8],
    pub position: usize,
    pub big_endian: bool,
}

impl<'a> Header<'a> {
    pub fn new(file: &'a [u8]) -> Result<Self> {
        // Nothing states the byte order, but a version is a small number.
        let big_endian = file[MAGIC.len()..].starts_with(&[0, 0]);
        let mut header = Self { file, position: MAGIC.len(), big_endian };
        match header.u32()? {
            2 | 3 => Ok(header),
            other => Err(unsupported!("it is version {other} of GGUF, and 2 and 3 are supported")),
        }
    }

    pub fn take(&mut self, len: usize) -> Result<&'a [u8]> {
        let (start, end) = (self.position, self.position.saturating_add(len));
        ensure!(end <= self.file.len(), "it is truncated: it ends inside its header");
        ensure!(end <= MAX_HEADER, "its header is over the limit of {} MiB", MAX_HEADER >> 20);
        self.position = end;
        Ok(&self.file[start..end])
    }

    pub fn little_endian<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = self.take(N)?;
        Ok(std::array::from_fn(|i| bytes[if self.big_endian { N - 1 - i } else { i }]))
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.little_endian().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.little_endian().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Result<u64> {
        self.little_endian().map(u64::from_le_bytes)
    }

    /// A length or an offset. One that is too large for this machine is too large for the file.
    pub fn size(&mut self) -> Result<usize> {
        Ok(self.u64()?.try_into().unwrap_or(usize::MAX))
    }

    pub fn string(&mut self) -> Result<&'a [u8]> {
        let len = self.size()?;
        self.take(len)
    }
}
