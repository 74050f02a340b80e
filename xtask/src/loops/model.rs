//! Runs llvm-mca on K loops, and on the peaks that they are compared with.

use std::collections::{HashMap, HashSet};
use std::{panic, thread};

use anyhow::{Context, Result, ensure};
use tilewright_spec::Arch;
use xshell::{Shell, cmd};

use super::cores::{CORES, Core};
use super::k_loop::KLoop;
use super::listing::Instruction;
use super::multiply::{Code, Multiply};
use super::{MCA, Mmt4d, Shares};

/// Enough passes that filling the pipeline costs a main loop under 1% of its cycles.
const ITERATIONS: &str = "100";

/// Models each loop on each core that can run it.
pub fn shares(loops: &[(Mmt4d, KLoop)]) -> Result<Shares> {
    thread::scope(|scope| {
        let mut shares = Shares::default();
        for thread in CORES.each_ref().map(|core| scope.spawn(|| on_core(core, loops))) {
            shares.0.extend(thread.join().unwrap_or_else(|cause| panic::resume_unwind(cause))?.0);
        }
        Ok(shares)
    })
}

fn on_core(core: &Core, loops: &[(Mmt4d, KLoop)]) -> Result<Shares> {
    let mut cases = Vec::new();
    for (kernel, k_loop) in loops.iter().filter(|(kernel, _)| core.runs(kernel)) {
        let multiply = Multiply::of(k_loop).with_context(|| kernel.name.clone())?;
        let needed = multiply.needed_for(k_loop.steps * kernel.products_per_step());
        // Only preparing saves multiplies. Otherwise we have miscounted, and would flatter the loop.
        let plausible = kernel.is_prepared() || needed <= multiply.count as f64;
        ensure!(plausible, "{}: its K loop has too few multiplies for its block", kernel.name);
        cases.push((kernel, Code::of(k_loop), needed, multiply.peak()));
    }
    let codes = cases.iter().flat_map(|(_, code, _, peak)| peak.forms.iter().chain([code]));
    let cycles = cycles(core, codes.collect())?;
    let shares = cases.iter().map(|(kernel, code, needed, peak)| {
        let fastest = peak.forms.iter().map(|form| cycles[form]).fold(f64::INFINITY, f64::min);
        let at_peak = needed * fastest / peak.copies as f64;
        // Rounding down keeps a near miss from reaching its threshold.
        ((kernel.name.clone(), core.name), (100.0 * at_peak / cycles[code]) as u32)
    });
    Ok(Shares(shares.collect()))
}

/// The cycles that [`ITERATIONS`] passes of each loop take.
fn cycles<'a>(core: &Core, codes: HashSet<&'a Code>) -> Result<HashMap<&'a Code, f64>> {
    if codes.is_empty() {
        return Ok(HashMap::new());
    }
    let syntax = if core.arch == Arch::X86_64 { ".intel_syntax noprefix" } else { "" };
    let mut source = format!("{syntax}\n{}:\n", Instruction::LABEL);
    source.extend(codes.iter().map(|code| code.0.as_str()));

    let sh = Shell::new()?;
    let (name, triple) = (core.name, core.arch.to_string());
    let features = core.features.concat().join(",+");
    let output = cmd!(sh, "{MCA} --mtriple={triple} --mcpu={name} --mattr=+{features}")
        .args(["--iterations", ITERATIONS, "--all-views=false", "--summary-view"])
        .stdin(source)
        .ignore_status()
        .output()?;
    let messages = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{MCA} cannot model {name}:\n{messages}");

    let report = String::from_utf8(output.stdout)?;
    let totals = report.lines().filter_map(|line| line.strip_prefix("Total Cycles:"));
    let totals: Vec<f64> = totals.map(|total| total.trim().parse()).collect::<Result<_, _>>()?;
    ensure!(totals.len() == codes.len(), "{MCA} left out a loop on {name}:\n{messages}");
    Ok(codes.into_iter().zip(totals).collect())
}
