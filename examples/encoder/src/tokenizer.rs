//! From text to tokens.

use std::path::Path;

use anyhow::{Context, Result};
use kitoken::{Definition, Kitoken};

/// The tokens that start and end a sentence.
const ENDS: [u32; 2] = [101, 102];
/// The model's authors cut a sentence to this many tokens.
const LONGEST: usize = 256;

/// The model's tokenizer.
pub struct Tokenizer(Kitoken);

impl Tokenizer {
    /// Reads the `tokenizer.json` in `folder`.
    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join("tokenizer.json");
        let mut definition = Definition::from_tokenizers_file(&path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        // The file asks for 128 tokens, whatever the text.
        definition.config.processing.clear();
        Ok(Self(Kitoken::from_definition(definition)?))
    }

    /// The tokens of a sentence. It is only text, even if it spells a special token.
    pub fn tokens(&self, sentence: &str) -> Result<Vec<u32>> {
        let words = self.0.encode(sentence, false)?.into_iter().take(LONGEST - ENDS.len());
        Ok([ENDS[0]].into_iter().chain(words).chain([ENDS[1]]).collect())
    }
}
