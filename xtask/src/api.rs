//! Lints the Rust API's documentation, and checks that the API still has all that was released.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use crate::Gaps;
use crate::cache::Entry;

/// The commit of the first release.
const RELEASE: &str = "9bbae5d";
const CHECKER: &str = "cargo-semver-checks@0.51.0";

/// The library, and the crate that is its `compiler` module.
const PUBLIC: [&str; 2] = ["tilewright", "tilewright_compiler"];

/// Builds the checker, unless the cache has it. That takes some minutes.
pub(crate) fn set_up() -> Result<PathBuf> {
    let sh = crate::workspace()?;
    let folder = Entry::named(CHECKER)?.get_or_fill(|folder| {
        let install = cmd!(sh, "cargo install --quiet --locked --debug --root {folder} {CHECKER}");
        Ok(install.env("CARGO_PROFILE_DEV_DEBUG", "false").env_remove("CARGO_TARGET_DIR").run()?)
    })?;
    Ok(folder.join("bin/cargo-semver-checks"))
}

pub(crate) fn check(gaps: &mut Gaps) -> Result<()> {
    let sh = crate::workspace()?;
    let current = document(&sh, &crate::target_dir(&sh))?;
    if cmd!(sh, "git cat-file -e {RELEASE}").output().is_err() {
        gaps.note("the check against the release", "this checkout has no history");
        return Ok(());
    }
    let Some(checker) = gaps.allow("the check against the release", set_up())? else {
        return Ok(());
    };
    let released = released(&sh)?;
    PUBLIC.iter().try_for_each(|name| {
        let [old, new] = [&released, &current].map(|folder| folder.join(format!("{name}.json")));
        let check = cmd!(sh, "{checker} semver-checks --release-type minor");
        Ok(check.arg("--baseline-rustdoc").arg(old).arg("--current-rustdoc").arg(new).run()?)
    })
}

/// A folder of the cache that describes the released API.
fn released(sh: &Shell) -> Result<PathBuf> {
    let compiler = cmd!(sh, "rustc --version").read()?;
    let version = compiler.split(' ').nth(1).unwrap_or_default();
    Entry::named(&format!("api-{RELEASE}-{version}"))?.get_or_fill(|folder| {
        let source = sh.create_temp_dir()?;
        let tree = cmd!(sh, "git archive {RELEASE}").output()?.stdout;
        let _inside = sh.push_dir(source.path());
        cmd!(sh, "tar -x").stdin(tree).run()?;
        let described = document(sh, &source.path().join("target"))?;
        PUBLIC
            .iter()
            .try_for_each(|name| Ok(sh.copy_file(described.join(format!("{name}.json")), folder)?))
    })
}

/// Runs rustdoc with every warning an error, and gives the folder of its JSON.
fn document(sh: &Shell, target_dir: &Path) -> Result<PathBuf> {
    // These four would have most dependencies checked again, with other features.
    let tools =
        ["xtask", "tilewright-cli", "tilewright-ctests", "tilewright-encoder", "tilewright-llm"];
    cmd!(sh, "cargo doc --workspace --all-features --locked --no-deps --target-dir {target_dir}")
        .args(tools.map(|name| format!("--exclude={name}")))
        .env("RUSTDOC", concat!(env!("CARGO_MANIFEST_DIR"), "/src/rustdoc-json.sh"))
        .run()?;
    Ok(target_dir.join("doc"))
}
