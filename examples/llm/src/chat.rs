//! Between text and tokens, in the form of conversation that SmolLM2 was trained on.

use std::path::Path;

use anyhow::{Context, Result};
use kitoken::Kitoken;

const SYSTEM: &str = "You are a helpful AI assistant named SmolLM, trained by Hugging Face";

/// A model's tokenizer.
pub struct Chat(Kitoken);

impl Chat {
    /// Reads the `tokenizer.json` in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join("tokenizer.json");
        let tokenizer = Kitoken::from_tokenizers_file(&path);
        tokenizer.map(Self).with_context(|| format!("cannot read {}", path.display()))
    }

    /// The tokens that come before the answer to `question`.
    pub fn prompt(&self, question: &str) -> Result<Vec<u32>> {
        let before = format!("<|im_start|>system\n{SYSTEM}<|im_end|>\n<|im_start|>");
        // The question is only text, even if it spells a special token.
        Ok([
            self.0.encode(before, true)?,
            self.0.encode(format!("user\n{question}"), false)?,
            self.0.encode("<|im_end|>\n<|im_start|>assistant\n", true)?,
        ]
        .concat())
    }

    /// The UTF-8 of a token, which may be part of a character.
    pub fn bytes(&self, token: u32) -> Result<Vec<u8>> {
        Ok(self.0.decode([token], true)?)
    }
}
