//! A model's `config.json`.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};

/// The sizes and constants of a model, under the names that Hugging Face gives them.
#[derive(Clone, serde::Deserialize)]
pub struct Config {
    model_type: String,
    pub(crate) vocab_size: usize,
    pub(crate) hidden_size: usize,
    pub(crate) intermediate_size: usize,
    pub(crate) num_hidden_layers: usize,
    pub(crate) num_attention_heads: usize,
    pub(crate) num_key_value_heads: usize,
    pub(crate) rms_norm_eps: f32,
    pub(crate) rope_theta: f32,
    pub(crate) tie_word_embeddings: bool,
    /// The most tokens that a context holds.
    pub max_position_embeddings: usize,
    /// The token that ends an answer.
    pub eos_token_id: u32,
    rope_scaling: Option<serde::de::IgnoredAny>,
    #[serde(default)]
    attention_bias: bool,
    #[serde(default)]
    mlp_bias: bool,
}

impl Config {
    /// Reads the one in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join("config.json");
        let read = || serde_json::from_slice::<Self>(&fs::read(&path)?)?.checked();
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn checked(self) -> Result<Self> {
        let extras = self.rope_scaling.is_some() || self.attention_bias || self.mlp_bias;
        ensure!(self.model_type == "llama" && !extras, "the model is not a plain Llama");
        let (width, heads) = (self.hidden_size, self.num_attention_heads);
        let divides = width.is_multiple_of(heads) && heads.is_multiple_of(self.num_key_value_heads);
        ensure!(
            width > 0 && divides && self.head_size().is_multiple_of(2),
            "the heads do not fit the width"
        );
        Ok(self)
    }

    pub(crate) fn head_size(&self) -> usize {
        self.hidden_size / self.num_attention_heads
    }

    /// The numbers in one token's keys, and in its values.
    pub(crate) fn key_size(&self) -> usize {
        self.head_size() * self.num_key_value_heads
    }
}
