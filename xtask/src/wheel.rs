//! `cargo xtask wheel`: the program and the library, as a package for pip.
//!
//! pip puts a wheel's scripts in the environment's `bin`, and its data beside that. So the environment
//! becomes a prefix like that of `dist`.

use std::fs;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};
use xshell::cmd;

use crate::dist::Prefix;
use crate::{Target, download, iree};

const WHEEL: &[&str] = &["wheel==0.45.1"];
const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Builds one for this machine in `folder`, and gives its path. It is optimized unless it is for `debug`.
pub fn build(folder: &Path, debug: bool) -> Result<PathBuf> {
    let (sh, folder) = (crate::workspace()?, path::absolute(folder)?);
    let scratch = tempfile::tempdir_in(sh.create_dir(&folder)?)?;
    let root = scratch.path().join("root");
    let [data, info] =
        ["data", "dist-info"].map(|it| root.join(format!("tilewright-{VERSION}.{it}")));
    let (prefix, target) = (Prefix::create(&data.join("data"))?, Target::host()?);
    prefix.install_library(&target, None)?;
    prefix.install_program(debug)?;
    fs::rename(data.join("data/bin"), data.join("scripts"))?;

    let (program, arch) = (data.join("scripts/tilewright"), std::env::consts::ARCH);
    let symbols = sh.cmd(target.tool("objdump")).quiet().arg("-T").arg(&program).read()?;
    let minor =
        |rest: &str| rest.split(|it: char| !it.is_ascii_digit()).next()?.parse::<u32>().ok();
    let glibc =
        symbols.split("GLIBC_2.").skip(1).filter_map(minor).max().context("no use of glibc")?;
    let tag = format!("py3-none-manylinux_2_{glibc}_{arch}");
    sh.write_file(
        info.join("WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\nTag: {tag}\n"),
    )?;
    let metadata = [
        "Metadata-Version: 2.4",
        "Name: tilewright",
        concat!("Version: ", env!("CARGO_PKG_VERSION")),
        "Summary: Matmul kernels, and a wrapper of IREE's compiler that calls them",
        concat!("License-Expression: ", env!("CARGO_PKG_LICENSE")),
        &format!("Requires-Dist: iree-base-compiler=={}.*\n", iree::RELEASE),
    ];
    sh.write_file(info.join("METADATA"), metadata.join("\n"))?;

    let (draft, name) = (scratch.path(), format!("tilewright-{VERSION}-{tag}.whl"));
    cmd!(sh, "python3 -m wheel pack {root} --dest-dir {draft}")
        .env("PYTHONPATH", download::pip(WHEEL)?)
        .ignore_stdout()
        .run()?;
    fs::rename(draft.join(&name), folder.join(&name))?;
    Ok(folder.join(name))
}
