//! Checks that an installed archive is sealed.

use std::collections::BTreeSet;
use std::fs;

use crate::{Installation, Language, run};

const DECLARATIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/functions.rs"));

/// Its only global symbols are the functions of the header.
pub fn exports(installation: &Installation) {
    let listing = run(installation.tool("nm").args(["-g", "-P"]).arg(installation.archive()));
    // The first line names the archive's one member. Undefined symbols are listed, with a `U`.
    let globals = listing.lines().skip(1).map(|line| Vec::from_iter(line.split(' ').take(2)));
    let functions = DECLARATIONS.split("pub fn ").skip(1).map(|f| f.split_once('(').unwrap().0);
    assert_eq!(
        BTreeSet::from_iter(globals),
        BTreeSet::from_iter(functions.map(|name| vec![name, "T"]))
    );
}

/// It is under 3 MiB.
pub fn is_small(installation: &Installation) {
    let bytes = fs::metadata(installation.archive()).unwrap().len();
    assert!(bytes < 3 << 20, "{bytes} bytes");
}

/// It links into a shared object with nothing else, and leaves the loader no symbol to look up.
pub fn shares(installation: &Installation) {
    let strict = "-Wl,--no-undefined,-z,text,--fatal-warnings";
    let options = ["-ffreestanding", "-fno-stack-protector", "-nostdlib", "-shared", strict];
    installation.build("freestanding.c", Language::C99, &options);

    // An export that called another would leave such a symbol.
    let relocations = run(installation.tool("objdump").arg("--reloc").arg(installation.archive()));
    let targets = relocations.lines().filter_map(|line| line.split_whitespace().nth(2));
    let exports = targets.filter(|name| name.starts_with("iree_uk_") || name.starts_with("tw_"));
    assert_eq!(Vec::from_iter(exports), [""; 0]);
}
