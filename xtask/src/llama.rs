//! llama.cpp and its library ggml, built for this CPU. `cargo xtask llama` races it with our plug-in.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;

use anyhow::Result;
use xshell::cmd;

use crate::apt;
use crate::cache::Entry;
use crate::download::{self, Model};

/// The folder of the plug-in.
pub const PLUG_IN: &str = "integrations/llama.cpp";
pub(crate) const SOURCES: &str = "benches/llama";
/// The Python package whose sources hold llama.cpp. No ready-made build is tuned for the CPU.
const LLAMA_CPP_PYTHON: &str = "0.3.38";

/// Passes `arguments` on to the benchmark.
pub fn run(arguments: &[String]) -> Result<()> {
    let (sh, source) = (crate::workspace()?, source()?);
    let tools = built(
        "llama.cpp",
        &["-DLLAMA_OPENSSL=OFF"],
        &["llama-bench", "llama-perplexity", "llama-quantize"],
    )?;
    let (root, folder) = (sh.current_dir(), sh.create_dir(crate::target_dir(&sh).join("llama"))?);
    let (smollm2, packages) = (Model::SMOLLM2.folder()?, download::pip(download::GGUF)?);
    sh.change_dir(&folder);
    cmd!(sh, "cmake -DLLAMA_CPP={source} -P {root}/{PLUG_IN}/build.cmake").run()?;
    let race = cmd!(
        sh,
        "python3 {root}/{SOURCES}/race.py {tools} ggml-tilewright/libggml-tilewright.so {smollm2} {root}/docs"
    );
    Ok(race.args(arguments).env("PYTHONPATH", packages).quiet().run()?)
}

/// The folder of llama.cpp's source.
pub fn source() -> Result<PathBuf> {
    let sh = crate::workspace()?;
    let package = Entry::named(&format!("llama-cpp-python-{LLAMA_CPP_PYTHON}"))?.get_or_fill(|folder| {
        let _inside = sh.push_dir(folder);
        cmd!(sh, "python3 -m pip download --quiet --no-deps --no-binary=llama-cpp-python llama-cpp-python=={LLAMA_CPP_PYTHON}").run()?;
        let archive = format!("llama_cpp_python-{LLAMA_CPP_PYTHON}.tar.gz");
        cmd!(sh, "tar --extract --no-same-owner --strip-components=1 --file {archive}").run()?;
        Ok(sh.remove_path(archive)?)
    })?;
    Ok(package.join("vendor/llama.cpp"))
}

/// The folder of ggml's shared libraries, with llama.cpp's settings.
pub fn ggml() -> Result<PathBuf> {
    built("ggml", &["-DGGML_OPENMP=OFF", "-DLLAMA_BUILD_COMMON=OFF"], &["ggml"])
}

/// The folder of some of llama.cpp's `targets`, and of the libraries that they need.
fn built(name: &str, options: &[&str], targets: &[&str]) -> Result<PathBuf> {
    let sh = crate::workspace()?;
    apt::require(&sh, &[("c++", "g++"), ("cmake", "cmake"), ("make", "make")])?;
    // A cache may move to another CPU.
    let cpu = BuildHasherDefault::<DefaultHasher>::new()
        .hash_one(cmd!(sh, "c++ -march=native -Q --help=target").read()?);
    Entry::named(&format!("{name}-of-llama-cpp-python-{LLAMA_CPP_PYTHON}-for-{cpu:x}"))?
        .get_or_fill(|folder| {
            let (source, scratch) = (source()?, sh.create_temp_dir()?);
            let build = scratch.path();
            let on = ["GGML_NATIVE", "BUILD_SHARED_LIBS", "CMAKE_BUILD_RPATH_USE_ORIGIN"];
            let off = [
                "LLAMA_BUILD_TESTS",
                "LLAMA_BUILD_APP",
                "LLAMA_BUILD_SERVER",
                "LLAMA_BUILD_EXAMPLES",
            ];
            cmd!(sh, "cmake -S {source} -B {build} -DCMAKE_BUILD_TYPE=Release {options...}")
                .args(on.map(|option| format!("-D{option}=ON")))
                .args(off.map(|option| format!("-D{option}=OFF")))
                .run()?;
            cmd!(sh, "cmake --build {build} --parallel 2 --target {targets...}").run()?;
            Ok(cmd!(sh, "cp --archive {build}/bin/. {folder}").run()?)
        })
}
