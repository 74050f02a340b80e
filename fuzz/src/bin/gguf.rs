//! Fuzzes the reader of GGUF files.
#![no_main]

use libfuzzer_sys::{Corpus, fuzz_target};

fuzz_target!(|bytes: &[u8]| -> Corpus {
    if !bytes.starts_with(b"GGUF") {
        return Corpus::Reject;
    }
    tilewright_fuzz::read_weights(bytes.to_vec());
    Corpus::Keep
});
