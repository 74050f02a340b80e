//! `tilewright opt`: MLIR in, passes, MLIR out.

use std::{io::Write, path::Path};

use anyhow::{Context, Result, bail};
use tilewright::compiler;

use crate::files::{self, Outputs, Source};

#[derive(clap::Args)]
#[command(
    override_usage = "tilewright opt [FILE] [-o OUT] [FLAG]...",
    after_help = format!("Passes and flags:\n{}", compiler::pass_help()),
)]
pub struct Args {
    /// The MLIR file [default: standard input] and iree-opt's flags, in any order
    #[arg(value_name = "FILE|FLAG", allow_hyphen_values = true)]
    words: Vec<String>,
}

pub fn main(args: Args) -> Result<()> {
    let Request { input, output, flags } = Request::parse(args.words)?;
    // A mistyped flag should not wait for standard input to end.
    compiler::opt("", "", &flags)?;
    let source = Source::read(input.as_deref().unwrap_or("-").as_ref())?;
    let text = compiler::opt(&source.name, source.text, &flags)?;
    let write = |out: &mut dyn Write| out.write_all(text.as_bytes());
    match output.as_deref() {
        None | Some("-") => files::print(write),
        Some(path) => {
            let mut outputs = Outputs::default();
            outputs.stage(Path::new(path), write)?;
            outputs.commit()
        }
    }
}

/// The command line, with the files told apart from the compiler's flags. Clap cannot do that: the
/// flags take one dash or two, and their order is the order of the passes.
#[derive(Default)]
struct Request {
    input: Option<String>,
    output: Option<String>,
    flags: Vec<String>,
}

impl Request {
    fn parse(words: Vec<String>) -> Result<Self> {
        let mut request = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let mut value = || words.next().with_context(|| format!("`{word}` needs a value"));
            let flag = word.trim_start_matches('-');
            if word == "-" || flag == word {
                if let Some(first) = &request.input {
                    bail!("opt reads one file, but was given `{first}` and `{word}`");
                }
                request.input = Some(word);
            } else if flag == "o" {
                request.output = Some(value()?);
            } else if let Some(path) = flag.strip_prefix("o=") {
                request.output = Some(path.to_owned());
            } else if flag == "pass-pipeline" {
                request.flags.push(format!("{word}={}", value()?));
            } else {
                request.flags.push(word);
            }
        }
        Ok(request)
    }
}
