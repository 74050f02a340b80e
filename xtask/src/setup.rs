//! Finds the tools that the tests need, and installs the missing ones.

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

/// Each program that the tests run, and the Debian package that has it.
const PROGRAMS: [(&str, &str); 8] = [
    ("cc", "gcc"),
    ("c++", "g++"),
    ("objcopy", "binutils"),
    ("cmake", "cmake"),
    ("make", "make"),
    ("pkg-config", "pkg-config"),
    ("curl", "curl"),
    ("pip3", "python3-pip"),
];

/// Each Cargo subcommand that the lints run, and the rustup component that has it.
const SUBCOMMANDS: [(&str, &str); 2] = [("fmt", "rustfmt"), ("clippy", "clippy")];

/// Installs what is missing, or fails with the list of it where that cannot be done.
pub(crate) fn install_missing(sh: &Shell) -> Result<()> {
    for (subcommand, component) in SUBCOMMANDS {
        if !runs(sh, "cargo", &[subcommand]) {
            cmd!(sh, "rustup component add {component}")
                .run()
                .with_context(|| format!("the tests need {component}: please install it"))?;
        }
    }

    let mut packages = Vec::from_iter(
        PROGRAMS.iter().filter(|(program, _)| !runs(sh, program, &[])).map(|&(_, package)| package),
    );
    // This is the search that bindgen makes.
    if clang_sys::load_manually().is_err() {
        packages.push("libclang-dev");
    }
    if packages.is_empty() {
        return Ok(());
    }
    apt_install(sh, &packages).with_context(|| {
        format!("please install these packages, as Debian names them: {}", packages.join(" "))
    })
}

fn runs(sh: &Shell, program: &str, arguments: &[&str]) -> bool {
    cmd!(sh, "{program} {arguments...} --version").output().is_ok()
}

fn apt_install(sh: &Shell, packages: &[&str]) -> Result<()> {
    ensure!(runs(sh, "apt-get", &[]), "this system has no apt-get");
    let as_root = if cmd!(sh, "id -u").read()? == "0" { "env" } else { "sudo" };
    let apt = || cmd!(sh, "{as_root} DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes");
    // One unreachable source fails the update, though the others may have all that we need.
    apt().arg("update").ignore_status().run()?;
    Ok(apt().args(["install", "--no-install-recommends"]).args(packages).run()?)
}
