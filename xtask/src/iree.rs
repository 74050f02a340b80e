//! `cargo xtask iree`: installs IREE, then runs `benches/iree` on it. The tests use the same IREE.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::Target;
use crate::cache::Entry;
use crate::dist::Prefix;

const SOURCES: &str = "benches/iree";
const RUNTIME: &str = "iree-base-runtime==3.14.0";
const IREE: &[&str] = &["iree-base-compiler==3.14.0", RUNTIME];
const ONNX: &[&str] = &["onnx==1.24.0", "onnxruntime==1.32.0"];
const MYPY: &[&str] = &["mypy==2.5.0"];
const MINILM: &str = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/main/onnx/model.onnx";

/// Passes `arguments` on to the benchmark.
pub fn run(arguments: &[String]) -> Result<()> {
    let sh = crate::workspace()?;
    let dir = crate::target_dir(&sh);
    let (program, folder) = (dir.join("debug/tilewright"), dir.join("iree"));
    Prefix::create(&folder)?.install_library(&Target::host()?, None)?;
    // The program only passes flags on, so it need not be optimized.
    cmd!(sh, "cargo build --package tilewright-cli --target-dir {dir}").run()?;
    let model = Entry::named("all-MiniLM-L6-v2-onnx")?.get_or_fill(|folder| {
        Ok(cmd!(sh, "curl -fsSL --retry 3 {MINILM} -o {folder}/model.onnx").run()?)
    })?;
    let python = cmd!(sh, "python3 {SOURCES}/bench.py {program} {folder} {model}/model.onnx");
    let python = python.args(arguments).env("TILEWRIGHT_PREFIX", &folder);
    Ok(python.envs(variables(&sh, &[IREE, ONNX])?).quiet().run()?)
}

/// The variables under which IREE's programs are on the PATH, and Python finds its runtime and
/// the benchmark's modules.
pub fn environment() -> Result<Vec<(&'static str, OsString)>> {
    variables(&crate::workspace()?, &[IREE])
}

/// The path of the stock `iree-run-module` for AArch64.
pub fn aarch64_run_module() -> Result<PathBuf> {
    let wheel = [RUNTIME, "--platform=manylinux_2_28_aarch64", "--no-deps"];
    Ok(install(&crate::workspace()?, &wheel)?.join("iree/_runtime_libs/iree-run-module"))
}

/// Runs mypy on the benchmark. Of what that imports, it is shown only NumPy's types.
pub(crate) fn check_types(sh: &Shell) -> Result<()> {
    let cache = crate::target_dir(sh).join("mypy");
    let options = ["--strict", "--ignore-missing-imports"];
    let mypy = cmd!(sh, "python3 -m mypy {options...} --cache-dir {cache} {SOURCES}");
    Ok(mypy.envs(variables(sh, &[IREE, MYPY])?).run()?)
}

fn variables(sh: &Shell, groups: &[&[&str]]) -> Result<Vec<(&'static str, OsString)>> {
    let folders: Vec<_> = groups.iter().map(|group| install(sh, group)).collect::<Result<_>>()?;
    let inherited = env::var_os("PATH").unwrap_or_default();
    let programs = folders.iter().map(|folder| folder.join("bin"));
    Ok(vec![
        ("PATH", env::join_paths(programs.chain(env::split_paths(&inherited)))?),
        ("PYTHONPATH", env::join_paths(folders.iter().chain([&sh.current_dir().join(SOURCES)]))?),
    ])
}

/// A folder of the cache that holds what pip installs for `arguments`.
fn install(sh: &Shell, arguments: &[&str]) -> Result<PathBuf> {
    let python = cmd!(sh, "python3 --version").read()?.replace(' ', "");
    let name = format!("{}-{python}", arguments.join("-").replace('=', ""));
    Entry::named(&name)?.get_or_fill(|folder| {
        let pip = cmd!(sh, "python3 -m pip install --quiet --no-compile --target {folder}");
        Ok(pip.args(arguments).run()?)
    })
}
