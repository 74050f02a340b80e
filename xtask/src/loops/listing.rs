//! The functions of an archive, as llvm-objdump disassembles them.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::Result;
use tilewright_spec::Arch;
use xshell::{Shell, cmd};

use super::OBJDUMP;

/// One instruction, in text that an assembler reads back.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub address: u64,
    /// With any prefix, such as `{vex}`.
    pub mnemonic: String,
    pub operands: String,
    /// Where it goes, if it is a direct branch. `operands` then ends in [`Self::LABEL`].
    pub target: Option<u64>,
}

impl Instruction {
    /// Stands for the target of every branch.
    pub const LABEL: &str = "top";

    fn parse(line: &str) -> Option<Self> {
        let (address, text) = line.trim().split_once(':')?;
        let address = u64::from_str_radix(address, 16).ok()?;
        let text = ["# ", "//"].iter().fold(text, |text, comment| before(text, comment)).trim();
        let (mnemonic, operands) = text.rsplit_once('\t').unwrap_or((text, ""));
        let branch = operands.split_once(" <").and_then(|(operands, _)| operands.rsplit_once("0x"));
        Some(Self {
            address,
            mnemonic: mnemonic.replace('\t', " "),
            operands: branch.map_or(operands.into(), |(rest, _)| [rest, Self::LABEL].concat()),
            target: branch.and_then(|(_, target)| u64::from_str_radix(target, 16).ok()),
        })
    }

    /// The mnemonic without its prefix.
    pub fn name(&self) -> &str {
        self.mnemonic.rsplit(' ').next().unwrap_or_default()
    }

    /// The registers, numbers and keywords among the operands.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        self.operands.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.mnemonic, self.operands)
    }
}

/// The instructions of each function, by the last part of its path.
pub struct Listing(HashMap<String, Vec<Instruction>>);

impl Listing {
    pub fn of_archive(sh: &Shell, arch: Arch, archive: &Path) -> Result<Self> {
        let options = match arch {
            Arch::X86_64 => "--x86-asm-syntax=intel",
            // The object's attributes name only the extensions that all of its code may use.
            // Without Zicbop a prefetch reads as the `ori` that encodes it, which llvm-mca can model.
            Arch::Riscv64 => "--mattr=+v,+zfh,+zvfh,+zvfbfwma",
            _ => "--mattr=+all",
        };
        let objdump = cmd!(sh, "{OBJDUMP} --disassemble --demangle --no-show-raw-insn {options}");
        Ok(Self::parse(&objdump.arg(archive).read()?))
    }

    pub fn parse(text: &str) -> Self {
        let mut functions: Vec<(String, Vec<_>)> = Vec::new();
        for line in text.lines() {
            match line.strip_suffix(">:").and_then(|line| line.split_once('<')) {
                // RISC-V keeps the labels inside a function, for its linker.
                Some((_, label)) if label.starts_with(".L") => {}
                Some((_, path)) => functions.push((function_name(path).into(), Vec::new())),
                None => {
                    if let Some((_, body)) = functions.last_mut() {
                        body.extend(Instruction::parse(line));
                    }
                }
            }
        }
        Self(functions.into_iter().collect())
    }

    pub fn function(&self, name: &str) -> Option<&[Instruction]> {
        self.0.get(name).map(Vec::as_slice)
    }
}

/// The last part of a path, leaving out the hash that Rust may put after it.
fn function_name(path: &str) -> &str {
    let is_hash = |part: &&str| part.len() == 17 && part.starts_with('h');
    before(path, " ").rsplit("::").find(|part| !is_hash(part)).unwrap_or(path)
}

fn before<'a>(text: &'a str, end: &str) -> &'a str {
    text.split_once(end).map_or(text, |(start, _)| start)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_goes_on_past_its_labels_and_ends_at_the_next_one() {
        let listing = Listing::parse(
            "0000 <a::first::h095bcfa157c1097f>:\n  0: \t{vex}\tvpdpbusd\tymm0, ymm1, ymm2 # ymm0 = …\n\
             0004 <.Ltmp1>:\n  4: \tbgez\ta0, 0x0 <a::first::h095bcfa157c1097f>\n\
             0000 <a::second>:\n  0: \tret\n",
        );
        let first = listing.function("first").unwrap();
        let text = Vec::from_iter(first.iter().map(Instruction::to_string));
        assert_eq!(text, ["{vex} vpdpbusd ymm0, ymm1, ymm2", "bgez a0, top"]);
        assert_eq!((first[0].name(), first[1].target), ("vpdpbusd", Some(0)));
        assert!(listing.function("third").is_none());
    }
}
