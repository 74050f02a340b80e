//! The platforms that we build for, and the tools of each.

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::sysroot::{self, Library};

pub(crate) const X86_64: &str = "x86_64-unknown-linux-gnu";
pub(crate) const AARCH64: &str = "aarch64-unknown-linux-gnu";
pub(crate) const RISCV64: &str = "riscv64gc-unknown-linux-gnu";
pub(crate) const RISCV32_BARE: &str = "riscv32imac-unknown-none-elf";

/// GNU's cross tools for an architecture. They serve its bare-metal targets too.
struct Gnu {
    /// What the names of the programs start with.
    prefix: &'static str,
    /// Debian's packages of the compiler and the C library.
    packages: &'static str,
}

const ARM: Gnu =
    Gnu { prefix: "aarch64-linux-gnu-", packages: "gcc-aarch64-linux-gnu libc6-dev-arm64-cross" };
const RISCV: Gnu =
    Gnu { prefix: "riscv64-linux-gnu-", packages: "gcc-riscv64-linux-gnu libc6-dev-riscv64-cross" };

/// The targets that any host can build the archive for.
const CROSS: [(&str, Gnu, Library); 4] = [
    (AARCH64, ARM, Library::Std),
    (RISCV64, RISCV, Library::Std),
    ("aarch64-unknown-none", ARM, Library::Core),
    (RISCV32_BARE, RISCV, Library::Core),
];

/// A platform whose tools and Rust library are ready for use.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    triple: String,
    tool_prefix: &'static str,
    /// What rustc must be told. These replace the user's own flags, which are meant for the host.
    rustflags: Vec<String>,
}

impl Target {
    /// The platform that this program runs on, if it can have the C library.
    pub fn host() -> Result<Self> {
        let host = Self::native()?;
        ensure!(
            cfg!(all(unix, not(target_vendor = "apple"))),
            "the C library is for ELF platforms, and {} is not one",
            host.triple
        );
        Ok(host)
    }

    /// The platform that this program runs on.
    pub(crate) fn native() -> Result<Self> {
        let sh = crate::workspace()?;
        let triple = cmd!(sh, "rustc --print host-tuple").read()?;
        Ok(Self { triple, tool_prefix: "", rustflags: Vec::new() })
    }

    /// The host or one of [`Target::cross_triples`], after setting up whatever it lacks.
    pub fn set_up(triple: &str) -> Result<Self> {
        let host = Self::native()?.triple;
        if triple == host {
            return Self::host();
        }
        let (_, gnu, library) =
            CROSS.iter().find(|(known, ..)| *known == triple).with_context(|| {
                let cross = Self::cross_triples().join(", ");
                format!("cannot build for `{triple}`: the targets are {host}, {cross}")
            })?;
        let sh = crate::workspace()?;
        crate::apt::require(&sh, &[(&format!("{}gcc", gnu.prefix), gnu.packages)])?;
        let mut target = Self::with_library(triple, *library)?;
        target.tool_prefix = gnu.prefix;
        target.rustflags.push(format!("-Clinker={}", target.tool("gcc")));
        Ok(target)
    }

    /// Any of Rust's targets, set up to check `no_std` code but not to link it.
    pub(crate) fn for_checking(triple: &str) -> Result<Self> {
        Self::with_library(triple, Library::Core)
    }

    fn with_library(triple: &str, library: Library) -> Result<Self> {
        let sysroot = sysroot::provide(&crate::workspace()?, triple, library)?;
        let rustflags = sysroot.iter().map(|dir| format!("--sysroot={}", dir.display())).collect();
        Ok(Self { triple: triple.into(), tool_prefix: "", rustflags })
    }

    /// The same target, with programs that Bochs can load if it is one that Bochs runs.
    pub(crate) fn suiting_bochs(mut self) -> Self {
        if self.triple == X86_64 {
            self.rustflags.push("-Ctarget-feature=+crt-static".into());
        }
        self
    }

    /// The targets besides the host.
    pub fn cross_triples() -> [&'static str; CROSS.len()] {
        CROSS.map(|(triple, ..)| triple)
    }

    /// Rust's name for the target.
    pub fn triple(&self) -> &str {
        &self.triple
    }

    /// The name of one of its GNU programs, such as `gcc` or `nm`.
    pub fn tool(&self, name: &str) -> String {
        format!("{}{name}", self.tool_prefix)
    }

    /// A Cargo command that builds for the target, in a folder that we know.
    pub(crate) fn cargo<'a>(&self, sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
        let (triple, dir) = (&self.triple, crate::target_dir(sh));
        let cargo = cmd!(sh, "cargo {subcommand} --target {triple} --target-dir {dir}");
        if self.rustflags.is_empty() {
            return cargo;
        }
        cargo.env("CARGO_ENCODED_RUSTFLAGS", self.rustflags.join("\x1f"))
    }
}
