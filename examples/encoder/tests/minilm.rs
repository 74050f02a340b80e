//! The encoder against onnxruntime. The first run downloads the model.

use std::process::Command;

use tilewright_encoder::{Encoder, Precision, Tokenizer};
use xtask::download::{self, Model};

const SENTENCES: [&str; 4] = [
    "A cat sleeps on the sofa.",
    "Crème brûlée isn't made in 東京; it's UNBELIEVABLY French, at $4.50!",
    "tabs\tand\r\nlines 🦀",
    "",
];

#[test]
fn tokens_and_embeddings_are_those_of_the_reference() {
    let folder = Model::MINILM.folder().unwrap();
    let reference = Command::new("python3")
        .envs(
            xtask::iree::environment_with(&[download::ONNX, &["tokenizers==0.22.1", "--no-deps"]])
                .unwrap(),
        )
        .args(["-c", include_str!("reference.py")])
        .args([
            folder.join("tokenizer.json"),
            Model::MINILM_ONNX.folder().unwrap().join("onnx/model.onnx"),
        ])
        .args(SENTENCES)
        .output()
        .unwrap();
    assert!(reference.status.success(), "{}", String::from_utf8_lossy(&reference.stderr));
    let answers: Vec<(Vec<u32>, Vec<f32>)> = serde_json::from_slice(&reference.stdout).unwrap();
    let (tokens, expected): (Vec<_>, Vec<_>) = answers.into_iter().unzip();

    let tokenizer = Tokenizer::load(&folder).unwrap();
    assert_eq!(tokens, SENTENCES.map(|it| tokenizer.tokens(it).unwrap()));
    for (precision, error) in [(Precision::F32, 1e-5), (Precision::Int8, 0.05)] {
        let mut encoder = Encoder::load(&folder, precision).unwrap();
        let found = encoder.embed(&tokens).unwrap();
        let errors = found.as_flattened().iter().zip(expected.concat()).map(|(a, b)| (a - b).abs());
        let worst = errors.max_by(f32::total_cmp).unwrap();
        assert!(worst < error, "{precision:?} is off by {worst}");
        assert!(encoder.embed(&[vec![30522]]).is_err());
    }
}
