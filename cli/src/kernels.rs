//! `tilewright kernels`: the catalog, and what this CPU picks from it.

use anyhow::Result;
use serde_json::json;
use tilewright::{Cpu, Rounding};
use tilewright_generator::{Kernel, kernels};
use tilewright_spec::{catalog::Family, choice, flags};

use crate::files;

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn main(args: Args) -> Result<()> {
    let cpu = Cpu::detect();
    let target = cpu.target();
    let features: Vec<_> = target.features.names(target.arch).collect();
    let mut picks = Vec::new();
    for &ty in flags::MMT4D_TYPE.values {
        let tile = choice::tuned(target, ty, None);
        let member = tilewright_ukernels::Kernel::new(cpu, ty, tile, Rounding::default())?.member();
        picks.push((
            ty.to_string(),
            tile.to_string(),
            member.map_or("portable".into(), ToString::to_string),
        ));
    }

    if args.json {
        let describe = |kernel: Kernel| {
            let (tier, member) = (kernel.tier(), kernel.member().filter(Family::has_tiles));
            json!({
                "name": kernel.to_string(),
                "arch": tier.isa.arch().to_string(),
                "features": Vec::from_iter(tier.features.names(tier.isa.arch())),
                "type": member.map(|member| member.ty.to_string()),
                "tile": member.map(|member| member.tile.to_string()),
                "runs_here": tier.runs_on(target),
            })
        };
        let pick = |(ty, tile, kernel)| json!({ "type": ty, "tile": tile, "kernel": kernel });
        let report = json!({
            "cpu": { "arch": target.arch.to_string(), "features": features },
            "picks": Vec::from_iter(picks.into_iter().map(pick)),
            "kernels": Vec::from_iter(kernels().map(describe)),
        });
        return files::print(|out| writeln!(out, "{report:#}"));
    }

    files::print(|out| {
        writeln!(out, "The catalog, with * on what this CPU runs:")?;
        for kernel in kernels() {
            let mark = if kernel.tier().runs_on(target) { '*' } else { ' ' };
            writeln!(out, "{mark} {kernel}")?;
        }
        writeln!(out, "\nThis CPU is {} with {}, and picks:", target.arch, features.join(","))?;
        picks.iter().try_for_each(|(ty, tile, kernel)| writeln!(out, "  {ty:14}{tile:10}{kernel}"))
    })
}
