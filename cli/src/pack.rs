//! `tilewright pack`: writes a model's matrices in the order that the kernels read.

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use tilewright::{
    Cpu, Quantization,
    weights::{Tensor, WeightFile},
};

use crate::{execution::parse_cpu, files::Outputs};

#[derive(clap::Args)]
pub struct Args {
    /// A safetensors or GGUF file, the index of a model's shards, or a model's folder
    model: PathBuf,

    /// Where the packed model goes
    #[arg(short, long, value_name = "OUT.safetensors")]
    output: PathBuf,

    /// Quantize the matrices of floats
    #[arg(long, value_name = "FORMAT")]
    quantize: Option<Format>,

    /// The weights that share a scale: a multiple of 32, or `row`
    #[arg(long, value_name = "N", default_value = "32", value_parser = parse_group)]
    #[arg(requires = "quantize")]
    group: usize,

    /// Do not quantize the tensors whose names hold TEXT
    #[arg(long, value_name = "TEXT", requires = "quantize")]
    except: Vec<String>,

    /// Pack for a CPU with no features but these [default: all that this one has]
    #[arg(long, value_name = "FEATURES", value_parser = parse_cpu)]
    cpu: Option<Cpu>,

    /// Show no progress
    #[arg(short, long)]
    quiet: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Four bits and an f16 scale, as GGUF's Q4_0
    Q4,
    /// Eight bits and an f16 scale, as GGUF's Q8_0
    Q8,
}

pub fn main(args: Args) -> Result<()> {
    let model = WeightFile::open(&args.model)
        .with_context(|| format!("cannot read {}", args.model.display()))?;
    for text in &args.except {
        let is_found = model.tensors().any(|tensor| tensor.name().contains(text));
        ensure!(is_found, "--except: no tensor has `{text}` in its name");
    }
    let format = args.quantize.map(|format| match format {
        Format::Q4 => Quantization { group: args.group, ..Quantization::Q4_0 },
        Format::Q8 => Quantization { group: args.group, ..Quantization::Q8_0 },
    });
    let quantization = |tensor: Tensor<'_>| {
        format.filter(|_| !args.except.iter().any(|text| tensor.name().contains(text)))
    };

    let (mut started, count) = (0, model.tensors().len());
    let progress = |tensor: Tensor<'_>| {
        started += 1;
        if !args.quiet {
            // The file is worth finishing even if nobody is watching.
            _ = writeln!(
                io::stderr(),
                "[{started}/{count}] {} {:?}",
                tensor.name(),
                tensor.shape()
            );
        }
    };
    let (cpu, mut outputs) = (args.cpu.unwrap_or_else(Cpu::detect), Outputs::default());
    outputs.stage(&args.output, |out| model.pack(out, cpu, quantization, progress))?;
    outputs.commit()
}

fn parse_group(text: &str) -> Result<usize, &'static str> {
    match text.parse::<usize>() {
        Ok(size) if size > 0 && size.is_multiple_of(32) => Ok(size),
        _ if text == "row" => Ok(usize::MAX),
        _ => Err("expected a multiple of 32, or `row`"),
    }
}
