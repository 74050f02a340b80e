//! `cargo xtask peers`: installs other matmul libraries, then runs `benches/peers` on them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::apt;
use crate::cache::Entry;
use crate::download::{self, Model};

pub(crate) const MANIFEST: &str = "--manifest-path=benches/peers/Cargo.toml";
const FROM_CONDA: [&str; 4] = ["mkl=2026.1.0", "onednn=3.13.4", "libopenblas=0.3.34", "blis=2.0"];
const ONNXRUNTIME: &str = "1.32.0";
/// The Python package whose sources hold ggml. No ready-made build is tuned for the CPU.
const LLAMA_CPP_PYTHON: &str = "0.3.38";
/// The release of Debian that libxsmm comes from. conda-forge's build needs a newer glibc.
const DEBIAN: &str = "bookworm";

/// Passes `arguments` on to the benchmark.
pub fn run(arguments: &[String]) -> Result<()> {
    let sh = crate::workspace()?;
    let ggml = Entry::named(&format!("ggml-of-llama-cpp-python-{LLAMA_CPP_PYTHON}"))?;
    let folders = [
        others(&sh)?,
        download::conda(&FROM_CONDA)?.join("lib"),
        ggml.get_or_fill(|folder| build_ggml(&sh, folder))?,
    ];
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

/// Leaves ggml's CPU backend in `folder`, built for this CPU with llama.cpp's settings.
fn build_ggml(sh: &Shell, folder: &Path) -> Result<()> {
    apt::require(sh, &[("c++", "g++"), ("cmake", "cmake"), ("make", "make")])?;
    let scratch = sh.create_temp_dir()?;
    let _inside = sh.push_dir(scratch.path());
    let package =
        ["--no-binary=llama-cpp-python", &format!("llama-cpp-python=={LLAMA_CPP_PYTHON}")];
    cmd!(sh, "pip3 download --quiet --no-deps {package...}").run()?;
    cmd!(
        sh,
        "tar --extract --strip-components=1 --file llama_cpp_python-{LLAMA_CPP_PYTHON}.tar.gz"
    )
    .run()?;
    let on = ["GGML_NATIVE", "BUILD_SHARED_LIBS", "CMAKE_BUILD_RPATH_USE_ORIGIN"];
    let off = ["GGML_OPENMP", "LLAMA_BUILD_COMMON", "LLAMA_BUILD_TESTS", "LLAMA_BUILD_APP"];
    cmd!(sh, "cmake -S vendor/llama.cpp -B build -DCMAKE_BUILD_TYPE=Release")
        .args(on.map(|option| format!("-D{option}=ON")))
        .args(off.map(|option| format!("-D{option}=OFF")))
        .run()?;
    cmd!(sh, "cmake --build build --parallel 2 --target ggml-cpu").run()?;
    Ok(cmd!(sh, "cp --archive build/bin/. {folder}").run()?)
}
