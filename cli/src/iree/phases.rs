//! Compiles in two runs of IREE's compiler, with our rewriting between them.

use std::{
    ffi::OsString,
    fs,
    io::{self, BufWriter, Write},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::flags::Given;
use super::library::Library;
use super::rewrite::{self, Options, Outcome, Reason};
use super::{COMPILER, compiler, run, survey, with};
use crate::files::tell;

/// Compiles with our calls in the place of the contractions that gain by them. It does nothing with a
/// module that cannot be rewritten.
pub fn compile(
    given: &Given,
    library: &Library,
    arguments: &[OsString],
    quantizes: bool,
) -> Result<Option<Vec<Outcome>>> {
    let mut file = NamedTempFile::with_suffix(".mlir").context("cannot create a temporary file")?;
    let Some(later) = given.with_source(file.path()) else { return Ok(None) };
    let flags = given.additions(library)?;
    let flags_for = |tiles: bool| Vec::from_iter(flags.iter().filter(|it| tiles || !it.tiles()));

    let earlier = with(&with(arguments, &flags_for(false)), &given.preprocessing());
    let printed = compiler().args(with(&earlier, &rewrite::FLAGS)).output()?;
    let (text, rounding) = (String::from_utf8_lossy(&printed.stdout), given.rounding());
    let module = rewrite::rewrite(&text, &Options { library, rounding, quantizes });
    let Some(module) = module.filter(|_| printed.status.success()) else { return Ok(None) };

    let mut attempt = || -> Result<Option<Reason>> {
        module.write(&mut BufWriter::new(&mut file)).context("cannot write a temporary file")?;
        let later =
            with(&with(&later, &flags_for(module.has_marks)), &["--compile-from=preprocessing"]);
        let has_tiles = module.outcomes.iter().any(|it| it.is_tiled == Ok(true));
        if has_tiles && !survey::has_every_kernel(&later, library, rounding) {
            return Ok(Some("the module needs an mmt4d that the library lacks"));
        }
        let messages = NamedTempFile::new()?;
        let (status, _) = run(given, &later, messages.reopen()?.into())?;
        let messages = String::from_utf8_lossy(&fs::read(messages)?).into_owned();
        if status.success() {
            _ = io::stderr().write_all(&[&printed.stderr, messages.as_bytes()].concat());
            return Ok(None);
        }
        let error =
            messages.lines().find(|it| it.contains("error")).map(|it| format!(": {it:.300}"));
        tell(format_args!(
            "warning: with our calls, {COMPILER} failed with {status}{}",
            error.unwrap_or_default()
        ));
        Ok(Some("the module does not compile with our calls"))
    };
    let has_calls = module.outcomes.iter().any(|it| it.is_tiled.is_ok());
    let (failure, mut outcomes) = (if has_calls { attempt()? } else { None }, module.outcomes);
    if !has_calls || failure.is_some() {
        let stock = Vec::from_iter(flags.iter().filter(|it| !it.calls_kernels()));
        super::compile(given, &with(arguments, &stock))?;
    }
    outcomes
        .iter_mut()
        .for_each(|it| it.is_tiled = it.is_tiled.and_then(|it| failure.map_or(Ok(it), Err)));
    Ok(Some(outcomes))
}
