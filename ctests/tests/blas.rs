//! The BLAS library: linked into a program of ours, and preloaded under other people's.
#![cfg(target_os = "linux")]

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use tilewright_ctests::{Installation, Language, run, sources};
use xtask::dist::Prefix;
use xtask::{Gaps, setup};

const VARIABLES: [&str; 3] =
    ["TILEWRIGHT_NUM_THREADS", "OMP_NUM_THREADS", "TILEWRIGHT_REPRODUCIBLE"];

/// The library reads its variables in its first product, so a complaint of one proves that it multiplied.
const COMPLAINT: &str =
    "tilewright: ignoring TILEWRIGHT_NUM_THREADS=many, which is not a number from 1 up\n";

fn install() -> Installation {
    let installation = Installation::create();
    Prefix::create(&installation.prefix()).unwrap().install_blas().unwrap();
    installation
}

fn library(installation: &Installation, extension: &str) -> PathBuf {
    installation.prefix().join("lib/libtilewright_blas").with_extension(extension)
}

/// What a program prints to standard output and error, with these values of the variables.
fn outputs(command: &mut Command, values: [&str; 3]) -> [String; 2] {
    let output = command.envs(VARIABLES.into_iter().zip(values)).output().unwrap();
    let printed = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    assert!(output.status.success(), "{printed:?}");
    printed
}

fn preloaded(installation: &Installation, command: &mut Command) -> [String; 2] {
    outputs(command.env("LD_PRELOAD", library(installation, "so")), ["many", "", ""])
}

fn files_of(package: &str) -> Option<Vec<PathBuf>> {
    Gaps::default().allow(package, setup::debian_package(package)).unwrap()
}

#[test]
fn both_libraries_export_eight_routines_and_nothing_else() {
    let installation = install();
    let routines = "cblas_dgemm cblas_dgemv cblas_sgemm cblas_sgemv dgemm_ dgemv_ sgemm_ sgemv_";
    for (extension, table) in [("a", "--extern-only"), ("so", "--dynamic")] {
        let mut nm = installation.tool("nm");
        let names = run(nm
            .args(["--defined-only", "--just-symbols", table])
            .arg(library(&installation, extension)));
        assert_eq!(Vec::from_iter(names.split_whitespace()).join(" "), routines);
    }
}

#[test]
fn cmake_links_either_library_and_the_variables_are_obeyed() {
    let installation = install();
    let build = installation.path("build");
    run(Command::new("cmake")
        .args([Path::new("-S"), &sources(), Path::new("-B"), &build])
        .arg(format!("-DCMAKE_PREFIX_PATH={}", installation.prefix().display()))
        .args(["-DEXAMPLE=blas.c", concat!("-DVERSION=", env!("CARGO_PKG_VERSION"))]));
    run(Command::new("cmake").arg("--build").arg(&build).args(["--target", "blas", "blas_shared"]));
    let two = if std::thread::available_parallelism().unwrap().get() > 1 { 2 } else { 0 };
    for program in ["blas", "blas_shared"] {
        for (values, threads) in
            [(["1", "2", "1"], 0), (["", "1,4", "1"], 0), (["2", "1", "1"], two)]
        {
            let [printed, said] = outputs(&mut Command::new(build.join(program)), values);
            assert_eq!(printed, format!("{threads} threads, one chain\n"));
            assert_eq!(said, "tilewright: DGEMM was called with an invalid `lda`\n");
        }
    }
}

#[test]
fn pkg_config_links_either_library_and_a_program_hears_of_its_bad_argument() {
    let installation = install();
    let (lib, program) = (installation.prefix().join("lib"), installation.path("program"));
    let options = run(Command::new("pkg-config")
        .env("PKG_CONFIG_PATH", lib.join("pkgconfig"))
        .args(["--cflags", "--libs", "--static", "tilewright-blas", "tilewright"]));
    for linking in [None, Some(library(&installation, "a"))] {
        let mut compiler =
            installation.compiler(Language::C99, &sources().join("blas.c"), &program);
        run(compiler.arg("-DHANDLER").args(linking).args(options.split_whitespace()));
        let [_, said] = outputs(Command::new(&program).env("LD_LIBRARY_PATH", &lib), [""; 3]);
        assert_eq!(said, "handled DGEMM 8\n");
    }
}

#[test]
fn netlibs_programs_pass() {
    let Some(files) = files_of("libblas-test") else { return };
    let installation = install();
    let find = |name: String| files.iter().find(|file| file.ends_with(&name)).unwrap();
    for (letter, (level, kind)) in
        ["s", "d"].into_iter().flat_map(|it| [(it, (2, "gemv")), (it, (3, "gemm"))])
    {
        let test = |program, input: &Path| {
            let (program, input) = (find(program), File::open(input).unwrap());
            let mut command = Command::new(program);
            command.env("LD_LIBRARY_PATH", program.parent().unwrap());
            let [printed, said] =
                preloaded(&installation, command.stdin(input).current_dir(installation.path("")));
            assert_eq!(said, COMPLAINT);
            printed
        };
        let passed = |report: &str, routine: &str, tests: &[&str]| {
            let words = Vec::from_iter(report.split_whitespace()).join(" ");
            let has = |tests: &&str| words.contains(&format!("{routine} PASSED THE {tests}"));
            assert!(tests.iter().all(has) && !report.contains("*****"), "{report}");
        };

        test(format!("xblat{level}{letter}"), find(format!("{letter}blat{level}.in")));
        let report =
            fs::read_to_string(installation.path(&format!("{letter}blat{level}.out"))).unwrap();
        passed(
            &report,
            &format!("{letter}{kind}").to_uppercase(),
            &["TESTS OF ERROR-EXITS", "COMPUTATIONAL TESTS"],
        );

        // The error exits of the C routines are checked through variables of Netlib's own library.
        let (given, input) = (
            fs::read_to_string(find(format!("{letter}in{level}"))).unwrap(),
            installation.path("input"),
        );
        let exits = given.lines().find(|line| line.contains("ERROR EXITS")).unwrap();
        fs::write(&input, given.replace(exits, "F")).unwrap();
        let report = test(format!("x{letter}cblat{level}"), &input);
        passed(
            &report,
            &format!("cblas_{letter}{kind}"),
            &["COLUMN-MAJOR COMPUTATIONAL", "ROW-MAJOR COMPUTATIONAL"],
        );
    }
}

#[test]
fn debians_numpy_multiplies_through_it() {
    let Some(_) = files_of("python3-numpy") else { return };
    let installation = install();
    let complaint = |dtype: &str, check: &str| {
        let script = format!(
            "import numpy as np\n\
             a, b = np.random.default_rng(0).integers(-9, 9, (2, 300, 300))\n\
             x, y = a.astype('{dtype}'), b.astype('{dtype}')\n\
             assert ({check}).all()"
        );
        let [_, said] =
            preloaded(&installation, Command::new("/usr/bin/python3").args(["-I", "-c", &script]));
        said
    };
    assert_eq!(complaint("float64", "x + y == a + b"), "");
    for dtype in ["float32", "float64"] {
        for check in ["x @ y.T == a @ b.T", "x @ y[:, 0] == a @ b[:, 0]"] {
            assert_eq!(complaint(dtype, check), COMPLAINT);
        }
    }
}
