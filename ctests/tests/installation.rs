//! The archive is sealed, and a user's build finds it. That user's program is the manual's example.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tilewright_ctests::{Installation, Language, compiler, run, sources};

const MANUAL: &str = include_str!("../../docs/c-api.md");
const DECLARATIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/functions.rs"));

/// The manual's first block of code in `language`.
fn block(language: &str) -> &'static str {
    let (_, rest) = MANUAL.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

fn write_example(installation: &Installation) -> PathBuf {
    let path = installation.path("example.c");
    fs::write(&path, block("c")).unwrap();
    path
}

fn assert_prints_what_the_manual_says(program: &Path) {
    assert_eq!(run(&mut Command::new(program)), block("text"));
}

#[test]
fn the_only_global_symbols_are_the_functions_of_the_header() {
    let installation = Installation::create();
    let listing = run(Command::new("nm").args(["-g", "-P"]).arg(installation.archive()));
    // The first line names the archive's one member. Undefined symbols are listed, with a `U`.
    let globals = listing.lines().skip(1).map(|line| Vec::from_iter(line.split(' ').take(2)));
    let functions = DECLARATIONS.split("pub fn ").skip(1).map(|f| f.split_once('(').unwrap().0);
    assert_eq!(
        BTreeSet::from_iter(globals),
        BTreeSet::from_iter(functions.map(|name| vec![name, "T"]))
    );
}

#[test]
fn the_archive_is_under_two_mebibytes() {
    let bytes = fs::metadata(Installation::create().archive()).unwrap().len();
    assert!(bytes < 2 << 20, "{bytes} bytes");
}

#[test]
fn the_archive_links_into_a_shared_object_with_nothing_else() {
    let strict = "-Wl,--no-undefined,-z,text,--fatal-warnings";
    let options = ["-ffreestanding", "-fno-stack-protector", "-nostdlib", "-shared", strict];
    let installation = Installation::create();
    installation.build("freestanding.c", Language::C99, &options);

    // An export that called another would leave a symbol for the loader to look up.
    let relocations = run(Command::new("objdump").arg("--reloc").arg(installation.archive()));
    let targets = relocations.lines().filter_map(|line| line.split_whitespace().nth(2));
    let exports = targets.filter(|name| name.starts_with("iree_uk_") || name.starts_with("tw_"));
    assert_eq!(Vec::from_iter(exports), [""; 0]);
}

#[test]
fn pkg_config_builds_the_example_as_c_and_as_cpp() {
    let installation = Installation::create();
    let options = run(Command::new("pkg-config")
        .env("PKG_CONFIG_PATH", installation.prefix().join("lib/pkgconfig"))
        .args(["--cflags", "--libs", concat!("tilewright = ", env!("CARGO_PKG_VERSION"))]));
    let (source, program) = (write_example(&installation), installation.path("example"));
    for language in [Language::C99, Language::Cpp] {
        run(compiler(language, &source, &program).args(options.split_whitespace()));
        assert_prints_what_the_manual_says(&program);
    }
}

#[test]
fn cmake_builds_the_example() {
    let installation = Installation::create();
    let build = installation.path("build");
    run(Command::new("cmake")
        .args([Path::new("-S"), &sources(), Path::new("-B"), &build])
        .arg(format!("-DCMAKE_PREFIX_PATH={}", installation.prefix().display()))
        .arg(format!("-DEXAMPLE={}", write_example(&installation).display()))
        .arg(concat!("-DVERSION=", env!("CARGO_PKG_VERSION"))));
    run(Command::new("cmake").arg("--build").arg(&build));
    assert_prints_what_the_manual_says(&build.join("example"));
}
