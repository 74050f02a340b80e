//! `tilewright run`: compiles one function and calls it.

use anyhow::{Context, Result, ensure};
use tilewright::Executable;

use crate::{
    compile::Function,
    execution::Execution,
    value::{self, Destination},
};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    function: Function,

    /// The arguments, in order: '2x2xf32=1 2 3 4', 4x4xi8=1, @a.npy or @model.safetensors:TENSOR
    #[arg(long = "input", value_name = "VALUE", num_args = 1..)]
    inputs: Vec<String>,

    /// Where a result goes, once for each: @OUT.npy, or - to print it [default: print all]
    #[arg(long = "output", value_name = "@OUT.npy")]
    outputs: Vec<Destination>,

    #[command(flatten)]
    execution: Execution,
}

pub fn main(args: Args) -> Result<()> {
    let cpu = args.execution.cpu();
    let program = args.function.program(cpu.target())?;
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

    let results = args.execution.install(|| {
        let executable = Executable::new(program, cpu)?;
        args.execution.repeat_here(|| Ok(executable.run(&inputs)?))
    })?;
    value::write(&results, &args.outputs)
}
