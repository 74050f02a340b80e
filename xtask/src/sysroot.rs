//! Gets Rust's standard library for another target: from rustup, or else by compiling it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use xshell::{Shell, cmd};

use crate::cache::Entry;
use crate::download;

/// How much of the standard library a target needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Library {
    /// Enough for the `no_std` crates.
    Core,
    /// Enough to run tests.
    Std,
}

/// Where a toolchain, or a package made for one, has the library's sources.
const SOURCES: &str = "lib/rustlib/src/rust/library";

/// Returns the sysroot to pass to rustc, unless the toolchain's own has the target.
pub(crate) fn provide(sh: &Shell, triple: &str, library: Library) -> Result<Option<PathBuf>> {
    if sh.path_exists(cmd!(sh, "rustc --print target-libdir --target {triple}").read()?) {
        return Ok(None);
    }
    let version = cmd!(sh, "rustc --version").read()?;
    let version = version.split(' ').nth(1).context("rustc does not tell its version")?;
    let sysroot = Entry::named(&format!("rust-{version}-{triple}"))?;
    if !sysroot.exists() && cmd!(sh, "rustup target add {triple}").output().is_ok() {
        return Ok(None);
    }
    let compile = |dir: &Path| compile(sh, &sources(sh, version)?, triple, library, dir);
    sysroot.get_or_fill(compile).map(Some).with_context(|| {
        format!("rustup cannot add the target {triple}, and compiling its library failed too")
    })
}

fn sources(sh: &Shell, version: &str) -> Result<PathBuf> {
    let own = Path::new(&cmd!(sh, "rustc --print sysroot").read()?).join(SOURCES);
    if own.exists() || cmd!(sh, "rustup component add rust-src").output().is_ok() {
        return Ok(own);
    }
    let package = download::conda(&["--no-deps", &format!("rust-src={version}")]);
    Ok(package.context("rustup cannot add rust-src")?.join(SOURCES))
}

/// Has Cargo build the library as the dependency of an empty crate, and keeps only the library.
fn compile(sh: &Shell, sources: &Path, triple: &str, library: Library, dir: &Path) -> Result<()> {
    let project = tempfile::tempdir()?;
    let (manifest, products) = (project.path().join("Cargo.toml"), project.path().join("target"));
    sh.write_file(&manifest, "[package]\nname = 'empty'\nedition = '2024'\n[workspace]\n")?;
    sh.write_file(project.path().join("src/lib.rs"), "#![no_std]\n")?;
    let crates = match library {
        Library::Core => "core",
        Library::Std => "std,panic_abort,panic_unwind,test",
    };
    cmd!(sh, "cargo build --release -Zbuild-std={crates} --target {triple}")
        .args(["--manifest-path".as_ref(), &*manifest, "--target-dir".as_ref(), &products])
        // Every toolchain builds its own library so. Our crates are then built by stable Rust.
        .env("RUSTC_BOOTSTRAP", "1")
        .env("__CARGO_TESTS_ONLY_SRC_ROOT", sources)
        // The archive's link-time optimization needs the bitcode.
        .env("CARGO_ENCODED_RUSTFLAGS", "-Cembed-bitcode=yes\x1f-Zforce-unstable-if-unmarked")
        .run()?;

    let destination = sh.create_dir(dir.join("lib/rustlib").join(triple).join("lib"))?;
    for file in sh.read_dir(products.join(triple).join("release/deps"))? {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("lib") && !name.starts_with("libempty-") {
            sh.copy_file(&file, &destination)?;
        }
    }
    Ok(())
}
