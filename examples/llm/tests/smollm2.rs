//! SmolLM2-135M-Instruct, against what `reference.py` recorded. The first run downloads the model.

use std::{borrow::Cow, fs, path::PathBuf, process::Command, sync::LazyLock};

use safetensors::{Dtype, tensor::TensorView};
use tilewright::{Quantization, weights::WeightFile};
use tilewright_llm::{Chat, Config, Context, Model, likeliest};
use xtask::download;

static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| download::Model::SMOLLM2.folder().unwrap());
static FILE: LazyLock<WeightFile> = LazyLock::new(|| WeightFile::open(&*FOLDER).unwrap());
static BF16: LazyLock<Model<'_>> =
    LazyLock::new(|| Model::load(&Config::load(&FOLDER).unwrap(), &FILE, None).unwrap());

#[derive(serde::Deserialize)]
struct Case {
    question: String,
    prompt: Vec<u32>,
    /// Every 4096th of those after the prompt.
    logits: Vec<f32>,
    answer: Vec<u32>,
    text: String,
}

fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!("reference.json")).unwrap()
}

#[test]
fn greedy_tokens_in_bf16_are_those_of_the_reference_in_f32() {
    let chat = Chat::load(&FOLDER).unwrap();
    for case in cases() {
        assert_eq!(chat.prompt(&case.question).unwrap(), case.prompt);
        let mut context = Context::default();
        let mut logits = BF16.feed(&mut context, &case.prompt).unwrap();
        for (found, expected) in logits.iter().step_by(4096).zip(case.logits) {
            assert!((found - expected).abs() < 1e-3, "{found} and {expected}");
        }
        for token in case.answer {
            assert_eq!(likeliest(&logits), token, "{}", case.question);
            logits = BF16.feed(&mut context, &[token]).unwrap();
        }
    }
}

fn check_same_bits(model: &Model<'_>) {
    let prompt = Vec::from_iter((100..1400).step_by(100));
    let bits = |threads, step| {
        let mut context = Context::default();
        let feed =
            || prompt.chunks(step).map(|part| model.feed(&mut context, part).unwrap()).last();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        Vec::from_iter(pool.install(feed).unwrap().into_iter().map(f32::to_bits))
    };
    let expected = bits(1, prompt.len());
    for (threads, step) in [(2, prompt.len()), (1, 1), (2, 1)] {
        assert!(bits(threads, step) == expected, "{threads} threads, {step} tokens at a time");
    }
}

#[test]
fn logits_do_not_depend_on_the_batch_or_the_threads() {
    check_same_bits(&BF16);
}

/// Quantizing the real model is too slow without optimization. This is its first layer, with another
/// of its matrices for embeddings.
#[test]
fn nor_do_those_of_quantized_weights() {
    let (mut config, mut tensors) =
        (fs::read_to_string(FOLDER.join("config.json")).unwrap(), vec![]);
    config = config.replace(r#"layers": 30"#, r#"layers": 1"#).replace("49152", "1536");
    for tensor in FILE.tensors() {
        let name = match tensor.name() {
            "model.layers.1.mlp.up_proj.weight" => "model.embed_tokens.weight",
            name if name.contains(".0.") || name == "model.norm.weight" => name,
            _ => continue,
        };
        let Cow::Borrowed(bytes) = tensor.to_bytes().unwrap() else {
            panic!("{tensor:?} is copied")
        };
        tensors.push((name, TensorView::new(Dtype::BF16, tensor.shape().to_vec(), bytes).unwrap()));
    }
    let file = WeightFile::from_bytes(safetensors::serialize(tensors, None).unwrap()).unwrap();
    for format in [Quantization::Q4_0, Quantization::Q8_0] {
        check_same_bits(
            &Model::load(&serde_json::from_str(&config).unwrap(), &file, Some(format)).unwrap(),
        );
    }
}

#[test]
fn a_gguf_file_is_the_whole_model() {
    let (folder, case) = (tempfile::tempdir().unwrap(), &cases()[1]);
    let (script, path) = (
        concat!(env!("CARGO_MANIFEST_DIR"), "/../../benches/llama/models.py"),
        folder.path().join("m.gguf"),
    );
    let mut python = Command::new("python3");
    assert!(
        python
            .env("PYTHONPATH", download::pip(download::GGUF).unwrap())
            .arg(script)
            .arg(&path)
            .arg(&*FOLDER)
            .status()
            .unwrap()
            .success()
    );
    let output =
        Command::new(env!("CARGO_BIN_EXE_llm")).arg(&path).arg(&case.question).output().unwrap();
    assert_eq!(
        String::from_utf8(output.stdout).unwrap().trim_end(),
        case.text,
        "{}",
        output.stderr.escape_ascii()
    );
}

#[test]
fn the_program_prints_the_answer_and_its_speed() {
    let case = &cases()[0];
    let output = Command::new(env!("CARGO_BIN_EXE_llm")).arg(&*FOLDER).arg(&case.question).output();
    let [text, speed] =
        output.map(|output| [output.stdout, output.stderr]).unwrap().map(String::from_utf8);
    assert_eq!(text.unwrap().trim_end(), case.text);
    assert!(speed.unwrap().ends_with(" tokens/s\n"));
}
