//! `tilewright bench`: the kernels of this CPU, against its peak in the same run.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use serde_json::json;
use sysinfo::{CpuRefreshKind, RefreshKind, System};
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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<()> {
    let cpu = Cpu::detect();
    let mut cases = cases(cpu);
    cases.retain(|case| args.filter.iter().all(|word| case.name.contains(word)));
    ensure!(!cases.is_empty(), "no case on this CPU matches `{}`", args.filter.join(" "));
    let rates = measure(cpu, &cases, Duration::from_secs(args.seconds.into()))
        .map_err(|why| anyhow!(why))?;

    let mut rows = cases.iter().zip(rates).map(|(case, rate)| {
        let (unit, yardstick) = match case.yardstick {
            Yardstick::Peak => ("GOP/s", "the f32 peak"),
            Yardstick::Memcpy(_) => ("GB/s", "memcpy"),
        };
        (&case.name, rate.per_second / 1e9, unit, rate.share, yardstick)
    });

    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let (model, arch) = (system.cpus().first().map_or("", |it| it.brand()), cpu.target().arch);
    let features = Vec::from_iter(cpu.target().features.names(arch));
    let (version, [target, compiler]) = (env!("CARGO_PKG_VERSION"), tilewright::BUILD);
    if args.json {
        let describe = |(name, rate, unit, share, yardstick)| json!({ "name": name, "rate": rate, "unit": unit, "share": share, "of": yardstick });
        let report = json!({
            "cpu": { "model": model, "arch": arch.to_string(), "features": features },
            "library": { "version": version, "target": target, "compiler": compiler },
            "cases": Vec::from_iter(rows.map(describe)),
        });
        return files::print(|out| writeln!(out, "{report:#}"));
    }

    let width = cases.iter().map(|case| case.name.len()).max().unwrap_or_default();
    files::print(|out| {
        writeln!(out, "CPU: {model} ({arch} with {})", features.join(","))?;
        writeln!(out, "Library: tilewright {version} for {target}, built by {compiler}\n")?;
        rows.try_for_each(|(name, giga, unit, share, yardstick)| {
            writeln!(out, "{name:width$} {giga:6.1} {unit:5}  {share:.2} of {yardstick}")
        })
    })
}
