//! Times `examples/encoder` beside onnxruntime on one thread, from tokens to embeddings.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::Parser;
use ort::session::Session;
use ort::value::Tensor;
use tilewright_benches::{Timer, best_times};
use tilewright_encoder::{Encoder, Precision, WIDTH};

#[derive(Parser)]
struct Args {
    /// onnxruntime's shared library
    library: PathBuf,
    /// The folder of sentence-transformers/all-MiniLM-L6-v2
    model: PathBuf,
    /// That of Xenova/all-MiniLM-L6-v2
    graphs: PathBuf,
}

fn main() -> Result<()> {
    let args = Args::parse();
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let environment = ort::init_from(&args.library)?.with_telemetry(false).build()?;
    let session = |name: &str| {
        let options = Session::builder(&environment)?.with_intra_threads(1);
        anyhow::Ok(
            options
                .map_err(|error| anyhow!("{error}"))?
                .commit_from_file(args.graphs.join(name))?,
        )
    };
    let mut exact = session("onnx/model.onnx")?;

    println!(
        "| Type | Tokens | Ours, ms | onnxruntime, ms | Ratio | Our error | Its error |\n|---|--:|--:|--:|--:|--:|--:|"
    );
    let races = [
        ("f32", Precision::F32, "onnx/model.onnx", 1e-5),
        ("int8", Precision::Int8, "onnx/model_quantized.onnx", 0.05),
    ];
    for (name, precision, graph, allowed) in races {
        let (mut ours, mut theirs) = (Encoder::load(&args.model, precision)?, session(graph)?);
        for count in [8, 32, 128] {
            let mut rng = fastrand::Rng::with_seed(0);
            let words = (2..count).map(|_| rng.u32(2000..10000));
            let sentences = [Vec::from_iter([101].into_iter().chain(words).chain([102]))];
            let expected = embed(&mut exact, &sentences[0])?;
            let error = |found: &[f32]| {
                found
                    .iter()
                    .zip(&expected)
                    .map(|(a, b)| (a - b).abs())
                    .max_by(f32::total_cmp)
                    .unwrap_or(0.0)
            };
            let errors =
                [error(&ours.embed(&sentences)?[0]), error(&embed(&mut theirs, &sentences[0])?)];
            ensure!(errors.iter().all(|&it| it < allowed), "the embeddings are off by {errors:?}");

            let mut run_ours = || drop(ours.embed(&sentences));
            let mut run_theirs = || drop(embed(&mut theirs, &sentences[0]));
            let timers = [Timer::new(&mut run_ours), Timer::new(&mut run_theirs)];
            let times = best_times(timers, Duration::from_secs(5));
            let ([a, b], [c, d]) = ([0, 1].map(|it| times[it] * 1e3), errors);
            println!("| {name} | {count} | {a:.2} | {b:.2} | {:.2}× | {c:.0e} | {d:.0e} |", b / a);
        }
    }
    Ok(())
}

fn embed(session: &mut Session, tokens: &[u32]) -> Result<Vec<f32>> {
    let input = |of: fn(u32) -> i64| {
        Tensor::from_array(([1, tokens.len()], Vec::from_iter(tokens.iter().copied().map(of))))
    };
    let outputs = session.run(ort::inputs![input(i64::from)?, input(|_| 1)?, input(|_| 0)?])?;
    let mut sum = [0.0; WIDTH];
    for row in outputs[0].try_extract_tensor::<f32>()?.1.chunks(WIDTH) {
        sum.iter_mut().zip(row).for_each(|(sum, x)| *sum += x);
    }
    let length = sum.iter().map(|x| x * x).sum::<f32>().sqrt();
    Ok(sum.map(|x| x / length).into())
}
