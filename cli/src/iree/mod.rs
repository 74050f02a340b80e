//! `tilewright iree-compile`: stock IREE's compiler, with our kernels in place of its own.

mod flags;
mod library;
pub mod link;
mod survey;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs::{self, File},
    io,
    path::Path,
    process::Command,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::TempPath;

use crate::files::{self, tell};
use flags::{Flag, Given};
use link::Dispatch;

const COMPILER: &str = "iree-compile";
/// The release that the flags and the tuning spec are written for.
const TRIED_RELEASE: &str = "3.14";

#[derive(clap::Args)]
pub struct Args {
    /// Print the flags that would be added, one to a line, and compile nothing
    #[arg(long)]
    dry_run: bool,
    /// iree-compile's arguments
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

pub fn main(Args { dry_run, mut arguments }: Args) -> Result<()> {
    // clap leaves an option of ours among the arguments if it comes after the first of them.
    let late_dry_runs = arguments.extract_if(.., |argument| argument == "--dry-run").count();
    let _copies = copy_pipes(&mut arguments)?;
    let given = Given::new(&arguments);
    if dry_run || late_dry_runs > 0 {
        let flags = additions(&given, &arguments)?;
        let lines = flags.iter().map(Flag::quoted).collect::<Result<Vec<_>>>()?;
        return files::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")));
    }
    check_version()?;
    given.check_output()?;

    let arguments = with(&arguments, &additions(&given, &arguments)?);
    let report = tempfile::NamedTempFile::new().context("cannot create a temporary file")?;
    let status = Command::new(COMPILER)
        .args(arguments)
        .env(link::REPORT, report.path())
        .envs(given.value(flags::LINKER).map(|linker| (link::LINKER, linker)))
        .status()
        .with_context(|| format!("cannot run {COMPILER}"))?;

    // A link's error comes before the compiler's, which lies under pages of IR.
    let dispatches = link::read_report(&fs::read_to_string(report.path())?)?;
    ensure!(status.success(), "{COMPILER} failed with {status}");
    tell(summary(&dispatches));
    Ok(())
}

/// The flags to add. Unless we have a kernel for every call, IREE is left to write its own code.
fn additions(given: &Given, arguments: &[OsString]) -> Result<Vec<Flag>> {
    let Some(library) = given.library()? else { return Ok(Vec::new()) };
    let mut flags = given.additions(&library)?;
    let surveyed = |more: &[String]| with(&with(arguments, &flags), more);
    let missing = Vec::from_iter(survey::missing_kernels(surveyed, &library, given.rounding()));
    if !missing.is_empty() {
        tell(format_args!(
            "warning: for this CPU, the library has no fast kernel for {}, so the module keeps \
             IREE's own code",
            missing.join(" or ")
        ));
        flags.retain(|flag| !flag.calls_kernels());
    }
    Ok(flags)
}

/// Ours come last, where the linker hook takes the place of a linker that the user names.
fn with(arguments: &[OsString], flags: &[impl ToString]) -> Vec<OsString> {
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    let flags = Vec::from_iter(flags.iter().map(|flag| flag.to_string().into()));
    [&arguments[..end], &flags, &arguments[end..]].concat()
}

/// The compiler runs twice, so it gets a temporary file in place of an input that can be read once.
fn copy_pipes(arguments: &mut [OsString]) -> Result<Vec<TempPath>> {
    let (mut copies, mut is_output) = (Vec::new(), false);
    for argument in arguments {
        let text = argument.to_string_lossy().into_owned();
        let (sigil, name) = text.split_at(usize::from(text.starts_with('@')));
        let path = Path::new(if name == "-" { "/dev/stdin" } else { name });
        if !is_output && files::is_stream(path) && !path.is_dir() {
            let mut copy = tempfile::NamedTempFile::new()?;
            let copying = match name {
                "-" => io::copy(&mut io::stdin(), &mut copy),
                _ => File::open(path).and_then(|mut pipe| io::copy(&mut pipe, &mut copy)),
            };
            copying.with_context(|| format!("cannot read {name}"))?;
            files::input(path);
            *argument = format!("{sigil}{}", copy.path().display()).into();
            copies.push(copy.into_temp_path());
        }
        is_output = ["-o", "--o"].contains(&&text[..]);
    }
    Ok(copies)
}

fn check_version() -> Result<()> {
    let install = format!("pip install 'iree-base-compiler=={TRIED_RELEASE}.*'");
    let output = match Command::new(COMPILER).arg("--version").output() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => {
            bail!("there is no {COMPILER} on the PATH: get it with `{install}`")
        }
        output => output.map_err(|error| anyhow!("cannot run {COMPILER}: {error}"))?,
    };
    let banner = String::from_utf8_lossy(&output.stdout);
    let rest = banner.split_once("compiler version ").map_or("", |(_, rest)| rest);
    let version = rest.split_whitespace().next().unwrap_or("(unknown)");
    if !version.starts_with(&format!("{TRIED_RELEASE}.")) {
        tell(format_args!(
            "warning: IREE {version} is untried, and may refuse the added flags. \
             If it does, get {TRIED_RELEASE} with `{install}`"
        ));
    }
    Ok(())
}

/// How many dispatches call our kernels, or a warning if none does.
fn summary(dispatches: &[Dispatch]) -> String {
    let mut callers = BTreeMap::<&str, usize>::new();
    dispatches.iter().flatten().for_each(|kernel| *callers.entry(kernel).or_default() += 1);
    let each: Vec<_> = callers.iter().map(|(kernel, count)| format!("{count} {kernel}")).collect();
    match (dispatches.iter().filter(|kernels| !kernels.is_empty()).count(), dispatches.len()) {
        (0, 0) => "warning: no dispatch calls tilewright's kernels, as IREE linked none into an \
                   embedded library for llvm-cpu"
            .to_owned(),
        (0, all) => format!(
            "warning: no dispatch of {all} calls tilewright's kernels. Either the model has no \
             matmul that IREE tiles and we have a kernel for on this CPU, or its flags turn off data tiling or ukernels, or \
             link IREE's own"
        ),
        (some, all) => {
            format!("{some} of {all} dispatches call tilewright's kernels: {}", each.join(", "))
        }
    }
}
