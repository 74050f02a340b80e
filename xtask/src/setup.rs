//! Finds the tools that the tests need, and installs the missing ones.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::{Gaps, apt};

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

/// Installs what is missing, or fails with the list of it where that cannot be done.
pub(crate) fn install_missing(gaps: &mut Gaps) -> Result<()> {
    let sh = &crate::workspace()?;
    for (subcommand, component) in SUBCOMMANDS {
        if cmd!(sh, "cargo {subcommand} --version").output().is_err() {
            cmd!(sh, "rustup component add {component}")
                .run()
                .with_context(|| format!("the tests need {component}: please install it"))?;
        }
    }

    apt::require(sh, &PROGRAMS)?;
    gaps.allow("the tests under valgrind", valgrind())?;
    for package in ["libblas-test", "python3-numpy"] {
        gaps.allow("the tests of the BLAS library", debian_package(package).map(drop))?;
    }
    // This is the search that bindgen makes.
    if clang_sys::load_manually().is_err() {
        apt::install(sh, &["libclang-dev"])?;
    }
    if !Path::new(VULKAN_DRIVERS).read_dir().is_ok_and(|mut drivers| drivers.next().is_some()) {
        apt::install(sh, &["libvulkan1", "mesa-vulkan-drivers"])?;
    }
    Ok(())
}

/// Makes sure of valgrind, which some platforms lack.
pub fn valgrind() -> Result<()> {
    apt::require(&crate::workspace()?, &[("valgrind", "valgrind")])
}

/// Makes sure of one of Debian's packages, and lists its files.
pub fn debian_package(name: &str) -> Result<Vec<PathBuf>> {
    let sh = &crate::workspace()?;
    let list = || cmd!(sh, "dpkg-query --listfiles {name}").ignore_stderr().read();
    if list().is_err() {
        apt::install(sh, &[name])?;
    }
    Ok(list()?.lines().map(Into::into).collect())
}
