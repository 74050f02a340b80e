//! The formatters and linters, for every language and target.

use anyhow::Result;
use xshell::cmd;

use crate::{Gaps, Target, download, iree, llama, peers};

const RUFF: &[&str] = &["ruff==0.14.0"];
const MYPY: &[&str] = &["mypy==2.5.0"];

/// The crates that are outside the workspace.
const OUTSIDE: [&str; 2] = [peers::MANIFEST, "--manifest-path=fuzz/Cargo.toml"];

/// Systems that we only compile for, to show that the kernels assume nothing of Linux.
const OTHER_SYSTEMS: [&str; 2] = ["aarch64-apple-darwin", "x86_64-pc-windows-msvc"];

/// The lints that compile nothing.
pub(crate) fn sources(gaps: &mut Gaps) -> Result<()> {
    let sh = &crate::workspace()?;
    cmd!(sh, "cargo fmt --all --check").run()?;
    OUTSIDE.iter().try_for_each(|manifest| cmd!(sh, "cargo fmt {manifest} --check").run())?;
    sh.cmd(download::pip(RUFF)?.join("bin/ruff")).args(["check", "--no-cache"]).run()?;

    // Of what the benchmarks import, mypy is shown only NumPy's types.
    let (sources, cache) = ([iree::SOURCES, llama::SOURCES], crate::target_dir(sh).join("mypy"));
    cmd!(sh, "python3 -m mypy --strict --ignore-missing-imports --cache-dir {cache} {sources...}")
        .envs(iree::environment_with(&[MYPY])?)
        .run()?;

    let actionlint =
        gaps.allow("the lint of the workflow", download::conda(&["actionlint=1.7"]))?;
    if let Some(prefix) = actionlint {
        sh.cmd(prefix.join("bin/actionlint")).arg(".github/workflows/test.yml").run()?;
    }
    Ok(())
}

/// The targets besides the host, each of which is set up on the way.
pub(crate) fn other_targets() -> impl Iterator<Item = (&'static str, Result<Target>)> {
    let elf = Target::cross_triples().into_iter().map(|triple| (triple, Target::set_up(triple)));
    elf.chain(OTHER_SYSTEMS.into_iter().map(|triple| (triple, Target::for_checking(triple))))
}

/// Lints the code that the workspace's build on the host leaves out. `ffi` depends on every other
/// `no_std` crate.
pub(crate) fn the_rest(gaps: &mut Gaps) -> Result<()> {
    let (sh, mut targets) = (&crate::workspace()?, vec![Target::native()?]);
    for (triple, target) in other_targets() {
        targets.extend(gaps.allow(&format!("the lints for {triple}"), target)?);
    }
    for target in targets {
        let clippy = || target.cargo(sh, "clippy");
        clippy().args(["--package=tilewright-ffi", "--", "--cfg=sealed", "-Dwarnings"]).run()?;
        if [crate::target::AARCH64, crate::target::RISCV64].contains(&target.triple()) {
            let tests = ["--package=tilewright-ukernels", "--all-features", "--all-targets"];
            clippy().args(tests).args(["--", "-Dwarnings"]).run()?;
        }
    }
    for manifest in OUTSIDE {
        // Default features would build libFuzzer.
        cmd!(sh, "cargo clippy {manifest} --all-targets --no-default-features -- -D warnings")
            .env("CARGO_TARGET_DIR", crate::target_dir(sh))
            .run()?;
    }
    Ok(())
}
