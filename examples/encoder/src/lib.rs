//! all-MiniLM-L6-v2, which turns a sentence into a vector that stands for its meaning.
#![forbid(unsafe_code)]

mod linear;
mod model;
mod rows;
mod tokenizer;

pub use linear::Precision;
pub use model::{Encoder, WIDTH};
pub use tokenizer::Tokenizer;
