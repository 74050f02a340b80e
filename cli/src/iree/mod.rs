//! `tilewright iree-compile`: stock IREE's compiler, with our kernels in place of its own.

mod flags;
mod library;
pub mod link;
mod phases;
mod report;
mod rewrite;
mod survey;

use std::{
    env,
    ffi::OsString,
    fs::{self, File},
    io,
    path::Path,
    process::{Command, ExitStatus, Stdio},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use tempfile::{NamedTempFile, TempPath};

use crate::files::{self, tell};
use flags::{Flag, Given};
use library::Library;
use link::Dispatch;

const COMPILER: &str = "iree-compile";
/// The release that the flags and the tuning spec are written for.
const TRIED_RELEASE: &str = "3.14";

#[derive(clap::Args)]
pub struct Args {
    /// Print the flags that would be added, one to a line, and compile nothing
    #[arg(long)]
    dry_run: bool,
    /// Run constant 4-bit weights on our quantized kernels, which round the activations to 8 bits
    #[arg(long)]
    quantize_activations: bool,
    /// iree-compile's arguments
    #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
    arguments: Vec<OsString>,
}

pub fn main(Args { dry_run, quantize_activations, mut arguments }: Args) -> Result<()> {
    // clap leaves an option of ours among the arguments if it comes after the first of them.
    let mut is_late = |option: &str| arguments.extract_if(.., |it| it == option).count() > 0;
    let dry_run = dry_run | is_late("--dry-run");
    let quantizes = quantize_activations | is_late("--quantize-activations");
    let _copies = copy_pipes(&mut arguments)?;
    let given = Given::new(&arguments);
    if !dry_run {
        check_version()?;
        given.check_output()?;
    }
    let library = given.library()?;
    if let Some(library) = library.as_ref().filter(|_| !dry_run && !given.steers())
        && let Some(outcomes) = phases::compile(&given, library, &arguments, quantizes)?
    {
        tell(report::of_contractions(&outcomes));
        return Ok(());
    }

    ensure!(
        !quantizes,
        "--quantize-activations needs one source file, compiled whole for one CPU, with no flag for tiling \
         or ukernels and no --dry-run"
    );
    let flags = library.map_or(Ok(Vec::new()), |it| for_tiles(&given, &it, &arguments))?;
    if dry_run {
        let lines = flags.iter().map(Flag::quoted).collect::<Result<Vec<_>>>()?;
        return files::print(|out| lines.iter().try_for_each(|line| writeln!(out, "{line}")));
    }
    tell(report::of_dispatches(&compile(&given, &with(&arguments, &flags))?));
    Ok(())
}

/// The flags that have IREE tile every contraction, or else none.
fn for_tiles(given: &Given, library: &Library, arguments: &[OsString]) -> Result<Vec<Flag>> {
    let mut flags = given.additions(library)?;
    if !survey::has_every_kernel(&with(arguments, &flags), library, given.rounding()) {
        flags.retain(|flag| !flag.calls_kernels());
    }
    Ok(flags)
}

/// The one on the PATH, or else beside this program, as in an environment of pip's that is not activated.
fn compiler() -> Command {
    let beside = env::current_exe().ok().map(|it| it.with_file_name(""));
    let path =
        env::join_paths(env::split_paths(&env::var_os("PATH").unwrap_or_default()).chain(beside));
    let mut command = Command::new(COMPILER);
    command.envs(path.map(|it| ("PATH", it)));
    command
}

/// Runs the compiler, which must succeed, and gives the module's dispatches.
fn compile(given: &Given, arguments: &[OsString]) -> Result<Vec<Dispatch>> {
    let (status, dispatches) = run(given, arguments, Stdio::inherit())?;
    ensure!(status.success(), "{COMPILER} failed with {status}");
    Ok(dispatches)
}

/// Only a link's failure is an error here. The compiler's own report of that lies under pages of IR.
fn run(
    given: &Given,
    arguments: &[OsString],
    errors: Stdio,
) -> Result<(ExitStatus, Vec<Dispatch>)> {
    let report = NamedTempFile::new().context("cannot create a temporary file")?;
    let status = compiler()
        .args(arguments)
        .stderr(errors)
        .env(link::REPORT, report.path())
        .envs(given.value(flags::LINKER).map(|linker| (link::LINKER, linker)))
        .status()
        .with_context(|| format!("cannot run {COMPILER}"))?;
    Ok((status, link::read_report(&fs::read_to_string(report.path())?)?))
}

/// Ours come last, where the linker hook takes the place of a linker that the user names.
fn with(arguments: &[OsString], flags: &[impl ToString]) -> Vec<OsString> {
    let end = arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    let flags = Vec::from_iter(flags.iter().map(|flag| flag.to_string().into()));
    [&arguments[..end], &flags, &arguments[end..]].concat()
}

/// The compiler runs more than once, so it gets a temporary file in place of an input that can be read once.
fn copy_pipes(arguments: &mut [OsString]) -> Result<Vec<TempPath>> {
    let (mut copies, mut is_output) = (Vec::new(), false);
    for argument in arguments {
        let text = argument.to_string_lossy().into_owned();
        let (sigil, name) = text.split_at(usize::from(text.starts_with('@')));
        let path = Path::new(if name == "-" { "/dev/stdin" } else { name });
        if !is_output && files::is_stream(path) && !path.is_dir() {
            let mut copy = NamedTempFile::new()?;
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
    let output = match compiler().arg("--version").output() {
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
