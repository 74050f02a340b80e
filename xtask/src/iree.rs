//! `cargo xtask iree`: installs IREE, then runs `benches/iree` on it. The tests use the same IREE.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use xshell::cmd;

use crate::Target;
use crate::dist::Prefix;
use crate::download::{self, Model};

pub(crate) const SOURCES: &str = "benches/iree";
/// The one that `tilewright iree-compile` is written for.
pub(crate) const RELEASE: &str = "3.14";
const RUNTIME: &str = "iree-base-runtime==3.14.0";
const IREE: &[&str] = &["iree-base-compiler==3.14.0", RUNTIME];

/// Passes `arguments` on to the benchmark.
pub fn run(arguments: &[String]) -> Result<()> {
    let sh = crate::workspace()?;
    let dir = crate::target_dir(&sh);
    let (program, folder) = (dir.join("debug/tilewright"), dir.join("iree"));
    Prefix::create(&folder)?.install_library(&Target::host()?, None)?;
    // The program only passes flags on, so it need not be optimized.
    cmd!(sh, "cargo build --package tilewright-cli --target-dir {dir}").run()?;
    let models = Model::MINILM_ONNX.folder()?.join("onnx");
    let python = cmd!(sh, "python3 {SOURCES}/bench.py {program} {folder} {models}");
    let python = python.args(arguments).env("TILEWRIGHT_PREFIX", &folder);
    Ok(python.envs(environment_with(&[download::ONNX])?).quiet().run()?)
}

/// The variables under which IREE's programs are on the PATH, and Python finds its runtime and
/// the benchmark's modules.
pub fn environment() -> Result<Vec<(&'static str, OsString)>> {
    environment_with(&[])
}

/// [`environment`], with more groups of Python packages.
pub fn environment_with(more: &[&[&str]]) -> Result<Vec<(&'static str, OsString)>> {
    let groups = [IREE].into_iter().chain(more.iter().copied());
    let folders: Vec<_> = groups.map(download::pip).collect::<Result<_>>()?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let programs = folders.iter().map(|folder| folder.join("bin"));
    let modules = crate::workspace()?.current_dir().join(SOURCES);
    Ok(vec![
        ("PATH", env::join_paths(programs.chain(env::split_paths(&inherited)))?),
        ("PYTHONPATH", env::join_paths(folders.iter().chain([&modules]))?),
    ])
}

/// The path of the stock `iree-run-module` for AArch64.
pub fn aarch64_run_module() -> Result<PathBuf> {
    let wheel = [RUNTIME, "--platform=manylinux_2_28_aarch64", "--no-deps"];
    Ok(download::pip(&wheel)?.join("iree/_runtime_libs/iree-run-module"))
}
