//! A language model of the Llama family, such as SmolLM2, with every matmul done by tilewright.

mod attention;
mod chat;
mod config;
mod model;

pub use chat::Chat;
pub use config::Config;
pub use model::{Context, Model};
use tilewright::weights::{Value, WeightFile};

/// One value of a GGUF file's metadata, as a model's folder would have it.
fn metadata(file: &WeightFile, key: &str) -> anyhow::Result<serde_json::Value> {
    fn json(value: Value) -> serde_json::Value {
        match value {
            Value::Integer(number) => i64::try_from(number).ok().into(),
            Value::Float(number) => number.into(),
            Value::Text(text) => text.into(),
            Value::Array(values) => values.into_iter().map(json).collect(),
            _ => serde_json::Value::Null,
        }
    }
    Ok(json(file.metadata(key)?))
}

/// The token with the greatest logit.
pub fn likeliest(logits: &[f32]) -> u32 {
    (0..).zip(logits).max_by(|a, b| a.1.total_cmp(b.1)).map_or(0, |(token, _)| token)
}
