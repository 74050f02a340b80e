//! Builds the sealed archives. Each is one object that exports only its C interface.
//!
//! A plain Rust static library also exports the compiler's builtins. A C program that calls `fmaf`
//! would get Rust's copy, and with it a reference to an unwinder that is not there.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::Shell;

use crate::Target;

/// A library for C programs.
pub(crate) struct Library {
    /// What follows `-l` to link it.
    pub name: &'static str,
    package: &'static str,
    /// What the name of every exported symbol starts with.
    exports: &'static [&'static str],
    /// Whether it brings its own runtime, and so needs no symbol.
    is_freestanding: bool,
}

pub(crate) const KERNELS: Library = Library {
    name: "tilewright",
    package: "tilewright-ffi",
    exports: &["iree_uk_", "tw_"],
    is_freestanding: true,
};

pub(crate) const BLAS: Library = Library {
    name: "tilewright_blas",
    package: "tilewright-blas",
    exports: &["cblas_", "sgem", "dgem"],
    is_freestanding: false,
};

/// Builds a library's archive in Cargo's target folder, and returns its path. `types` lists the Cargo
/// features whose kernels to keep, if not all.
pub(crate) fn build(of: &Library, target: &Target, types: Option<&str>) -> Result<PathBuf> {
    let sh = crate::workspace()?;
    let features =
        types.into_iter().flat_map(|types| ["--no-default-features", "--features", types]);
    target
        .cargo(&sh, "rustc")
        .args(features)
        .args(["--package", of.package, "--lib", "--crate-type=staticlib", "--profile=sealed"])
        .args(["--", "--cfg=sealed"])
        .run()?;
    let dir = crate::target_dir(&sh).join(target.triple()).join("sealed");

    let library = dir.join(format!("lib{}.a", of.package.replace('-', "_")));
    let archive = dir.join(format!("{}.sealed.a", of.name));
    // An archive has the time of the library that it was sealed from.
    let built = fs::metadata(&library)?.modified()?;
    if fs::metadata(&archive).and_then(|it| it.modified()).is_ok_and(|sealed| sealed == built) {
        return Ok(archive);
    }

    // Tests build at the same time, so only a finished archive gets the final name.
    let scratch = tempfile::tempdir_in(&dir)?;
    let [object, draft] = ["tilewright.o", "draft.a"].map(|name| scratch.path().join(name));
    seal(&sh, of, target, &library, &object)?;
    sh.cmd(target.tool("ar")).quiet().arg("crsD").args([&draft, &object]).run()?;
    File::options().append(true).open(&draft)?.set_modified(built)?;
    fs::rename(draft, &archive)?;
    Ok(archive)
}

/// The bytes of a shared library with all that `archive` holds.
pub(crate) fn share(
    of: &Library,
    target: &Target,
    archive: &Path,
    soname: &str,
) -> Result<Vec<u8>> {
    let sh = crate::workspace()?;
    let library = tempfile::NamedTempFile::new()?.into_temp_path();
    let options = [
        "-shared",
        "-soname",
        soname,
        "--no-undefined",
        "-z",
        "text",
        "-z",
        "noexecstack",
        "--whole-archive",
    ];
    let options = options
        .map(OsStr::new)
        .into_iter()
        .chain([archive.as_ref(), "--no-whole-archive".as_ref()]);
    let link = match of.is_freestanding {
        true => sh.cmd(target.tool("ld")).args(options),
        // Its threads outlive a `dlclose`, and its Fortran names must reach its own C names.
        false => sh
            .cmd("cc")
            .arg("-shared")
            .args(options.flat_map(|it| ["-Xlinker".as_ref(), it]))
            .args(["-Wl,-z,nodelete,-Bsymbolic-functions", "-lpthread", "-ldl", "-lm"]),
    };
    link.quiet().arg("-o").arg(&library).run()?;
    Ok(fs::read(library)?)
}

/// Merges what the exports reach in `library` into `object`, and makes all else in it local.
fn seal(sh: &Shell, of: &Library, target: &Target, library: &Path, object: &Path) -> Result<()> {
    let tool = |name| sh.cmd(target.tool(name)).quiet();
    // The RISC-V linker takes its input for 64-bit unless it is told.
    let format = target.triple().starts_with("riscv32").then_some("-melf32lriscv");
    // Merging damages RISC-V's unwind tables, which then crash the user's linker. Nothing unwinds.
    let damaged = target.triple().starts_with("riscv").then_some("--remove-section=.eh_frame");
    let merge = |arguments: &[String]| -> Result<()> {
        // A group of sections could be swapped for a namesake in the user's link, so dissolve them.
        let ld = tool("ld").args(["-r", "--force-group-allocation"]).args(arguments);
        // Rust's library has debug information, with relocations that older binutils lack.
        ld.arg("--strip-debug").args(format).arg(library).arg("-o").arg(object).run()?;
        // Bitcode in an object sends binutils to a plugin, which may be too old to read it.
        let objcopy = tool("objcopy").args(["-R", ".llvmbc", "-R", ".llvmcmd"]);
        Ok(objcopy.args(damaged).arg(object).run()?)
    };

    merge(&["--whole-archive".into()])?;
    let mut exports = symbols(sh, target, object, "--defined-only")?;
    exports.retain(|name| of.exports.iter().any(|prefix| name.starts_with(prefix)));
    let for_each_export = |option| exports.iter().map(move |name| format!("{option}={name}"));

    merge(&Vec::from_iter(for_each_export("--undefined").chain(["--gc-sections".into()])))?;
    tool("objcopy").args(for_each_export("--keep-global-symbol")).arg(object).run()?;

    let undefined = symbols(sh, target, object, "--undefined-only")?;
    ensure!(
        undefined.is_empty() || !of.is_freestanding,
        "the archive needs {}: avoid the call, or define it in ffi/src/runtime.rs",
        undefined.join(", ")
    );
    Ok(())
}

/// The global symbols of an object file that `nm` lists under `filter`.
fn symbols(sh: &Shell, target: &Target, object: &Path, filter: &str) -> Result<Vec<String>> {
    let nm = sh.cmd(target.tool("nm")).args(["--extern-only", "--portability", filter]).arg(object);
    Ok(nm.read()?.lines().filter_map(|line| line.split(' ').next()).map(Into::into).collect())
}
