//! `cargo xtask test`: every lint and test.

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

use crate::machine::Machine;
use crate::target::{AARCH64, RISCV64, X86_64};
use crate::{Gaps, Target, docs, emulate, installs, lint, loops, setup};

/// Cargo's arguments for all of the workspace.
pub(crate) const EVERYTHING: [&str; 3] = ["--workspace", "--all-features", "--locked"];

/// Cargo builds one thing at a time for each profile, and much of a build or a test keeps only one
/// core busy. So what is built for debugging and what is optimized go side by side.
pub fn run() -> Result<()> {
    let (sh, mut gaps) = (crate::workspace()?, Gaps::default());
    setup::install_missing(&sh)?;
    lint::sources(&sh, &mut gaps)?;
    // Neither apt nor rustup can run twice at once. What fails here is reported where it is needed.
    Machine::all().for_each(|machine| drop(machine.set_up()));
    let targets = lint::other_targets(&mut gaps)?;

    let (debug, release) =
        rayon::join(|| in_debug(&crate::workspace()?, &targets), || in_release(&mut gaps));
    match (debug, release) {
        (Err(debug), Err(release)) => bail!("{debug:#}\nerror: {release:#}"),
        (debug, release) => debug.and(release),
    }
}

fn in_debug(sh: &Shell, targets: &[Target]) -> Result<()> {
    lint::workspace(sh)?;
    cmd!(sh, "cargo test {EVERYTHING...} --no-fail-fast").run()?;
    lint::the_rest(sh, targets)?;
    installs::crates()
}

fn in_release(gaps: &mut Gaps) -> Result<()> {
    emulate::all(gaps)?;
    let targets =
        [X86_64, AARCH64, RISCV64].into_iter().try_for_each(|it| Target::set_up(it).map(drop));
    if gaps.allow("the checks of the K loops", targets.and_then(|()| loops::set_up()))?.is_some() {
        loops::run(&loops::Options::default())?;
    }
    if gaps.allow("the docs' commands", Target::set_up(X86_64))?.is_some() {
        docs::run("")?;
        installs::program()?;
    }
    Ok(())
}
