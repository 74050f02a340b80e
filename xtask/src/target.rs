//! The platforms that we build for, and the tools of each.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::sysroot::{self, Library};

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
    ("aarch64-unknown-linux-gnu", ARM, Library::Std),
    ("riscv64gc-unknown-linux-gnu", RISCV, Library::Std),
    ("aarch64-unknown-none", ARM, Library::Core),
    ("riscv32imac-unknown-none-elf", RISCV, Library::Core),
];

/// A platform whose tools and Rust library are ready for use.
#[derive(Clone, Debug)]
pub struct Target {
    triple: String,
    tool_prefix: &'static str,
    sysroot: Option<PathBuf>,
}

impl Target {
    /// The platform that this program runs on.
    pub fn host() -> Result<Self> {
        let triple = host_triple()?;
        ensure!(
            cfg!(all(unix, not(target_vendor = "apple"))),
            "the C library is for ELF platforms, and {triple} is not one"
        );
        Ok(Self { triple, tool_prefix: "", sysroot: None })
    }

    /// The host or one of [`Target::cross_triples`], after setting up whatever it lacks.
    pub fn set_up(triple: &str) -> Result<Self> {
        let host = host_triple()?;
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
        let sysroot = sysroot::provide(&sh, triple, *library)?;
        Ok(Self { triple: triple.into(), tool_prefix: gnu.prefix, sysroot })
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

    /// A Cargo command that builds for the target, into [`crate::target_dir`].
    pub(crate) fn cargo<'a>(&self, sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
        let (triple, dir) = (&self.triple, crate::target_dir(sh));
        let cargo = cmd!(sh, "cargo {subcommand} --target {triple} --target-dir {dir}");
        if self.tool_prefix.is_empty() && self.sysroot.is_none() {
            return cargo;
        }
        let mut flags = vec![format!("-Clinker={}", self.tool("gcc"))];
        flags.extend(self.sysroot.iter().map(|dir| format!("--sysroot={}", dir.display())));
        // This outranks the user's own flags, which are meant for the host.
        cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"))
    }
}

fn host_triple() -> Result<String> {
    let sh = crate::workspace()?;
    Ok(cmd!(sh, "rustc --print host-tuple").read()?)
}
