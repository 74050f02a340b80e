//! Where a computation runs, and how it is timed.

use std::{
    io::{self, Write},
    num::NonZeroU32,
    time::Instant,
};

use anyhow::{Context, Result};
use rayon::ThreadPoolBuilder;
use tilewright::Cpu;

/// The options of a command that computes something.
#[derive(clap::Args)]
pub struct Execution {
    /// Use no CPU features but these, such as avx2,fma,f16c or none [default: all that it has]
    #[arg(long, value_name = "FEATURES", value_parser = parse_cpu)]
    cpu: Option<Cpu>,

    /// Use at most N threads [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,

    /// Do the whole computation N times, and print the best time on standard error
    #[arg(long, value_name = "N")]
    repeat: Option<NonZeroU32>,
}

impl Execution {
    /// This CPU, less what `--cpu` leaves out.
    pub fn cpu(&self) -> Cpu {
        self.cpu.unwrap_or_else(Cpu::detect)
    }

    /// Computes in a pool of `--threads`: once, or as often as `--repeat` says.
    pub fn repeat<T: Send>(&self, compute: impl FnMut() -> Result<T> + Send) -> Result<T> {
        self.install(|| self.repeat_here(compute))
    }

    /// Works in a pool of `--threads`.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = ThreadPoolBuilder::new().num_threads(self.threads.map_or(0, usize::from));
        pool.build().context("cannot start the threads")?.install(work)
    }

    /// As [`repeat`](Self::repeat), in the current pool.
    pub fn repeat_here<T>(&self, mut compute: impl FnMut() -> Result<T>) -> Result<T> {
        let Some(times) = self.repeat else { return compute() };
        let mut best = f64::INFINITY;
        let mut timed = || {
            let start = Instant::now();
            compute().inspect(|_| best = best.min(start.elapsed().as_secs_f64()))
        };
        for _ in 1..times.get() {
            timed()?;
        }
        let result = timed()?;
        writeln!(io::stderr(), "best: {:.3} ms", best * 1e3)?;
        Ok(result)
    }
}

/// Reads the value of `--cpu`.
fn parse_cpu(list: &str) -> Result<Cpu, String> {
    let features = tilewright::Features::parse(tilewright::Arch::HOST, list);
    Ok(Cpu::detect().restrict(features.map_err(|error| error.to_string())?))
}
