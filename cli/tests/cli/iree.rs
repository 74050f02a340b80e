//! `tilewright iree-compile` from an installed prefix, with IREE from PyPI, against NumPy.

use std::{
    env,
    ffi::OsString,
    fs,
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    path::PathBuf,
    process::Command,
    sync::LazyLock,
};

use object::{Object, ObjectSection, ObjectSymbol, SymbolKind, read::archive::ArchiveFile};
use tilewright::Cpu;
use tilewright_spec::Tier;
use xtask::{Gaps, Target, dist::Prefix, machine::Machine};

use crate::{Expect, Folder, stderr};

/// A name that a shell would make something else of.
const PREFIX: &str = "it's a $HOME; `true`";
const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/iree_cases.py");
const MODELS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/iree_models.py");
/// With it, every contraction is left to IREE's calls of our ukernels.
const TILES: &str = "--iree-global-opt-data-tiling";
const ODD: &str = "f32_f32_f32_37x131x301";
const SIGILL: i32 = 4;

static IREE: LazyLock<Vec<(&str, OsString)>> =
    LazyLock::new(|| xtask::iree::environment().unwrap());

/// A folder with the program and the host's library in `PREFIX`, and the cases' sources.
struct Installed {
    folder: Folder,
    /// How many dispatches of `all.mlir` should call mmt4d.
    calling_mmt4d: String,
}

impl Installed {
    fn new() -> Self {
        let mut installed = Self { folder: Folder::new(), calling_mmt4d: String::new() };
        installed.install("", &Target::host().unwrap());
        fs::create_dir(installed.path("bin")).unwrap();
        // Another thread's child could inherit a file that we write, and so keep it from running.
        let program = env!("CARGO_BIN_EXE_tilewright");
        Command::new("cp").arg(program).arg(installed.path("bin")).succeeds();
        installed.calling_mmt4d = installed.cases("write").succeeds();
        installed
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path(PREFIX).join(name)
    }

    fn install(&self, folder: &str, target: &Target) {
        Prefix::create(&self.path(folder)).unwrap().install_library(target, None).unwrap();
    }

    fn command(&self, program: impl Into<OsString>, args: &[&str]) -> Command {
        let mut command = Command::new(program.into());
        command.current_dir(self.folder.path(".")).envs(IREE.clone()).args(args);
        command
    }

    fn cases(&self, argument: &str) -> Command {
        self.command("python3", &[CASES, argument])
    }

    fn iree_compile(&self, args: &[&str]) -> Command {
        self.command(self.path("bin/tilewright"), &[&["iree-compile"], args].concat())
    }

    /// Compiles `source` to `out.vmfb`, and returns the messages.
    fn compile(&self, source: &str, flags: &[&str]) -> Result<String, String> {
        let output = self.iree_compile(&[source, "-o", "out.vmfb"]).args(flags).output().unwrap();
        if output.status.success() { Ok(stderr(&output)) } else { Err(stderr(&output)) }
    }

    /// Writes `square.mlir`, a product of 256×256 matrices.
    fn write_square(&self, element: &str, sums: &str) {
        let [a, c] = [element, sums].map(|it| format!("tensor<256x256x{it}>"));
        let function = format!(
            "func.func @f(%a: {a}, %b: {a}, %c: {c}) -> {c} {{
               %0 = linalg.matmul ins(%a, %b : {a}, {a}) outs(%c : {c}) -> {c}
               return %0 : {c}
             }}"
        );
        self.folder.write("square.mlir", function);
    }

    /// Makes each kernel whose name has all these words start with an illegal instruction.
    fn break_kernels(&self, words: &[&str]) {
        const UD2: [u8; 2] = [0x0F, 0x0B];
        let path = self.path("lib/libtilewright.a");
        let (whole, mut broken) = (fs::read(&path).unwrap(), fs::read(&path).unwrap());
        let member = ArchiveFile::parse(&*whole).unwrap().members().next().unwrap().unwrap();
        let object = object::File::parse(member.data(&*whole).unwrap()).unwrap();
        for symbol in object.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
            let name = symbol.name().unwrap();
            if words.iter().all(|word| name.contains(word)) {
                let section = object.section_by_index(symbol.section_index().unwrap()).unwrap();
                let at = member.file_range().0 + section.file_range().unwrap().0 + symbol.address();
                broken[at as usize..][..UD2.len()].copy_from_slice(&UD2);
            }
        }
        fs::write(&path, broken).unwrap();
    }
}

#[test]
fn every_type_and_shape_agrees_with_numpy() {
    let installed = Installed::new();
    let summary = installed.compile("all.mlir", &[TILES]).unwrap();
    let expected =
        format!("dispatches call tilewright's kernels: {} mmt4d", installed.calling_mmt4d);
    assert!(summary.contains(&expected), "{summary}");
    assert_eq!(installed.cases("out.vmfb").succeeds(), "all");
}

#[test]
fn every_type_and_shape_agrees_with_numpy_as_a_whole_matmul() {
    let installed = Installed::new();
    let report = installed.compile("all.mlir", &[]).unwrap();
    assert!(report.ends_with("contractions call tilewright's kernels\n"), "{report}");
    // On a CPU with dot products of bf16, that type goes in IREE's tiles, which one row does not repay.
    let has_dot = Tier::AVX512BF16.runs_on(Cpu::detect().target());
    let kept = Vec::from_iter(report.lines().filter(|it| it.contains("keeps")));
    assert_eq!(kept.len(), if has_dot { 2 } else { 0 }, "{report}");
    assert!(kept.iter().all(|it| it.contains(": 1x67xbf16 by")), "{report}");
    assert_eq!(installed.cases("out.vmfb").succeeds(), "all");
}

#[test]
fn imported_forms_agree_with_numpy_and_the_rest_is_listed() {
    let installed = Installed::new();
    installed.command("python3", &[MODELS, "write"]).succeeds();
    let reasons = |flags| {
        let report = installed.compile("models.mlir", flags).unwrap();
        installed.command("python3", &[MODELS, "out.vmfb"]).succeeds();
        let line =
            |it: &str| it.split_once(": ").map_or(it, |it| it.1).replace(" keeps IREE's code", "");
        Vec::from_iter(report.lines().map(line))
    };
    let mut expected = vec![
        "9x8x30xf32 by 30x8x20xf32: its dimensions interleave, or make no matrices",
        "9x33100xi32 by 33100x24xi32: its sums are not known to fit in 32 bits",
        "40x40xi32 by 40x40xi32: its factors are not known to fit in 16 bits",
        "3x3x32xf32 by 350x3x32xf32: its weights are quantized, and --quantize-activations is not given",
        "1x3x32xf32 by 350x3x32xf32: its weights are widened as they are read, for what may be few rows",
        "1x8x12x12xf32 by 16x8x3x3xf32: it is dilated, grouped, or not in two dimensions",
        "10 of 16 contractions call tilewright's kernels",
    ];
    // This way the weights are packed as the module is loaded.
    assert_eq!(reasons(&["--iree-opt-const-eval=false"]), expected);
    expected.retain(|it| !it.contains("--quantize-activations") && !it.starts_with("10 of"));
    expected.push("11 of 16 contractions call tilewright's kernels");
    assert_eq!(reasons(&["--quantize-activations"]), expected);
    let error = installed.compile("odd.mlir", &["--quantize-activations", TILES]).unwrap_err();
    assert!(error.contains("--quantize-activations needs"), "{error}");
}

#[test]
fn our_strips_are_what_runs_for_a_matmul_and_a_convolution() {
    let installed = Installed::new();
    installed.break_kernels(&["matmul_f32f32f32"]);
    for source in ["odd.mlir", "convolution.mlir"] {
        installed.compile(source, &[]).unwrap();
        assert_eq!(installed.cases("out.vmfb").output().unwrap().status.signal(), Some(SIGILL));
    }
}

#[test]
fn on_a_cpu_that_is_left_open_only_what_gains_is_tiled() {
    let installed = Installed::new();
    let [a, b] = ["256x256", "4096x3x3"].map(|it| format!("tensor<{it}xf32>"));
    let function = format!(
        "func.func @f(%a: {a}, %c: {a}, %b: {b}, %d: {b}) -> ({a}, {b}) {{
           %0 = linalg.matmul ins(%a, %a : {a}, {a}) outs(%c : {a}) -> {a}
           %1 = linalg.batch_matmul ins(%b, %b : {b}, {b}) outs(%d : {b}) -> {b}
           return %0, %1 : {a}, {b}
         }}"
    );
    installed.folder.write("both.mlir", function);
    let flags =
        ["--iree-llvmcpu-target-cpu=generic", "--iree-hal-dump-executable-sources-to=sources"];
    let report = installed.compile("both.mlir", &flags).unwrap();
    assert!(report.contains("too small for our kernels\n1 of 2 contractions"), "{report}");
    let sources = fs::read_dir(installed.folder.path("sources")).unwrap();
    let sources =
        String::from_iter(sources.map(|it| fs::read_to_string(it.unwrap().path()).unwrap()));
    assert!(sources.contains("linalg.mmt4d") && !sources.contains("linalg.batch_mmt4d"));
}

#[test]
fn a_module_that_fails_with_our_calls_is_compiled_without_them() {
    let installed = Installed::new();
    installed.write_square("f32", "f32");
    let square = fs::read_to_string(installed.folder.path("square.mlir")).unwrap();
    installed.folder.write("clash.mlir", square.replace("@f", "@tilewright_matmul"));
    let report = installed.compile("clash.mlir", &[]).unwrap();
    assert!(
        report.starts_with("warning: with our calls") && report.contains("no contraction of 1"),
        "{report}"
    );
    assert!(installed.folder.path("out.vmfb").exists());
}

#[test]
fn our_kernels_for_many_tiles_are_what_runs() {
    let installed = Installed::new();
    installed.break_kernels(&["mmt4d_f32f32f32", "_block"]);
    installed.compile("odd.mlir", &[TILES]).unwrap();
    assert_eq!(installed.cases("out.vmfb").output().unwrap().status.signal(), Some(SIGILL));

    // And so they are with nothing but the flags of a dry run.
    installed.folder.write("flags", installed.iree_compile(&["odd.mlir", "--dry-run"]).succeeds());
    installed.command("iree-compile", &["@flags", "odd.mlir", "-o", "own.vmfb"]).succeeds();
    assert_eq!(installed.cases("own.vmfb").output().unwrap().status.signal(), Some(SIGILL));
}

#[test]
fn the_users_flags_win() {
    let installed = Installed::new();
    for (flag, summary) in [
        ("--iree-llvmcpu-enable-ukernels=none", "warning: no dispatch of 4 calls"),
        ("--iree-llvmcpu-link-ukernel-bitcode=true", "warning: no dispatch of 4 calls"),
        ("--iree-hal-target-backends=vmvx", "warning: no dispatch calls"),
        ("--iree-opt-data-tiling", "dispatches call tilewright's kernels: 1 mmt4d"),
        ("--iree-llvmcpu-target-cpu=generic", "1 of 1 contractions call"),
    ] {
        let found = installed.compile("odd.mlir", &[flag]).unwrap();
        assert!(found.contains(summary), "{flag}: {found}");
        assert_eq!(installed.cases("out.vmfb").succeeds(), ODD);
    }
    let error = installed.compile("odd.mlir", &["--iree-llvmcpu-embedded-linker-path=my lld"]);
    assert!(error.unwrap_err().lines().last().unwrap().starts_with("error: cannot run my lld"));
}

#[test]
fn an_int8_module_runs_on_the_default_stack_of_a_worker() {
    let installed = Installed::new();
    installed.write_square("i8", "i32");
    for flags in [&[][..], &[TILES]] {
        assert!(
            installed.compile("square.mlir", flags).unwrap().contains(" call tilewright's kernels")
        );
        let line = "--device=local-task --task_worker_stack_size=0 --module=out.vmfb \
        --input=256x256xi8=1 --input=256x256xi8=1 --input=256x256xi32=0 \
        --expected_output=256x256xi32=256";
        installed.command("iree-run-module", &Vec::from_iter(line.split_whitespace())).succeeds();
    }
}

#[test]
fn a_type_or_cpu_without_a_kernel_keeps_irees_own_code() {
    let installed = Installed::new();
    for (element, cpu, missing) in [
        ("f32", "cpu=ivybridge", "f32f32f32 in tiles of 8x8x1"),
        ("f32", "cpu-features=+avx2,+fma", "f32f32f32 in tiles of 8x4x1"),
        ("bf16", "cpu=generic", "bf16bf16f32 in tiles of 8x4x1"),
    ] {
        installed.write_square(element, "f32");
        let cpu = format!("--iree-llvmcpu-target-{cpu}");
        let source = fs::File::open(installed.folder.path("square.mlir")).unwrap();
        let output = installed.iree_compile(&["-", &cpu, "-o", "out.vmfb"]).stdin(source).output();
        let messages = stderr(&output.unwrap());
        assert!(
            messages.contains(missing) && messages.contains("no contraction of 1"),
            "{messages}"
        );
    }
}

#[test]
fn the_tuning_spec_is_one_sequence_so_that_iree_cannot_hang_on_it() {
    let spec = include_str!("../../src/iree/iree-tuning.mlir");
    assert_eq!(spec.matches("transform.named_sequence @").count(), 1);
}

#[test]
fn the_output_may_not_be_the_source() {
    let installed = Installed::new();
    for output in [&["-o", "odd.mlir"][..], &["-o=./odd.mlir"]] {
        installed.iree_compile(&["odd.mlir"]).args(output).fails_with("it is an input");
    }
}

#[test]
fn irees_own_tiled_convolution_links_our_ukernel() {
    let flags = [
        "--iree-llvmcpu-target-cpu=znver4",
        "--iree-opt-data-tiling",
        "--iree-dispatch-creation-experimental-set-data-tiling-ops=convolution",
    ];
    let summary = Installed::new().compile("convolution.mlir", &flags).unwrap();
    assert!(summary.contains("1 conv_nchwc"), "{summary}");
}

mod emulated {
    use super::*;

    #[test]
    fn a_cross_target_uses_its_own_archive() {
        let (installed, mut gaps) = (Installed::new(), Gaps::default());
        let compile = |target: &Target, flags: &[&str]| {
            let triple = target.triple();
            installed
                .iree_compile(flags)
                .fails_with(&format!("cargo xtask dist --target {triple}"));
            installed.install(triple, target);
            let summary = installed.compile("odd.mlir", flags).unwrap();
            assert!(summary.contains("1 of 1 contractions"), "{triple}: {summary}");
        };

        let machine = Machine::named("neoverse-n1").unwrap();
        if let Some(runner) = gaps.allow("IREE on AArch64", machine.set_up()).unwrap() {
            compile(&runner.target, &["--iree-llvmcpu-target-triple=aarch64-linux-gnu"]);
            let file = |flag, name| format!("--{flag}{}", installed.folder.path(name).display());
            let arguments: [&str; _] = [
                &file("module=", "out.vmfb"),
                &file("input=@", "a.npy"),
                &file("input=@", "b.npy"),
                &file("expected_output=@", "c.npy"),
            ];
            let printed =
                runner.run(&xtask::iree::aarch64_run_module().unwrap(), &arguments).unwrap();
            assert!(printed.contains("[SUCCESS]"), "{printed}");
        }

        let riscv = Target::set_up("riscv64gc-unknown-linux-gnu");
        if let Some(target) = gaps.allow("IREE's link for RISC-V", riscv).unwrap() {
            let flags = [
                "--iree-llvmcpu-target-triple=riscv64-linux-gnu",
                "--iree-llvmcpu-target-abi=lp64d",
                "--iree-llvmcpu-target-cpu-features=+m,+a,+f,+d,+c,+v,+zvl256b",
            ];
            compile(&target, &flags);
        }
    }
}

#[test]
fn what_is_missing_is_named_with_the_way_to_get_it() {
    let folder = Folder::new();
    let compile = |args: &[&str]| {
        let mut command = folder.tilewright(&[&["iree-compile"], args].concat());
        command.env("PATH", folder.path(".")).env("TILEWRIGHT_PREFIX", folder.path("."));
        command
    };
    compile(&["matmul.mlir"]).fails_with("pip install 'iree-base-compiler==3.14.*'");
    compile(&["--dry-run"]).fails_with("cargo xtask dist --target x86_64-unknown-linux-gnu");
    compile(&["--dry-run", "--iree-llvmcpu-target-triple=wasm32-unknown-unknown"])
        .fails_with("not on `wasm32`: run iree-compile by itself");
    for triple in ["aarch64-linux-android29", "arm64-apple-macosx14", "aarch64-pc-windows-msvc"] {
        compile(&["--dry-run", "--iree-llvmcpu-target-triple", triple]).fails_with("register x18");
    }

    folder.write("script", "#!/bin/sh\necho '  IREE compiler version 3.1.0 @ 1234'");
    fs::set_permissions(folder.path("script"), fs::Permissions::from_mode(0o755)).unwrap();
    Command::new("cp").args([folder.path("script"), folder.path("iree-compile")]).succeeds();
    let untried = stderr(&compile(&["matmul.mlir"]).output().unwrap());
    assert!(untried.starts_with("warning: IREE 3.1.0 is untried"), "{untried}");
}
