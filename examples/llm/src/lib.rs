//! A language model of the Llama family, such as SmolLM2, with every matmul done by tilewright.

mod attention;
mod chat;
mod config;
mod model;

pub use chat::Chat;
pub use config::Config;
pub use model::{Context, Model};

/// The token with the greatest logit.
pub fn likeliest(logits: &[f32]) -> u32 {
    (0..).zip(logits).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(token, _)| token)
}
