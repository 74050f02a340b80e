//! Gets Debian's packages, from the sources that this machine's apt already has.

use std::sync::Mutex;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

/// Whether `program` can be started.
pub(crate) fn has(sh: &Shell, program: &str) -> bool {
    cmd!(sh, "{program} --version").output().is_ok()
}

/// Takes pairs of a program and its packages, and installs those of the missing programs.
pub(crate) fn require(sh: &Shell, programs: &[(&str, &str)]) -> Result<()> {
    let missing = programs.iter().filter(|(program, _)| !has(sh, program));
    install(sh, &Vec::from_iter(missing.flat_map(|(_, packages)| packages.split(' '))))
}

/// Installs `packages`, or fails with the list of them where that cannot be done.
pub(crate) fn install(sh: &Shell, packages: &[&str]) -> Result<()> {
    /// A second apt would fail to get the first one's lock.
    static TURN: Mutex<()> = Mutex::new(());
    let install = || {
        ensure!(has(sh, "apt-get"), "this system has no apt-get");
        let _turn = TURN.lock();
        let as_root = if cmd!(sh, "id -u").read()? == "0" { "env" } else { "sudo" };
        let apt = || cmd!(sh, "{as_root} DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes");
        // One unreachable source fails the update, though the others may have all that we need.
        apt().arg("update").ignore_status().run()?;
        Ok(apt().args(["install", "--no-install-recommends"]).args(packages).run()?)
    };
    if packages.is_empty() {
        return Ok(());
    }
    install().with_context(|| {
        format!("please install these packages, as Debian names them: {}", packages.join(" "))
    })
}
