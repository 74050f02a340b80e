//! `cargo xtask peers`: installs other matmul libraries, then runs `benches/peers` on them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::cache::Entry;
use crate::dist::Prefix;
use crate::download::{self, Model};
use crate::{apt, llama};

pub(crate) const MANIFEST: &str = "--manifest-path=benches/peers/Cargo.toml";
const FROM_CONDA: [&str; 4] = ["mkl=2026.1.0", "onednn=3.13.4", "libopenblas=0.3.34", "blis=2.0"];
const ONNXRUNTIME: &str = "1.32.0";

/// The release of Debian that libxsmm comes from. conda-forge's build needs a newer glibc.
const DEBIAN: &str = "bookworm";

/// Passes `arguments` on to the benchmark.
pub fn run(arguments: &[String]) -> Result<()> {
    let sh = crate::workspace()?;

    let ours = crate::target_dir(&sh).join("peers-blas");
    Prefix::create(&ours)?.install_blas()?;
    let folders =
        [ours.join("lib"), others(&sh)?, download::conda(&FROM_CONDA)?.join("lib"), llama::ggml()?];
    let libraries = folders.iter().flat_map(|folder| ["--libraries".as_ref(), folder.as_path()]);
    Ok(benchmark(&sh, "tilewright-peers").args(libraries).args(arguments).run()?)
}

/// Races `examples/encoder` with onnxruntime.
pub fn encoder() -> Result<()> {
    let sh = crate::workspace()?;
    let paths = [
        others(&sh)?.join("libonnxruntime.so"),
        Model::MINILM.folder()?,
        Model::MINILM_ONNX.folder()?,
    ];
    Ok(benchmark(&sh, "race-encoder").args(paths).run()?)
}

fn benchmark<'a>(sh: &'a Shell, name: &str) -> Cmd<'a> {
    cmd!(sh, "cargo run --release {MANIFEST} --bin {name} --")
        .env("CARGO_TARGET_DIR", crate::target_dir(sh))
        .quiet()
}

/// The folder of onnxruntime and libxsmm.
fn others(sh: &Shell) -> Result<PathBuf> {
    let supported = cfg!(all(target_os = "linux", target_arch = "x86_64"));
    ensure!(supported, "the peers can only be installed on x86-64 Linux");
    Entry::named(&format!("onnxruntime{ONNXRUNTIME}-libxsmm-{DEBIAN}"))?
        .get_or_fill(|folder| unpack_others(sh, folder))
}

/// Leaves the shared libraries of onnxruntime and libxsmm in `folder`.
fn unpack_others(sh: &Shell, folder: &Path) -> Result<()> {
    apt::require(sh, &[("cc", "gcc"), ("pip3", "python3-pip")])?;
    let wheel = download::pip(&[&format!("onnxruntime=={ONNXRUNTIME}"), "--no-deps"])?;
    let onnxruntime = wheel.join(format!("onnxruntime/capi/libonnxruntime.so.{ONNXRUNTIME}"));
    sh.copy_file(onnxruntime, folder.join("libonnxruntime.so"))?;

    // Debian has only archives. `noblas` stands in for the BLAS that libxsmm would fall back on.
    let scratch = sh.create_temp_dir()?;
    let scratch = scratch.path();
    apt::unpack(sh, DEBIAN, "libxsmm-dev", scratch)?;
    let link = ["-Wl,--undefined=libxsmm_smmdispatch", "-lxsmm", "-lxsmmnoblas", "-lm"];
    Ok(cmd!(sh, "cc -shared -o {folder}/libxsmm.so -L{scratch}/usr/lib {link...}").run()?)
}
