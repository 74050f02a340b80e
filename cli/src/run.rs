//! `tilewright run`: compiles one function and calls it.

use std::{
    io::{self, Write},
    num::NonZeroU32,
    path::PathBuf,
    time::Instant,
};

use anyhow::{Context, Result, ensure};
use tilewright::{Cpu, Program, compiler::Module};

use crate::{
    files::Source,
    value::{self, Destination},
};

#[derive(clap::Args)]
pub struct Args {
    /// The MLIR file, or - for standard input
    file: PathBuf,

    /// The function to call, if the file has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,

    /// The arguments, in order: '2x2xf32=1 2 3 4', 4x4xi8=1, @a.npy or @model.safetensors:TENSOR
    #[arg(long = "input", value_name = "VALUE", num_args = 1..)]
    inputs: Vec<String>,

    /// Where a result goes, once for each: @OUT.npy, or - to print it [default: print all]
    #[arg(long = "output", value_name = "@OUT.npy")]
    outputs: Vec<Destination>,

    #[command(flatten)]
    execution: Execution,
}

/// The options of a command that computes something.
#[derive(clap::Args)]
pub struct Execution {
    /// Use no CPU features but these, such as avx2,fma,f16c or none [default: all that it has]
    #[arg(long, value_name = "FEATURES", value_parser = parse_cpu)]
    cpu: Option<Cpu>,

    /// Do the whole computation N times, and print the best time on standard error
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU32>,
}

pub fn main(args: Args) -> Result<()> {
    let source = Source::read(&args.file)?;
    let module = Module::parse(&source.name, &source.text)?;
    let function = args.function.as_deref().map(|name| name.trim_start_matches('@'));
    let program = Program::compile(&module, function, args.execution.cpu())?;

    let (results, given) = (program.outputs().len(), args.outputs.len());
    ensure!(
        given == 0 || given == results,
        "expected {results} --output, one for each result, but found {given}"
    );
    let inputs = args.inputs.iter().enumerate().map(|(index, text)| {
        let wanted = program.inputs().get(index).map(|ty| ty.element);
        value::read(text, wanted).with_context(|| format!("argument {}", index + 1))
    });
    let inputs = inputs.collect::<Result<Vec<_>>>()?;

    let results = args.execution.repeat(|| Ok(program.run(&inputs)?))?;
    value::write(&results, &args.outputs)
}

impl Execution {
    /// This CPU, less what `--cpu` leaves out.
    pub fn cpu(&self) -> Cpu {
        self.cpu.unwrap_or_else(Cpu::detect)
    }

    /// Computes once, or as often as `--repeat` says.
    pub fn repeat<T>(&self, mut compute: impl FnMut() -> Result<T>) -> Result<T> {
        let Some(times) = self.repeat else { return compute() };
        let mut best = f64::INFINITY;
        let mut timed = || {
            let start = Instant::now();
            compute().inspect(|_| best = best.min(start.elapsed().as_secs_f64()))
        };
        for _ in 1..times.get() {
            timed()?;
        }
        let result = timed()?;
        writeln!(io::stderr(), "best: {:.3} ms", best * 1e3)?;
        Ok(result)
    }
}

/// Reads the value of `--cpu`.
pub fn parse_cpu(list: &str) -> Result<Cpu, String> {
    let features = tilewright::Features::parse(tilewright::Arch::HOST, list);
    Ok(Cpu::detect().restrict(features.map_err(|error| error.to_string())?))
}
