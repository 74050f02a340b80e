//! Compiled programs: an MLP against the same layers through the matmul API, and a large matmul on
//! two threads against one. The contestants of each row take turns.

use std::{error::Error, fmt::Write, time::Duration};

use bytemuck::cast_slice;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tilewright::{
    Cpu, Executable, Mat, MatRef, Matmul, PackedRhs,
    compiler::{Module, Tensor},
};
use tilewright_benches::{Timer, best_times};

type Result<T = ()> = std::result::Result<T, Box<dyn Error + Send + Sync>>;

const NARROW: usize = 384;
const WIDE: usize = 1536;

fn main() -> Result {
    let pool = |threads| ThreadPoolBuilder::new().num_threads(threads).build();
    let pools = [pool(1)?, pool(2)?];
    let mlp = Mlp::new()?;
    println!("| MLP | Compiled, ms | Matmul API, ms | Ratio |\n|---|---|---|---|");
    for (threads, pool) in (1..).zip(&pools) {
        for tokens in [1, 16, 128] {
            let times = pool.install(|| mlp.race(tokens))?;
            print_row(&format!("{tokens} tokens, {threads} threads"), times);
        }
    }
    println!("\n| Matmul | One thread, ms | Two threads, ms | Ratio |\n|---|---|---|---|");
    print_row("1024³", race_pools(&pools, 1024)?);
    Ok(())
}

fn print_row(case: &str, times: Vec<f64>) {
    let [a, b] = [times[0] * 1e3, times[1] * 1e3];
    println!("| {case} | {a:.3} | {b:.3} | {:.2} |", a / b);
}

fn random(len: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| rng.f32() - 0.5).collect()
}

fn compile(text: &str) -> Result<Executable> {
    let (module, cpu) = (Module::parse("benchmark.mlir", text)?, Cpu::detect());
    Ok(Executable::new(module.compile(None, cpu.target())?, cpu)?)
}

/// The same two layers, both ways.
struct Mlp {
    program: Executable,
    layers: Vec<(PackedRhs<'static, f32, f32, f32>, Vec<f32>)>,
}

impl Mlp {
    fn new() -> Result<Self> {
        let (mut resources, mut layers) = (Vec::new(), Vec::new());
        for (number, [outputs, inputs]) in (1..).zip([[WIDE, NARROW], [NARROW, WIDE]]) {
            let (weights, bias) = (random(outputs * inputs), random(outputs));
            for (letter, numbers) in [('w', &weights), ('b', &bias)] {
                // A blob starts with its alignment.
                let mut blob = String::from("04000000");
                cast_slice::<_, u8>(numbers)
                    .iter()
                    .try_for_each(|byte| write!(blob, "{byte:02X}"))?;
                resources.push(format!("{letter}{number}: \"0x{blob}\""));
            }
            let weights = MatRef::row_major(&weights, outputs, inputs)?;
            layers.push((PackedRhs::new(weights.transposed())?, bias));
        }
        let (function, resources) = (include_str!("mlp.mlir"), resources.join(", "));
        let text =
            format!("{function}{{-# dialect_resources: {{ builtin: {{ {resources} }} }} #-}}");
        Ok(Self { program: compile(&text)?, layers })
    }

    /// The program allocates its result in each call, and the API writes into the same one.
    fn race(&self, tokens: usize) -> Result<Vec<f64>> {
        let arguments = [Tensor::from_slice(&[tokens, NARROW], &random(tokens * NARROW))?];
        let x = MatRef::<f32>::row_major(arguments[0].as_slice()?, tokens, NARROW)?;
        let (mut hidden, mut y) = (Mat::zeros(tokens, WIDE)?, Mat::zeros(tokens, NARROW)?);
        let [(w1, b1), (w2, b2)] = [&self.layers[0], &self.layers[1]];
        let mut compiled = || drop(self.program.run(&arguments).expect("it ran before"));
        let mut api = || {
            let first = Matmul::new(x, w1).bias(b1).relu().run(hidden.view_mut());
            let second = Matmul::new(hidden.view(), w2).bias(b2).run(y.view_mut());
            first.and(second).expect("the shapes agree");
        };
        let results = self.program.run(&arguments)?;
        let times =
            best_times([Timer::new(&mut compiled), Timer::new(&mut api)], Duration::from_secs(1));
        assert!(results[0].bytes() == cast_slice::<_, u8>(y.as_slice()), "the results differ");
        Ok(times)
    }
}

fn race_pools(pools: &[ThreadPool; 2], size: usize) -> Result<Vec<f64>> {
    let program = compile(include_str!("../../examples/matmul.mlir"))?;
    let matrix = Tensor::from_slice(&[size; 2], &random(size * size))?;
    let arguments = [matrix.clone(), matrix];
    let run_on = |pool: &ThreadPool| pool.install(|| program.run(&arguments));
    assert!(run_on(&pools[0])? == run_on(&pools[1])?, "the results differ");
    let mut runs = pools.each_ref().map(|pool| move || drop(run_on(pool)));
    Ok(best_times(runs.iter_mut().map(|run| Timer::new(run)), Duration::from_secs(4)))
}
