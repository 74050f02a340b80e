//! The bytes of one file.

use std::{fs::File, io::Result, ops::Range, path::Path};

use memmap2::Mmap;

use super::error::unsupported;

pub enum Shard {
    Mapped(Mmap),
    Owned(Vec<u8>),
}

#[expect(unsafe_code)]
impl Shard {
    pub fn map(path: &Path) -> Result<Self> {
        if !path.metadata()?.is_file() {
            return Err(unsupported!("it is not a regular file, so it cannot be mapped"));
        }
        // SAFETY: the mapping is read-only, and no index into it comes from anything but the header,
        // which is copied as it is checked. No check can stop another process from writing to the
        // file; `WeightFile::open` tells the user.
        unsafe { Mmap::map(&File::open(path)?) }.map(Self::Mapped)
    }

    pub fn bytes(&self) -> &[u8] {
        match self {
            Self::Mapped(map) => map,
            Self::Owned(bytes) => bytes,
        }
    }

    /// Takes some bytes out of this process's resident memory, where the system can.
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn release(&self, bytes: Range<usize>) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            let advice = memmap2::UncheckedAdvice::DontNeed;
            // SAFETY: the mapping is a shared one of a file, so the same bytes come back on a read.
            _ = unsafe { map.unchecked_advise_range(advice, bytes.start, bytes.len()) };
        }
    }
}
