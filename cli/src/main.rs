//! The `tilewright` program: its commands, and how their errors reach the user.
#![forbid(unsafe_code)]

mod bench;
mod compile;
mod execution;
mod files;
mod generate;
mod iree;
mod kernels;
mod matmul;
mod opt;
mod pack;
mod run;
mod target;
mod value;

use std::process::ExitCode;

use clap::Parser;
use tilewright::compiler;

/// Matmul microkernels, and a compiler that lowers MLIR matmuls to them.
#[derive(Parser)]
#[command(name = "tilewright", version)]
enum Command {
    /// Compile an MLIR function and run it on this CPU
    Run(run::Args),
    /// Multiply two matrices, or batches of them
    Matmul(matmul::Args),
    /// Pack a model's matrices, and perhaps quantize them, into a file that loads with no copy
    Pack(pack::Args),
    /// Apply passes to MLIR and print the result, as iree-opt does
    Opt(opt::Args),
    /// Compile an MLIR function, and write it as lowered MLIR, C or SPIR-V
    Compile(compile::Args),
    /// Run IREE's iree-compile so that the module calls our kernels
    IreeCompile(iree::Args),
    /// List the catalog, and what this CPU picks from it
    Kernels(kernels::Args),
    /// Print one kernel's generated source
    Gen(generate::Args),
    /// Time the kernels of this CPU, as a share of its measured peak
    Bench(bench::Args),
}

fn run(command: Command) -> anyhow::Result<()> {
    match command {
        Command::Run(args) => run::main(args),
        Command::Matmul(args) => matmul::main(args),
        Command::Pack(args) => pack::main(args),
        Command::Opt(args) => opt::main(args),
        Command::Compile(args) => compile::main(args),
        Command::IreeCompile(args) => iree::main(args),
        Command::Kernels(args) => kernels::main(args),
        Command::Gen(args) => generate::main(args),
        Command::Bench(args) => bench::main(args),
    }
}

/// Clap by itself would take help that could not be written for a success.
fn explain(usage: clap::Error) -> anyhow::Result<()> {
    if usage.use_stderr() {
        usage.exit();
    }
    files::print(|_| usage.print())
}

fn main() -> ExitCode {
    let outcome = match iree::link::is_asked_for() {
        true => iree::link::main(),
        false => Command::try_parse().map_or_else(explain, run),
    };
    let Err(error) = outcome else { return ExitCode::SUCCESS };
    let is_report = error.downcast_ref().is_some_and(compiler::Error::is_located);
    let prefix = if is_report { "" } else { "error: " };
    files::tell(format_args!("{prefix}{error:#}"));
    ExitCode::FAILURE
}
