//! `tilewright compile`: one function, written as lowered MLIR, as C or as SPIR-V.

use std::{
    fmt::Display,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use tilewright::{
    Executable, Target,
    compiler::{Lowering, Module, Program},
};

use crate::files::{self, Outputs, Source};
use crate::target::Foreign;

/// The options of a command that compiles a function.
#[derive(clap::Args)]
pub struct Function {
    /// The MLIR file, or - for standard input
    file: PathBuf,

    /// The function, if the file has several
    #[arg(long = "function", value_name = "NAME")]
    name: Option<String>,

    /// Call pack, mmt4d and unpack one after another, in place of a planned matmul
    #[arg(long)]
    no_fuse: bool,
}

impl Function {
    fn module(&self) -> Result<Module> {
        let source = Source::read(&self.file)?;
        Ok(Module::parse(&source.name, source.text)?)
    }

    fn lowering(&self) -> Lowering {
        if self.no_fuse { Lowering::Microkernels } else { Lowering::Planned }
    }

    /// Compiles it, and prints the remarks.
    pub fn program(&self, target: Target) -> Result<Program> {
        let program = self.module()?.compile_with(self.name.as_deref(), target, self.lowering())?;
        report(program.remarks())?;
        Ok(program)
    }
}

fn report(remarks: impl IntoIterator<Item: Display>) -> io::Result<()> {
    remarks.into_iter().try_for_each(|remark| writeln!(io::stderr(), "{remark}"))
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    function: Function,

    /// What to write
    #[arg(long, value_name = "FORM")]
    emit: Form,

    #[command(flatten)]
    cpu: Foreign,

    /// The file to write. MLIR goes to standard output without one
    #[arg(short, long, value_name = "OUT")]
    output: Option<PathBuf>,

    /// With --emit c, keep the large constants in this file, packed for the target
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Form {
    /// The lowered IR that `run` executes
    Mlir,
    /// OUT, and its header beside it
    C,
    /// A Vulkan compute module
    Spirv,
}

pub fn main(args: Args) -> Result<()> {
    let (function, target) = (&args.function, args.cpu.target(|named| named)?);
    let output = args.output.as_deref().filter(|path| *path != "-");
    ensure!(args.weights.is_none() || matches!(args.emit, Form::C), "--weights needs --emit c");
    match args.emit {
        Form::Mlir => {
            let (module, remarks) =
                function.module()?.lower(function.name.as_deref(), target, function.lowering())?;
            report(remarks)?;
            match output {
                Some(path) => write_all(&[(path, module.to_string().as_bytes())]),
                None => files::print(|out| write!(out, "{module}")),
            }
        }
        Form::C => {
            let source = output.context("--emit c writes two files, so it needs -o FILE.c")?;
            ensure!(
                !files::is_stream(source),
                "--emit c writes two files, so -o must name a regular file, and not {}",
                source.display()
            );
            let header = source.with_extension("h");
            ensure!(header != source, "-o names the C file, and its header goes beside it");
            let name = header.file_name().and_then(|name| name.to_str());
            let name = name.with_context(|| format!("C cannot include {header:?}"))?;
            let program = function.program(target)?;
            let (c, weights) = match args.weights {
                Some(_) => Executable::to_c_and_weights(program, name, target)?,
                None => (program.to_c(name)?, Vec::new()),
            };
            let mut files = vec![(source, c.source.as_bytes()), (&header, c.header.as_bytes())];
            files.extend(args.weights.as_deref().map(|path| (path, &weights[..])));
            write_all(&files)
        }
        Form::Spirv => {
            let path =
                output.context("--emit spirv writes a binary file, so it needs -o FILE.spv")?;
            let (words, remarks) =
                function.module()?.to_spirv_with_remarks(function.name.as_deref())?;
            report(remarks)?;
            write_all(&[(path, bytemuck::cast_slice(&words))])
        }
    }
}

fn write_all(files: &[(&Path, &[u8])]) -> Result<()> {
    let mut outputs = Outputs::default();
    for (path, contents) in files {
        outputs.stage(path, |out| out.write_all(contents))?;
    }
    outputs.commit()
}
