//! Times tilewright's whole matmuls beside other libraries'. `cargo xtask peers` installs those,
//! and runs this.

mod chart;
mod ours;
mod peers;
mod product;
mod quantized;
mod race;
mod report;
mod sections;
mod shape;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::{Parser, ValueEnum};

use peers::Peers;
use race::Race;
use sections::{AGAINST_PEERS, Section, Series};
use shape::Shape;

/// Times whole matmuls beside other libraries'.
///
/// With no arguments it runs everything, for about five minutes, and rewrites its part of
/// docs/performance.md. With any argument it only prints.
#[derive(Parser)]
#[command(bin_name = "cargo xtask peers")]
struct Options {
    /// Times these in place of each section's own shapes. In 8x64x64:NTN+ the letters say that B
    /// alone is column-major, and the + that the product is added to C.
    #[arg(value_name = "MxNxK")]
    shapes: Vec<Shape>,
    /// Only these sections. The default is the first five.
    #[arg(long, short, value_name = "SECTIONS", value_delimiter = ',')]
    only: Vec<Section>,
    /// How long to take turns for, after everything is set up and checked. The default is 5.
    #[arg(long, short)]
    seconds: Option<u16>,
    /// Draws the sweep of an earlier run again.
    #[arg(long)]
    seed: Option<u64>,
    /// The folders of the peers' shared libraries.
    #[arg(long, hide = true)]
    libraries: Vec<PathBuf>,
}

fn main() -> ExitCode {
    let result = run(Options::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(Options { shapes, only, seconds, seed, libraries }: Options) -> Result<()> {
    // SAFETY: no thread has been started yet.
    let peers = unsafe { Peers::load(&libraries)? };
    // Both tilewright and rten-gemm use as many threads as the current pool has.
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;

    let full = shapes.is_empty() && only.is_empty() && seconds.is_none() && seed.is_none();
    let wanted = |section: &&Section| match only[..] {
        [] if seed.is_some() => **section == Section::Random,
        [] => full || AGAINST_PEERS.contains(section),
        _ => only.contains(section),
    };
    let seed = seed.unwrap_or_else(|| fastrand::u32(..).into());
    let mut all = Vec::new();
    for &section in Section::value_variants().iter().filter(wanted) {
        if full {
            eprintln!("setting up and checking: {section:?}");
        }
        if section.is_sweep() {
            println!("The sweep has seed {seed}.");
        }
        all.extend(section.set_up(&peers, &shapes, seed)?);
    }

    let budget = Duration::from_secs(seconds.unwrap_or(if full { 200 } else { 5 }).into());
    let rounds = take_turns(&mut all, budget);
    print!("{}", report::for_terminal(&all, rounds));
    if full { report::write_docs(&all, seed) } else { Ok(()) }
}

/// Goes round all the races until `budget` is spent, so that a noisy spell costs each only a turn.
/// The large product was timed when it was checked, and has one more turn at the end.
fn take_turns(all: &mut [Series], budget: Duration) -> u32 {
    let (large, rest): (Vec<_>, Vec<_>) =
        all.iter_mut().partition(|series| series.section == Section::Large);
    let mut races = Vec::from_iter(rest.into_iter().flat_map(|series| &mut series.races));
    let (start, mut rounds) = (Instant::now(), 0);
    while rounds == 0 || (start.elapsed() < budget && !races.is_empty()) {
        races.iter_mut().for_each(|race| race.take_turns());
        rounds += 1;
    }
    large.into_iter().flat_map(|series| &mut series.races).for_each(Race::take_turns);
    rounds
}
