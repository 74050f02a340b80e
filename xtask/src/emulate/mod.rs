//! `cargo xtask emulate`: runs Rust tests on every machine, and checks that no kernel was left out.

mod coverage;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, ensure};
use cargo_metadata::Message;
use rayon::iter::{ParallelBridge, ParallelIterator};

use crate::machine::{Machine, Runner};
use crate::{Gaps, Target};

/// Each emulator keeps one core busy.
const AT_A_TIME: usize = 2;

/// Some of the workspace's tests, and where they run.
struct Suite {
    name: &'static str,
    /// Cargo's arguments that select them.
    selection: &'static [&'static str],
    runs_on: fn(Machine) -> bool,
}

const KERNELS: Suite = Suite {
    name: "kernels",
    selection: &["--package=tilewright-ukernels", "--test=kernels"],
    runs_on: |_| true,
};

const SUITES: [Suite; 4] = [
    KERNELS,
    Suite {
        name: "matmul",
        selection: &["--package=tilewright-matmul", "--test=matmul"],
        runs_on: |_| true,
    },
    Suite {
        name: "ukernels",
        selection: &["--package=tilewright-ukernels", "--lib"],
        runs_on: |machine| machine != Machine::HOST,
    },
    Suite {
        name: "api",
        selection: &["--package=tilewright", "--test=api"],
        runs_on: |machine| ["sve256", "neoverse-n1", "rvv256"].contains(&machine.name),
    },
];

/// The test that compares all instruction sets, which no machine may leave to another.
const SAME_BITS: &str = "same_f32_bits_on_every_instruction_set";

/// The names of the tests that passed.
type Passed = BTreeSet<String>;

/// Runs the tests whose names contain `filter` on one machine, and shows all that they print.
pub fn one(machine: Machine, filter: Option<&str>) -> Result<()> {
    let mut count = 0;
    for job in jobs(&[machine.set_up()?])? {
        let output = job.runner.run(&job.program, filter.as_slice())?;
        print!("{output}");
        count += passed(&output).len();
    }
    ensure!(count > 0, "no test that {} can run matches the filter", machine.name);
    Ok(())
}

/// Runs the tests on every machine that can be had, and adds what could not to `gaps`.
pub fn all(gaps: &mut Gaps) -> Result<()> {
    let mut runners = Vec::new();
    for machine in Machine::all() {
        runners.extend(gaps.allow(&format!("the tests on {}", machine.name), machine.set_up())?);
    }
    let (native, emulated): (Vec<_>, Vec<_>) =
        jobs(&runners)?.into_iter().partition(|job| job.runner.machine == Machine::HOST);

    let mut on_host = Passed::new();
    for job in &native {
        on_host.extend(job.run(&Passed::new())?);
    }
    // A slow machine also leaves out what a lesser one has passed, so those of a suite go in turn.
    let in_turn = |a: &Job, b: &Job| a.suite == b.suite && a.is_slow() && b.is_slow();
    let run_in_turn = |jobs: &[Job]| {
        let mut known = on_host.clone();
        Vec::from_iter(jobs.iter().map(|job| {
            (job.runner.machine, job.run(&known).inspect(|passed| known.extend(passed.clone())))
        }))
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(AT_A_TIME).build()?;
    let results: Vec<_> = pool
        .install(|| emulated.chunk_by(in_turn).par_bridge().flat_map_iter(run_in_turn).collect());

    let (mut runs, mut failed) = (vec![(Machine::HOST, on_host)], BTreeSet::new());
    for (machine, result) in results {
        match result {
            Ok(passed) => runs.push((machine, passed)),
            Err(error) => {
                eprintln!("\n{error:#}");
                failed.insert(machine.name);
            }
        }
    }
    ensure!(failed.is_empty(), "tests failed on {}", Vec::from_iter(failed).join(", "));

    let complete = coverage::check(&runs);
    if runners.len() == Machine::all().count() {
        return complete;
    }
    gaps.allow("some kernels", complete).map(drop)
}

/// One test program on one machine.
struct Job<'a> {
    runner: &'a Runner,
    suite: &'static str,
    program: PathBuf,
}

/// Builds each suite once for each target, and pairs it with the machines that it runs on.
fn jobs(runners: &[Runner]) -> Result<Vec<Job<'_>>> {
    let mut jobs: Vec<Job> = Vec::new();
    for suite in SUITES {
        for runner in runners.iter().filter(|runner| (suite.runs_on)(runner.machine)) {
            let built = jobs
                .iter()
                .find(|job| job.suite == suite.name && job.runner.target == runner.target);
            let program = match built {
                Some(job) => job.program.clone(),
                None => build(&runner.target, &suite)?,
            };
            jobs.push(Job { runner, suite: suite.name, program });
        }
    }
    Ok(jobs)
}

fn build(target: &Target, suite: &Suite) -> Result<PathBuf> {
    let sh = crate::workspace()?;
    let cargo = target.clone().suiting_bochs().cargo(&sh, "test").args(suite.selection);
    let cargo =
        cargo.args(["--profile=emulated", "--no-run", "--message-format=json-render-diagnostics"]);
    let mut programs = Vec::new();
    for message in Message::parse_stream(cargo.read()?.as_bytes()) {
        if let Message::CompilerArtifact(artifact) = message? {
            programs.extend(artifact.executable);
        }
    }
    ensure!(programs.len() == 1, "the suite `{}` is not one program", suite.name);
    Ok(programs.remove(0).into())
}

impl Job<'_> {
    fn is_slow(&self) -> bool {
        self.runner.machine.is_slow()
    }

    /// Runs its tests, less those that have passed `elsewhere` and would show nothing new.
    fn run(&self, elsewhere: &Passed) -> Result<Passed> {
        let mut arguments = vec!["--test-threads=1", "--exact"];
        // A test of the baseline is the same on a whole architecture, whose least machine has
        // nothing more, and so runs it as a native test.
        let repeats =
            |name: &&String| name.ends_with("_baseline") || self.is_slow() && *name != SAME_BITS;
        arguments.extend(elsewhere.iter().filter(repeats).flat_map(|name| ["--skip", name]));
        let start = Instant::now();
        let result = self.runner.run(&self.program, &arguments).map(|output| passed(&output));
        let verdict = result.as_ref().map_or("FAILED".into(), |ok| format!("{} passed", ok.len()));
        let (machine, seconds) = (self.runner.machine.name, start.elapsed().as_secs());
        eprintln!("{machine:>16} {:<8} {verdict:>10} in {seconds} s", self.suite);
        result
    }
}

/// Reads the report of Rust's test harness.
fn passed(report: &str) -> Passed {
    let name = |line: &str| {
        Some(line.strip_prefix("test ")?.strip_suffix(" ... ok")?.trim_end().to_owned())
    };
    report.lines().filter_map(name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ignored_or_unfinished_test_has_not_passed() {
        let report =
            "test a   ... ok\ntest b   ... ignored\ntest result: ok. 1 passed\ntest c ... ";
        assert_eq!(passed(report), Passed::from(["a".into()]));
    }
}
