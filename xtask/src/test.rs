//! `cargo xtask test`: every lint and test, the quickest first.

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::archive::SEALED;
use crate::target::{AARCH64, RISCV64, X86_64};
use crate::{Gaps, Target, apt, emulate, loops};

/// Systems that we only compile for, to show that the kernels assume nothing of Linux.
const OTHER_SYSTEMS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

/// Stops at the first step that fails.
pub fn run() -> Result<()> {
    let sh = crate::workspace()?;
    crate::setup::install_missing(&sh)?;
    let mut gaps = Gaps::default();

    let everything = ["--workspace", "--all-features", "--locked"];
    cmd!(sh, "cargo fmt --all --check").run()?;
    let ruff = crate::setup::ruff(&sh)?;
    cmd!(sh, "{ruff} check --no-cache").run()?;
    crate::iree::check_types(&sh)?;
    if let Some(actionlint) =
        gaps.allow("the lint of the workflow", crate::setup::actionlint(&sh))?
    {
        sh.cmd(actionlint).arg(".github/workflows/test.yml").run()?;
    }
    cmd!(sh, "cargo clippy {everything...} --all-targets -- -D warnings").run()?;
    cmd!(sh, "cargo clippy {SEALED...} -D warnings").run()?;
    lint_outside_workspace(&sh, crate::peers::MANIFEST)?;
    lint_outside_workspace(&sh, "--manifest-path=fuzz/Cargo.toml")?;
    lint_other_targets(&sh, &mut gaps)?;
    cmd!(sh, "cargo doc {everything...} --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    cmd!(sh, "cargo test {everything...} --no-fail-fast").run()?;
    emulate::all(&mut gaps)?;
    if gaps.allow("the checks of the K loops", set_up_for_loops(&sh))?.is_some() {
        loops::run(&loops::Options::default())?;
    }
    Ok(())
}

/// Lints a crate that the workspace's lints miss. Default features would build libFuzzer.
fn lint_outside_workspace(sh: &Shell, manifest: &str) -> Result<()> {
    cmd!(sh, "cargo fmt {manifest} --check").run()?;
    let clippy =
        cmd!(sh, "cargo clippy {manifest} --all-targets --no-default-features -- -D warnings");
    Ok(clippy.env("CARGO_TARGET_DIR", crate::target_dir(sh)).run()?)
}

fn set_up_for_loops(sh: &Shell) -> Result<()> {
    apt::require(sh, &[("llvm-mca-22", "llvm-22")])?;
    [X86_64, AARCH64, RISCV64].into_iter().try_for_each(|triple| Target::set_up(triple).map(drop))
}

/// Lints the code that the host's build leaves out. `ffi` depends on every other `no_std` crate.
fn lint_other_targets(sh: &Shell, gaps: &mut Gaps) -> Result<()> {
    let elf = Target::cross_triples().map(|triple| (triple, Target::set_up(triple)));
    let others = OTHER_SYSTEMS.map(|triple| (triple, Target::for_checking(triple)));
    for (triple, target) in elf.into_iter().chain(others) {
        let Some(target) = gaps.allow(&format!("the lints for {triple}"), target)? else {
            continue;
        };
        let clippy = || target.cargo(sh, "clippy");
        let sealed = ["--package=tilewright-ffi", "--", "--cfg=sealed", "-Dwarnings"];
        clippy().args(sealed).run()?;
        if triple.contains("linux") {
            let tests = ["--package=tilewright-ukernels", "--all-features", "--all-targets"];
            clippy().args(tests).args(["--", "-Dwarnings"]).run()?;
        }
    }
    Ok(())
}
