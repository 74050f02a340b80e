//! Asks the model one question, and prints its answer and its speed.

use std::io::{self, Write};
use std::{path::PathBuf, time::Instant};

use anyhow::{Context as _, Result};
use clap::{Parser, ValueEnum};
use tilewright::{Quantization, weights::WeightFile};
use tilewright_llm::{Chat, Config, Context, Model, likeliest};

/// Asks a language model one question, such as HuggingFaceTB/SmolLM2-135M-Instruct.
#[derive(Parser)]
#[command(name = "llm")]
struct Args {
    /// A GGUF file, or the folder of config.json, tokenizer.json and model.safetensors
    model: PathBuf,

    /// What to ask
    #[arg(default_value = "Explain in 2 sentences why the sky is blue.")]
    question: String,

    /// Take the weights from this file, such as one that `tilewright pack` wrote
    #[arg(long, value_name = "FILE")]
    weights: Option<PathBuf>,

    /// Quantize the weights as they are loaded
    #[arg(long, value_name = "FORMAT")]
    quantize: Option<Format>,

    /// Stop after N tokens
    #[arg(long, value_name = "N", default_value_t = 256)]
    tokens: usize,

    /// Use N threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Q4,
    Q8,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let pool = rayon::ThreadPoolBuilder::new().num_threads(args.threads.map_or(0, usize::from));
    // Inside the pool, no matmul has to be handed over to it.
    pool.build()?.install(|| answer(&args))
}

fn answer(args: &Args) -> Result<()> {
    let of_gguf = |file| anyhow::Ok((Config::of_gguf(&file)?, Chat::of_gguf(&file)?));
    let (config, chat) = if args.model.is_dir() {
        (Config::load(&args.model)?, Chat::load(&args.model)?)
    } else {
        let read = WeightFile::open(&args.model).map_err(Into::into).and_then(of_gguf);
        read.with_context(|| format!("cannot read {}", args.model.display()))?
    };
    let prompt = chat.prompt(&args.question)?;
    let format = args.quantize.map(|format| match format {
        Format::Q4 => Quantization::Q4_0,
        Format::Q8 => Quantization::Q8_0,
    });

    let (start, path) = (Instant::now(), args.weights.as_ref().unwrap_or(&args.model));
    let cannot_read = || format!("cannot read {}", path.display());
    let file = WeightFile::open(path).with_context(cannot_read)?;
    let model = Model::load(&config, &file, format).with_context(cannot_read)?;
    let loading = start.elapsed();

    let (start, mut context) = (Instant::now(), Context::default());
    let mut token = likeliest(&model.feed(&mut context, &prompt)?);
    let reading = rate(prompt.len(), start);

    let most = args.tokens.min(config.max_position_embeddings - prompt.len());
    let (start, mut count, mut out) = (Instant::now(), 0, io::stdout());
    while token != config.eos_token_id && count < most {
        out.write_all(&chat.bytes(token)?)?;
        out.flush()?;
        token = likeliest(&model.feed(&mut context, &[token])?);
        count += 1;
    }
    let writing = rate(count, start);
    writeln!(out)?;
    Ok(writeln!(io::stderr(), "loading: {loading:.1?}\nprompt: {reading}\nanswer: {writing}")?)
}

fn rate(tokens: usize, start: Instant) -> String {
    format!("{tokens} tokens, {:.1} tokens/s", tokens as f64 / start.elapsed().as_secs_f64())
}
