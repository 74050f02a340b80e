//! `cargo xtask test`: every lint and test, as steps that share the cores.

use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use xshell::{Cmd, Shell, cmd};

use crate::machine::Machine;
use crate::target::{AARCH64, RISCV64, X86_64};
use crate::{Gaps, Target, api, docs, emulate, installs, lint, loops, setup};

/// Much of a build or a test keeps only one core busy.
const AT_A_TIME: usize = 2;

/// A part of the run, which notes what it leaves out.
type Step = (&'static str, fn(&mut Gaps) -> Result<()>);

/// The longest come first. Those that build in one folder wait for each other, so they stand apart.
const FULL: [&[Step]; 2] = [
    &[("setting up", set_up), ("formats and scripts", lint::sources)],
    &[
        ("clippy and tests on this CPU", |_| workspace(&[])),
        ("emulated CPUs", emulate::all),
        ("K loops", k_loops),
        ("clippy on the rest", lint::the_rest),
        ("the docs' commands", commands),
        ("the API and its docs", api::check),
        ("new crates", |_| installs::crates()),
    ],
];

/// Tests that need an emulator or a cross compiler have this in their names.
const QUICK: [&[Step]; 2] = [
    &[("setting up", setup::install_missing), ("formats and scripts", lint::sources)],
    &[("clippy and tests on this CPU", |_| workspace(&["--", "--skip", "emulated::"]))],
];

/// How one step went.
struct Outcome {
    name: &'static str,
    time: Duration,
    result: Result<()>,
    /// It prints itself when it is dropped.
    _gaps: Gaps,
}

/// Runs the first steps one by one, and if they pass, all the others. Then prints their times.
pub fn run(quick: bool) -> Result<()> {
    let ([first, others], start) = (if quick { QUICK } else { FULL }, Instant::now());
    let mut outcomes = take_turns(first, 1);
    if outcomes.iter().all(|outcome| outcome.result.is_ok()) {
        outcomes.extend(take_turns(others, AT_A_TIME));
    }

    eprintln!();
    for Outcome { name, time, result, .. } in &outcomes {
        eprintln!("{:5} s  {name}{}", time.as_secs(), if result.is_ok() { "" } else { ": FAILED" });
    }
    eprintln!("{:5} s  in all, with steps side by side", start.elapsed().as_secs());
    let failure = |it: &Outcome| Some(format!("{}: {:#}", it.name, it.result.as_ref().err()?));
    let failures = Vec::from_iter(outcomes.iter().filter_map(failure));
    ensure!(failures.is_empty(), "{}", failures.join("\nerror: "));
    Ok(())
}

/// Each of some threads takes the next step when it is free.
fn take_turns(steps: &[Step], threads: usize) -> Vec<Outcome> {
    let (steps, outcomes) = (Mutex::new(steps.iter()), Mutex::new(Vec::new()));
    let work = || {
        while let Some(&(name, step)) = steps.lock().ok().and_then(|mut steps| steps.next()) {
            let (start, mut gaps) = (Instant::now(), Gaps::default());
            let result = step(&mut gaps);
            let outcome = Outcome { name, time: start.elapsed(), result, _gaps: gaps };
            outcomes.lock().expect("no step runs under this lock").push(outcome);
        }
    };
    thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    outcomes.into_inner().expect("no step runs under this lock")
}

/// Neither apt nor rustup can run twice at once. What fails here is reported where it is needed.
fn set_up(gaps: &mut Gaps) -> Result<()> {
    setup::install_missing(gaps)?;
    Machine::all().for_each(|machine| drop(machine.set_up()));
    lint::other_targets().for_each(drop);
    _ = (loops::set_up(), api::set_up());
    Ok(())
}

fn workspace(arguments: &[&str]) -> Result<()> {
    build()?;
    Ok(linting(&crate::workspace()?, "test").arg("--no-fail-fast").args(arguments).run()?)
}

/// Builds every program and test of the workspace, unoptimized.
pub(crate) fn build() -> Result<()> {
    Ok(linting(&crate::workspace()?, "build").arg("--all-targets").run()?)
}

/// Clippy stands in for the compiler, so that one build serves the lints and the tests.
fn linting<'a>(sh: &'a Shell, subcommand: &str) -> Cmd<'a> {
    cmd!(sh, "cargo {subcommand} --workspace --all-features --locked")
        .env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver")
        .env("CLIPPY_ARGS", "-Dwarnings")
}

fn k_loops(gaps: &mut Gaps) -> Result<()> {
    let tools =
        [X86_64, AARCH64, RISCV64].into_iter().try_for_each(|it| Target::set_up(it).map(drop));
    let tools = gaps.allow("the checks of the K loops", tools.and_then(|()| loops::set_up()))?;
    tools.map_or(Ok(()), |()| loops::run(&loops::Options::default()))
}

fn commands(gaps: &mut Gaps) -> Result<()> {
    let tools = gaps.allow("the docs' commands", Target::set_up(X86_64))?;
    tools.map_or(Ok(()), |_| {
        docs::run("").and_then(|()| installs::wheel()).and_then(|()| installs::program())
    })
}
