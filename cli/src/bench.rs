//! `tilewright bench`: the kernels of this CPU, against its peak in the same run.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use tilewright::Cpu;
use tilewright_benches::{Yardstick, cases, measure};

use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// Run only the cases whose names contain every one of these words
    filter: Vec<String>,
    /// How long to keep taking turns; a busy machine needs longer to show each case's best
    #[arg(long, default_value_t = 30)]
    seconds: u16,
}

pub fn main(args: Args) -> Result<()> {
    let cpu = Cpu::detect();
    let mut cases = cases(cpu);
    cases.retain(|case| args.filter.iter().all(|word| case.name.contains(word)));
    ensure!(!cases.is_empty(), "no case on this CPU matches `{}`", args.filter.join(" "));
    let rates = measure(cpu, &cases, Duration::from_secs(args.seconds.into()))
        .map_err(|why| anyhow!(why))?;

    let width = cases.iter().map(|case| case.name.len()).max().unwrap_or_default();
    files::print(|out| {
        cases.iter().zip(rates).try_for_each(|(case, rate)| {
            let (unit, yardstick) = match case.yardstick {
                Yardstick::Peak => ("GOP/s", "the f32 peak"),
                Yardstick::Memcpy(_) => ("GB/s", "memcpy"),
            };
            let (name, giga, share) = (&case.name, rate.per_second / 1e9, rate.share);
            writeln!(out, "{name:width$} {giga:6.1} {unit:5}  {share:.2} of {yardstick}")
        })
    })
}
