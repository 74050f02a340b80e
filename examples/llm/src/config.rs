//! A model's `config.json`, or the same from a GGUF file.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use tilewright::weights::WeightFile;

use crate::metadata;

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

    /// Reads a GGUF file's metadata.
    pub fn of_gguf(file: &WeightFile) -> Result<Self> {
        let architecture = metadata(file, "general.architecture")?;
        ensure!(architecture == "llama", "the model is a {architecture}, and not a Llama");
        let of = |key| metadata(file, &format!("llama.{key}"));
        let has = |name| file.tensor(name).is_ok();
        let config = json!({
            "model_type": architecture,
            "vocab_size": file.tensor("token_embd.weight")?.shape().first(),
            "hidden_size": of("embedding_length")?,
            "intermediate_size": of("feed_forward_length")?,
            "num_hidden_layers": of("block_count")?,
            "num_attention_heads": of("attention.head_count")?,
            "num_key_value_heads": of("attention.head_count_kv")?,
            "rms_norm_eps": of("attention.layer_norm_rms_epsilon")?,
            "rope_theta": of("rope.freq_base")?,
            "tie_word_embeddings": !has("output.weight"),
            "max_position_embeddings": of("context_length")?,
            "eos_token_id": metadata(file, "tokenizer.ggml.eos_token_id")?,
            "rope_scaling": (has("rope_freqs.weight") || of("rope.scaling.factor").is_ok()).then_some(true),
            "attention_bias": has("blk.0.attn_q.bias"),
            "mlp_bias": has("blk.0.ffn_up.bias"),
        });
        serde_json::from_value::<Self>(config)?.checked()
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
