//! Between text and tokens, in the form of conversation that SmolLM2 was trained on.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kitoken::Kitoken;
use serde_json::{Map, from_value, json};
use tilewright::weights::WeightFile;

use crate::metadata;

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

    /// Makes the same from a GGUF file's metadata.
    pub fn of_gguf(file: &WeightFile) -> Result<Self> {
        /// The type of a token that no text spells.
        const CONTROL: u8 = 3;
        let of = |key| metadata(file, &format!("tokenizer.ggml.{key}"));
        ensure!(of("model")? == "gpt2" && of("pre")? == "smollm", "its tokenizer is not SmolLM2's");
        let (tokens, types): (Vec<String>, Vec<u8>) =
            (from_value(of("tokens")?)?, from_value(of("token_type")?)?);
        let special = tokens.iter().zip(types).enumerate().filter(|(_, (_, ty))| *ty == CONTROL).map(|(id, (text, _))| {
            json!({ "id": id, "content": text, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false })
        });
        let bytes = json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true, "use_regex": true });
        let vocabulary =
            Map::from_iter(tokens.iter().enumerate().map(|(id, text)| (text.clone(), id.into())));
        let tokenizer = json!({
            "added_tokens": Vec::from_iter(special),
            "pre_tokenizer": { "type": "Sequence", "pretokenizers": [{ "type": "Digits", "individual_digits": true }, bytes] },
            "decoder": bytes,
            "model": { "type": "BPE", "vocab": vocabulary, "merges": of("merges")? },
        });
        Ok(Self(Kitoken::from_tokenizers_slice(tokenizer.to_string().as_bytes())?))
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
