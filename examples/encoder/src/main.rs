//! Prints how alike some sentences are, or their embeddings.

use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;
use tilewright_encoder::{Encoder, Precision, Tokenizer};

/// Compares sentences with the first, by sentence-transformers/all-MiniLM-L6-v2.
#[derive(Parser)]
#[command(name = "encoder")]
struct Args {
    /// The folder of tokenizer.json and model.safetensors
    model: PathBuf,

    /// What to embed
    #[arg(required = true)]
    sentences: Vec<String>,

    /// Multiply bytes, which is faster and a little less accurate
    #[arg(long)]
    int8: bool,

    /// Print the 384 numbers of each sentence instead
    #[arg(long)]
    embeddings: bool,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let tokenizer = Tokenizer::load(&args.model)?;
    let tokens: Vec<_> =
        args.sentences.iter().map(|it| tokenizer.tokens(it)).collect::<Result<_>>()?;
    let precision = if args.int8 { Precision::Int8 } else { Precision::F32 };
    let embeddings = Encoder::load(&args.model, precision)?.embed(&tokens)?;

    for (sentence, embedding) in args.sentences.iter().zip(&embeddings) {
        if args.embeddings {
            writeln!(io::stdout(), "{embedding:?}")?;
        } else {
            let cosine: f32 = embedding.iter().zip(&embeddings[0]).map(|(a, b)| a * b).sum();
            writeln!(io::stdout(), "{cosine:5.2}  {sentence}")?;
        }
    }
    Ok(())
}
