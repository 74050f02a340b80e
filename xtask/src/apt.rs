//! Gets Debian's packages, from the sources that this machine's apt already has.

use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

static IS_ALLOWED: AtomicBool = AtomicBool::new(false);

/// Lets this process run apt and sudo. Only `cargo xtask` calls it, so no plain `cargo test` does.
pub fn allow_apt() {
    IS_ALLOWED.store(true, Ordering::Relaxed);
}

fn check_allowed(sh: &Shell) -> Result<()> {
    ensure!(IS_ALLOWED.load(Ordering::Relaxed), "only `cargo xtask test` installs tools");
    ensure!(has(sh, "apt-get"), "this system has no apt-get");
    Ok(())
}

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
    if packages.is_empty() {
        return Ok(());
    }
    let install = [&["install", "--no-install-recommends"], packages].concat();
    update_and(sh, &install).with_context(|| {
        format!("please install these packages, as Debian names them: {}", packages.join(" "))
    })
}

/// Updates the system's lists of packages, then runs apt with `arguments` as root.
fn update_and(sh: &Shell, arguments: &[&str]) -> Result<()> {
    /// A second apt would fail to get the first one's lock.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock();
    check_allowed(sh)?;
    let as_root = if cmd!(sh, "id -u").read()? == "0" { "env" } else { "sudo" };
    let apt = || cmd!(sh, "{as_root} DEBIAN_FRONTEND=noninteractive apt-get --quiet --yes");
    // One unreachable source fails the update, though the others may have all that we need.
    apt().arg("update").ignore_status().run()?;
    Ok(apt().args(arguments).run()?)
}

/// Unpacks `packages` of another `release` of Debian into `dir`, and changes nothing outside it.
pub(crate) fn unpack(sh: &Shell, release: &str, packages: &str, dir: &Path) -> Result<()> {
    const KEYS: &str = "/usr/share/keyrings/debian-archive-keyring.gpg";
    check_allowed(sh)?;
    let source = format!("deb [signed-by={KEYS}] {} {release} main", mirror(sh)?);
    let scratch = sh.create_temp_dir()?;
    let (_inside, state) = (sh.push_dir(scratch.path()), scratch.path());
    sh.write_file("sources.list", source)?;
    sh.create_dir("lists/partial")?;
    let apt = || {
        cmd!(
            sh,
            "apt-get -qq -o Dir::Etc::SourceList={state}/sources.list -o Dir::Etc::SourceParts=-"
        )
        .args(["-o", &format!("Dir::State::Lists={}/lists", state.display())])
        .args(["-o", &format!("Dir::Cache={}", state.display())])
    };
    apt().arg("update").run()?;
    apt()
        .arg("download")
        .args(packages.split(' ').map(|name| format!("{name}/{release}")))
        .run()?;
    for file in sh.read_dir(".")?.iter().filter(|file| file.extension() == Some("deb".as_ref())) {
        cmd!(sh, "dpkg-deb --extract {file} {dir}").quiet().run()?;
    }
    Ok(())
}

/// The address that this machine gets Debian from.
fn mirror(sh: &Shell) -> Result<String> {
    let find = || cmd!(sh, "apt-get indextargets --format $(REPO_URI) 'Label: Debian'").read();
    // apt knows a source's label only once it has fetched its lists.
    if find()?.is_empty() {
        update_and(sh, &["check"])?;
    }
    Ok(find()?.lines().next().context("none of apt's sources is Debian")?.into())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_test_installs_nothing() {
        let error = super::require(&xshell::Shell::new().unwrap(), &[("absent", "absent")]);
        assert!(format!("{:#}", error.unwrap_err()).ends_with("installs tools"));
    }
}
