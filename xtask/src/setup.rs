//! Finds the tools that the tests need, and installs the missing ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::apt;
use crate::cache::Entry;

/// Each program that the tests run, and the Debian package that has it.
const PROGRAMS: [(&str, &str); 10] = [
    ("cc", "gcc"),
    ("c++", "g++"),
    ("objcopy", "binutils"),
    ("cmake", "cmake"),
    ("make", "make"),
    ("pkg-config", "pkg-config"),
    ("curl", "curl"),
    ("git", "git"),
    ("pip3", "python3-pip"),
    ("spirv-val", "spirv-tools"),
];

/// Each Cargo subcommand that the lints run, and the rustup component that has it.
const SUBCOMMANDS: [(&str, &str); 2] = [("fmt", "rustfmt"), ("clippy", "clippy")];

/// Where Vulkan's loader finds its drivers. Mesa has one that needs no GPU.
const VULKAN_DRIVERS: &str = "/usr/share/vulkan/icd.d";

/// A fixed version, since each one has its own rules.
const RUFF: &str = "ruff==0.14.0";

/// The Python linter, from the cache.
pub(crate) fn ruff(sh: &Shell) -> Result<PathBuf> {
    let install =
        |folder: &Path| Ok(cmd!(sh, "pip3 install --quiet --target {folder} {RUFF}").run()?);
    Ok(Entry::named(&RUFF.replace("==", "-"))?.get_or_fill(install)?.join("bin/ruff"))
}

/// The linter of GitHub's workflows, from the cache.
pub(crate) fn actionlint(sh: &Shell) -> Result<PathBuf> {
    let install = |folder: &Path| from_conda(sh, &folder.join("conda"), &["actionlint"]);
    Ok(Entry::named("actionlint")?.get_or_fill(install)?.join("conda/bin/actionlint"))
}

/// Installs conda-forge's `packages` into a new `prefix`.
pub(crate) fn from_conda(sh: &Shell, prefix: &Path, packages: &[&str]) -> Result<()> {
    ensure!(
        apt::has(sh, "micromamba"),
        "installing {} needs micromamba, which is not on the PATH: \
         see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
        packages.join(", ")
    );
    let channel = ["--override-channels", "--channel=conda-forge"];
    Ok(cmd!(sh, "micromamba create --quiet --yes --prefix {prefix} {channel...} {packages...}")
        .run()?)
}

/// Installs what is missing, or fails with the list of it where that cannot be done.
pub(crate) fn install_missing(sh: &Shell) -> Result<()> {
    for (subcommand, component) in SUBCOMMANDS {
        if cmd!(sh, "cargo {subcommand} --version").output().is_err() {
            cmd!(sh, "rustup component add {component}")
                .run()
                .with_context(|| format!("the tests need {component}: please install it"))?;
        }
    }

    apt::require(sh, &PROGRAMS)?;
    // This is the search that bindgen makes.
    if clang_sys::load_manually().is_err() {
        apt::install(sh, &["libclang-dev"])?;
    }
    if !Path::new(VULKAN_DRIVERS).read_dir().is_ok_and(|mut drivers| drivers.next().is_some()) {
        apt::install(sh, &["libvulkan1", "mesa-vulkan-drivers"])?;
    }
    Ok(())
}
