//! `tilewright iree-compile`: stock IREE's compiler, with our kernels in place of its own.

mod flags;
mod library;
pub mod link;

use std::{
    collections::BTreeMap,
    ffi::OsString,
    fs,
    io::{self, Write},
    process::Command,
};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::files;
use flags::Given;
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
    let given = Given::new(&arguments);
    if dry_run || late_dry_runs > 0 {
        let lines =
            given.additions()?.iter().map(flags::Flag::quoted).collect::<Result<Vec<_>>>()?;
        return files::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")));
    }
    check_version()?;

    // Ours come last, where the linker hook takes the place of a linker that the user names.
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.splice(end..end, given.additions()?.iter().map(|flag| flag.to_string().into()));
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
    tell(&summary(&dispatches));
    Ok(())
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
        tell(&format!(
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
             matmul that IREE tiles on this CPU, or its flags turn off data tiling or ukernels, or \
             link IREE's own"
        ),
        (some, all) => {
            format!("{some} of {all} dispatches call tilewright's kernels: {}", each.join(", "))
        }
    }
}

/// Standard output may be carrying the module. If standard error is closed, nobody wants to know.
fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
