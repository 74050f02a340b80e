//! `cargo xtask test`: every lint and test, the quickest first.

use anyhow::Result;
use xshell::cmd;

use crate::archive::SEALED;

/// Stops at the first step that fails.
pub fn run() -> Result<()> {
    let sh = crate::workspace()?;
    crate::setup::install_missing(&sh)?;

    let everything = ["--workspace", "--all-features", "--locked"];
    cmd!(sh, "cargo fmt --all --check").run()?;
    cmd!(sh, "cargo clippy {everything...} --all-targets -- -D warnings").run()?;
    cmd!(sh, "cargo clippy {SEALED...} -D warnings").run()?;
    cmd!(sh, "cargo doc {everything...} --no-deps").env("RUSTDOCFLAGS", "-D warnings").run()?;
    cmd!(sh, "cargo test {everything...} --no-fail-fast").run()?;
    Ok(())
}
