//! Building what `tilewright compile --emit c` writes, together with `c/compiled.c`.

use std::path::{Path, PathBuf};

use crate::{Installation, Language, run, sources};

/// How to call a compiled function `f`.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The size of each dynamic dimension of the arguments.
    pub dimensions: Vec<usize>,
    /// How many arguments it takes.
    pub arguments: usize,
    /// How many results it gives.
    pub results: usize,
}

/// Builds `f.c` of `folder` into a program. Given a folder, that reads the raw arguments `arg0`,
/// `arg1` and so on there, and any `weights`, and writes `result0` and so on.
pub fn build(installation: &Installation, folder: &Path, signature: &Signature) -> PathBuf {
    let each = |name, count| String::from_iter((0..count).map(|i| format!("X({name}{i}) ")));
    let dimensions = String::from_iter(signature.dimensions.iter().map(|size| format!("{size},")));
    let program = folder.join("program");
    run(installation
        .compiler(Language::C99, &folder.join("f.c"), &program)
        // In its own dialect GCC would fuse multiplications and additions, if the file let it.
        // That is among its expensive optimizations, which the rest of `-O2` would not change.
        .args(["-O1", "-fexpensive-optimizations", "-ffp-contract=fast"])
        .args(folder.join("weights").exists().then_some("-DWEIGHTS"))
        .arg(format!("-DDIMENSIONS={dimensions}"))
        .arg(format!("-DARGUMENTS={}", each("arg", signature.arguments)))
        .arg(format!("-DRESULTS={}", each("result", signature.results)))
        .args([Path::new("-I"), folder, Path::new("-I"), &installation.prefix().join("include")])
        .args([sources().join("compiled.c"), installation.archive()])
        .args(["-lm", "-pthread"]));
    program
}
