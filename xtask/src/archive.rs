//! Builds the sealed archive: one object that needs no symbol and exports only the C interface.
//!
//! A plain Rust static library also exports the compiler's builtins. A C program that calls `fmaf`
//! would get Rust's copy, and with it a reference to an unwinder that is not there.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

/// What the name of every exported symbol starts with.
const EXPORTED_PREFIXES: [&str; 2] = ["iree_uk_", "tw_"];

/// Cargo's arguments that select the archive's code: `ffi` with its freestanding runtime.
pub(crate) const SEALED: [&str; 5] =
    ["--package=tilewright-ffi", "--lib", "--profile=sealed", "--", "--cfg=sealed"];

/// A platform to build the archive for.
pub struct Target {
    triple: String,
    /// What the names of its binutils start with, such as `aarch64-linux-gnu-`.
    binutils_prefix: &'static str,
}

impl Target {
    /// The platform that this program runs on.
    pub fn host() -> Result<Self> {
        let sh = crate::workspace()?;
        let triple = cmd!(sh, "rustc --print host-tuple").read()?;
        ensure!(
            cfg!(all(unix, not(target_vendor = "apple"))),
            "the C library is for ELF platforms, and {triple} is not one"
        );
        Ok(Self { triple, binutils_prefix: "" })
    }

    fn tool<'a>(&self, sh: &'a Shell, name: &str) -> Cmd<'a> {
        sh.cmd(format!("{}{name}", self.binutils_prefix))
    }

    /// The global symbols of an object file that `nm` lists under `filter`.
    fn symbols(&self, sh: &Shell, object: &Path, filter: &str) -> Result<Vec<String>> {
        let nm = self.tool(sh, "nm").args(["--extern-only", "--portability", filter]).arg(object);
        Ok(nm.read()?.lines().filter_map(|line| line.split(' ').next()).map(Into::into).collect())
    }
}

/// Returns the bytes of `libtilewright.a`.
pub(crate) fn build(sh: &Shell, target: &Target) -> Result<Vec<u8>> {
    let library = compile(sh, target)?;
    let scratch = tempfile::tempdir()?;
    let object = scratch.path().join("tilewright.o");
    let archive = scratch.path().join("libtilewright.a");
    seal(sh, target, &library, &object)?;
    target.tool(sh, "ar").arg("crsD").args([&archive, &object]).run()?;
    Ok(sh.read_binary_file(archive)?)
}

/// Builds Rust's own static library, and returns its path.
fn compile(sh: &Shell, target: &Target) -> Result<PathBuf> {
    let (dir, triple) = (crate::target_dir(sh), &target.triple);
    cmd!(sh, "cargo rustc --crate-type staticlib --target {triple} --target-dir {dir} {SEALED...}")
        .run()?;
    Ok(dir.join(triple).join("sealed/libtilewright_ffi.a"))
}

/// Merges what the exports reach in `library` into `object`, and makes all else in it local.
fn seal(sh: &Shell, target: &Target, library: &Path, object: &Path) -> Result<()> {
    let merge = |arguments: &[String]| -> Result<()> {
        // A group of sections could be swapped for a namesake in the user's link, so dissolve them.
        let ld = target.tool(sh, "ld").args(["-r", "--force-group-allocation"]).args(arguments);
        ld.arg(library).arg("-o").arg(object).run()?;
        // Bitcode in an object sends binutils to a plugin, which may be too old to read it.
        let objcopy = target.tool(sh, "objcopy").args(["-R", ".llvmbc", "-R", ".llvmcmd"]);
        Ok(objcopy.arg(object).run()?)
    };

    merge(&["--whole-archive".into()])?;
    let mut exports = target.symbols(sh, object, "--defined-only")?;
    exports.retain(|name| EXPORTED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)));
    let for_each_export = |option| exports.iter().map(move |name| format!("{option}={name}"));

    merge(&Vec::from_iter(for_each_export("--undefined").chain(["--gc-sections".into()])))?;
    target.tool(sh, "objcopy").args(for_each_export("--keep-global-symbol")).arg(object).run()?;

    let undefined = target.symbols(sh, object, "--undefined-only")?;
    ensure!(
        undefined.is_empty(),
        "the archive needs {}: avoid the call, or define it in ffi/src/runtime.rs",
        undefined.join(", ")
    );
    Ok(())
}
