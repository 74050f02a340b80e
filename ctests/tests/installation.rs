//! A user's build finds the library. That user's programs are the manual's examples.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tilewright_ctests::{Installation, Language, run, sources};

const MANUAL: &str = include_str!("../../docs/c-api.md");

const WHOLE_MATMULS: &str = "Whole matmuls";
const MICROKERNELS: &str = "Microkernels";

/// The first block of code in `language` under one of the manual's headings.
fn block(heading: &str, language: &str) -> &'static str {
    let (_, section) = MANUAL.split_once(&format!("## {heading}\n")).unwrap();
    let (_, rest) = section.split_once(&format!("```{language}\n")).unwrap();
    rest.split_once("```").unwrap().0
}

fn write_example(installation: &Installation, heading: &str) -> PathBuf {
    let path = installation.path("example.c");
    fs::write(&path, block(heading, "c")).unwrap();
    path
}

fn assert_prints_what_the_manual_says(program: &Path, heading: &str) {
    assert_eq!(run(&mut Command::new(program)), block(heading, "text"));
}

#[test]
fn the_header_can_follow_those_of_iree_in_c_and_cpp() {
    let installation = Installation::create();
    for language in [Language::C99, Language::Cpp] {
        for headers in ["-DHEADERS=0", "-DHEADERS=1", "-DHEADERS=2"] {
            run(&mut Command::new(installation.build("after_iree.c", language, &[headers])));
        }
    }
}

#[test]
fn pkg_config_builds_the_example_as_c_and_as_cpp() {
    let installation = Installation::create();
    let options = run(Command::new("pkg-config")
        .env("PKG_CONFIG_PATH", installation.prefix().join("lib/pkgconfig"))
        .args(["--cflags", "--libs", concat!("tilewright = ", env!("CARGO_PKG_VERSION"))]));
    let (source, program) =
        (write_example(&installation, MICROKERNELS), installation.path("example"));
    for language in [Language::C99, Language::Cpp] {
        run(installation.compiler(language, &source, &program).args(options.split_whitespace()));
        assert_prints_what_the_manual_says(&program, MICROKERNELS);
    }
}

#[test]
fn cmake_builds_the_example_on_either_library() {
    let installation = Installation::create();
    let build = installation.path("build");
    run(Command::new("cmake")
        .args([Path::new("-S"), &sources(), Path::new("-B"), &build])
        .arg(format!("-DCMAKE_PREFIX_PATH={}", installation.prefix().display()))
        .arg(format!("-DEXAMPLE={}", write_example(&installation, WHOLE_MATMULS).display()))
        .arg(concat!("-DVERSION=", env!("CARGO_PKG_VERSION"))));
    run(Command::new("cmake").arg("--build").arg(&build));
    for program in ["example", "shared"] {
        assert_prints_what_the_manual_says(&build.join(program), WHOLE_MATMULS);
    }
    let needs = run(installation.tool("objdump").arg("-p").arg(build.join("shared")));
    assert!(needs.contains("libtilewright.so.0"), "{needs}");
}
