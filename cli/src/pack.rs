//! `tilewright pack`: writes a model's matrices in the order that the kernels read.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use tilewright::{
    Cpu, Quantization,
    weights::{Tensor, WeightFile},
};

use crate::{
    files::{self, Outputs, tell},
    target::Foreign,
};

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

    /// The matrices whose names hold TEXT are K×N, as GPT-2's are: store them transposed, as N×K
    #[arg(long, value_name = "TEXT")]
    transpose: Vec<String>,

    #[command(flatten)]
    cpu: Foreign,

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
    let target = args.cpu.target(|named| Cpu::detect().restrict(named.features).target())?;
    let mut model = WeightFile::open(&args.model)
        .with_context(|| format!("cannot read {}", args.model.display()))?;
    if !args.only_changes_tiles(&model) {
        model.paths().iter().for_each(|path| _ = files::input(path));
    }
    for text in &args.except {
        let is_found = model.tensors().any(|tensor| tensor.name().contains(text));
        ensure!(is_found, "--except: no tensor has `{text}` in its name");
    }
    transpose(&mut model, &args.transpose).context("--transpose")?;

    let (mut started, count) = (0, model.tensors().len());
    let progress = |tensor: Tensor<'_>| {
        started += 1;
        if !args.quiet {
            tell(format_args!("[{started}/{count}] {} {:?}", tensor.name(), tensor.shape()));
        }
        args.shortfall(tensor).inspect(|what| tell(format_args!("warning: {what}")));
    };
    let mut outputs = Outputs::default();
    outputs.stage(&args.output, |out| {
        model.pack_for(out, target, |it| args.format_of(it), progress)
    })?;
    outputs.commit()
}

impl Args {
    /// Whether `model` is a packed file that loses nothing by being packed again in its own place.
    fn only_changes_tiles(&self, model: &WeightFile) -> bool {
        let is_packed = model.paths().len() == 1 && model.tensors().any(|it| it.is_packed());
        is_packed && self.quantize.is_none() && self.transpose.is_empty()
    }

    /// The format that `tensor` is asked to have.
    fn format_of(&self, tensor: Tensor<'_>) -> Option<Quantization> {
        let format = match self.quantize? {
            Format::Q4 => Quantization::Q4_0,
            Format::Q8 => Quantization::Q8_0,
        };
        let is_excepted = self.except.iter().any(|text| tensor.name().contains(text));
        (!is_excepted).then_some(Quantization { group: self.group, ..format })
    }

    /// What is not done for `tensor`, though the user would expect it.
    fn shortfall(&self, tensor: Tensor<'_>) -> Option<String> {
        let asked = self.format_of(tensor).filter(|_| tensor.shape().len() > 1);
        match (tensor.check_weights(), asked, tensor.weight_format()) {
            (Err(why), Some(_), _) => Some(format!("copied, not quantized: {why}")),
            (Err(why), ..) if tensor.element().is_err() => {
                Some(format!("copied, not packed: {why}"))
            }
            (_, Some(asked), Some(own))
                if own.grouped().is_none_or(|own| own.bits != asked.bits) =>
            {
                Some(format!("`{}` is quantized already, and keeps its format", tensor.name()))
            }
            _ => None,
        }
    }
}

/// Transposes each matrix that has one of `texts` in its name.
fn transpose(model: &mut WeightFile, texts: &[String]) -> Result<()> {
    let matrices = model.tensors().filter(|tensor| tensor.shape().len() == 2);
    let mut names = Vec::from_iter(matrices.map(|tensor| tensor.name().to_owned()));
    names.retain(|name| texts.iter().any(|text| name.contains(text)));
    for text in texts {
        ensure!(names.iter().any(|name| name.contains(text)), "no matrix has `{text}` in its name");
    }
    Ok(names.iter().try_for_each(|name| model.transpose(name))?)
}

fn parse_group(text: &str) -> Result<usize, &'static str> {
    match text.parse::<usize>() {
        Ok(size) if size > 0 && size.is_multiple_of(32) => Ok(size),
        _ if text == "row" => Ok(usize::MAX),
        _ => Err("expected a multiple of 32, or `row`"),
    }
}
