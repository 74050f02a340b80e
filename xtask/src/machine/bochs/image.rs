//! Lays out a program in memory as Linux's `execve` would, for Bochs to load as one file.
//!
//! The image starts with the entry point and a word of padding. The initial stack follows, which
//! grows down and out of the image; then the arguments' text; then the program's segments.

use anyhow::{Result, ensure};
use object::LittleEndian as LE;
use object::elf::{EM_X86_64, ET_DYN, FileHeader64, PT_INTERP, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};

/// The addresses that the image may take.
pub(super) const START: u64 = 16 << 20;
pub(super) const END: u64 = 64 << 20;

const TEXT: u64 = START + (256 << 10);
const PROGRAM: u64 = START + (1 << 20);

/// The keys of the auxiliary vector that the C library's start-up needs.
const AT_NULL: u64 = 0;
const AT_PHDR: u64 = 3;
const AT_PHNUM: u64 = 5;
const AT_PAGESZ: u64 = 6;
const AT_RANDOM: u64 = 25;

struct Image(Vec<u8>);

impl Image {
    fn put(&mut self, address: u64, bytes: &[u8]) {
        let offset = (address - START) as usize;
        self.0.resize(self.0.len().max(offset + bytes.len()), 0);
        self.0[offset..][..bytes.len()].copy_from_slice(bytes);
    }
}

pub(super) fn build(elf: &[u8], arguments: &[&str]) -> Result<Vec<u8>> {
    let header = FileHeader64::<LE>::parse(elf)?;
    let segments = header.program_headers(LE, elf)?;
    ensure!(
        (header.e_machine(LE), header.e_type(LE)) == (EM_X86_64, ET_DYN)
            && segments.iter().all(|segment| segment.p_type(LE) != PT_INTERP),
        "it is not a static, position-independent x86-64 program"
    );

    let mut image = Image(Vec::new());
    for segment in segments.iter().filter(|segment| segment.p_type(LE) == PT_LOAD) {
        let address = PROGRAM + segment.p_vaddr(LE);
        ensure!(address + segment.p_memsz(LE) <= END, "it is over {} MiB", (END - PROGRAM) >> 20);
        let Ok(bytes) = segment.data(LE, elf) else { anyhow::bail!("it is cut short") };
        image.put(address, bytes);
    }

    let mut words = vec![PROGRAM + header.e_entry(LE), 0, 1 + arguments.len() as u64];
    let mut text = String::new();
    for argument in ["program"].iter().chain(arguments) {
        words.push(TEXT + text.len() as u64);
        text.extend([argument, "\0"]);
    }
    // One zero ends the arguments, and one the environment, which is empty.
    words.extend([0, 0]);
    words.extend([AT_PHDR, PROGRAM + header.e_phoff(LE), AT_PHNUM, segments.len() as u64]);
    words.extend([AT_PAGESZ, 4096, AT_RANDOM, TEXT, AT_NULL, 0]);
    let stack = Vec::from_iter(words.into_iter().flat_map(u64::to_le_bytes));
    ensure!(
        START + stack.len() as u64 <= TEXT && TEXT + text.len() as u64 <= PROGRAM,
        "its arguments are too long"
    );
    image.put(START, &stack);
    image.put(TEXT, text.as_bytes());
    Ok(image.0)
}
