//! `tilewright compile`. The C tests run its output on every architecture.

use std::process::Command;

use tilewright_ctests::{Installation, Language, compiled};

use crate::{Expect, Folder, stderr};

const ROWS: &str = "--input=2x3xf32=1 2 3 -1 0 1";

#[test]
fn the_example_in_c_prints_what_run_does() {
    let (folder, library) = (Folder::new(), Installation::create());
    assert_eq!(
        folder.tilewright(&["run", "mlp.mlir", ROWS]).succeeds(),
        "2x2xf32=[9.5 -6][3.5 3]\n"
    );
    folder.tilewright(&["compile", "mlp.mlir", "--emit=c", "-o", "mlp_compiled.c"]).succeeds();
    let build = |language, source, output| {
        let mut compiler = library.compiler(language, &folder.path(source), &folder.path(output));
        compiler.arg("-I").arg(library.prefix().join("include"));
        compiler
    };
    let rest = [folder.path("mlp_compiled.c"), library.archive()];
    build(Language::C99, "mlp.c", "mlp").args(rest).arg("-lm").succeeds();
    assert_eq!(Command::new(folder.path("mlp")).succeeds(), "[9.5 -6][3.5 3]\n");
    build(Language::Cpp, "mlp_compiled.h", "header.o").arg("-c").succeeds();
}

#[test]
fn the_lowered_mlir_shows_what_runs_and_runs_too() {
    let folder = Folder::new();
    let expected = folder.tilewright(&["run", "mlp.mlir", ROWS]).succeeds();
    for (option, shown) in [("--function=mlp", "clamp ["), ("--no-fuse", "\"iree_uk_mmt4d\"")] {
        folder
            .tilewright(&["compile", "mlp.mlir", "--emit=mlir", option, "-o", "low.mlir"])
            .succeeds();
        assert!(folder.read("low.mlir").contains(shown), "{}", folder.read("low.mlir"));
        assert_eq!(folder.tilewright(&["run", "low.mlir", ROWS]).succeeds(), expected);
    }
}

#[test]
fn the_target_chooses_the_tiles() {
    let folder = Folder::new();
    for (target, cpu, tile) in [
        ("x86_64-linux-gnu", "avx2,fma,f16c", "x8x8xf32>"),
        ("riscv64-linux-gnu", "v,zvl256b", "x7x32xf32>"),
        ("x86_64", "+avx2,+fma,+f16c,+bmi2,-avx512f", "x8x8xf32>"),
        ("riscv64", "+m,+v,+zvl512b", "x7x64xf32>"),
    ] {
        let args = [
            "compile",
            "matmul.mlir",
            "--emit=mlir",
            "--no-fuse",
            "--target",
            target,
            "--cpu",
            cpu,
        ];
        let lowered = folder.tilewright(&args).succeeds();
        assert!(lowered.contains(tile), "{lowered}");
    }
}

#[test]
fn names_stay_text_in_c() {
    let (folder, library) = (Folder::new(), Installation::create());
    let hostile = r#"@"*/ #error\0A${name}\22""#;
    folder.write("odd.mlir", folder.read("mlp.mlir").replace("@mlp", hostile));
    folder.tilewright(&["compile", "odd.mlir", "--emit=c", "-o", "${name} é.c"]).succeeds();
    let mut compiler =
        library.compiler(Language::C99, &folder.path("${name} é.c"), &folder.path("o"));
    compiler.arg("-c").arg("-I").arg(library.prefix().join("include")).succeeds();
}

#[test]
#[cfg(target_arch = "x86_64")]
fn c_widens_f16_on_a_thread_that_takes_subnormals_for_zero() {
    let (folder, library) = (Folder::new(), Installation::create());
    let widen = "func.func @f(%x: tensor<3xf16>) -> tensor<3xf32> {
        %y = arith.extf %x : tensor<3xf16> to tensor<3xf32>
        return %y : tensor<3xf32>
    }";
    folder.write("f.mlir", widen);
    folder.tilewright(&["compile", "f.mlir", "--emit=c", "-o", "f.c"]).succeeds();
    let set_daz =
        "__attribute__((constructor)) static void daz(void) { __builtin_ia32_ldmxcsr(0x9FC0); }";
    folder.write("f.c", folder.read("f.c") + set_daz + "\n");
    folder.write("arg0", bytemuck::cast_slice(&[0x0001u16, 0x83FF, 0x3C00]));
    let signature = compiled::Signature { dimensions: Vec::new(), arguments: 1, results: 1 };
    let program = compiled::build(&library, &folder.path("."), &signature);
    Command::new(program).arg(folder.path(".")).succeeds();
    let found: Vec<f32> =
        bytemuck::pod_collect_to_vec(&std::fs::read(folder.path("result0")).unwrap());
    assert_eq!(found, [1.0, -1023.0, 16_777_216.0].map(|units| units / 16_777_216.0));
}

#[test]
fn bad_requests_are_named_and_leave_no_file() {
    let folder = Folder::new();
    let files = || folder.path(".").read_dir().unwrap().count();
    let before = files();
    for (options, cause) in [
        (&[][..], "needs -o FILE.c"),
        (&["-o", "out.h"], "its header goes beside it"),
        (&["-o", "a\"b.c"], "C cannot include"),
        (&["-o", "tilewright.c"], "would hide the library's"),
        (&["-o", "missing/out.c"], "cannot write"),
        (&["-o", "out.c", "--function=other"], "has no function @other"),
        (&["-o", "out.c", "--target=mips-linux"], "expected a triple"),
        (&["-o", "out.c", "--target=aarch64", "--cpu=avx2"], "no feature named `avx2`"),
    ] {
        folder.tilewright(&["compile", "mlp.mlir", "--emit=c"]).args(options).fails_with(cause);
    }
    assert_eq!(files(), before);
}

#[test]
fn a_contraction_without_a_kernel_gets_a_remark() {
    let folder = Folder::new();
    folder.write("i64.mlir", folder.read("matmul.mlir").replace("f32", "i64").replace("0.0", "0"));
    let output = folder
        .tilewright(&["run", "i64.mlir", "--input", "1x1xi64=2", "1x1xi64=3"])
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"1x1xi64=[6]\n");
    assert!(stderr(&output).contains("i64.mlir:12:8"), "{}", stderr(&output));
}

#[test]
fn f64_runs_on_a_kernel() {
    let folder = Folder::new();
    folder.write("f64.mlir", folder.read("matmul.mlir").replace("f32", "f64"));
    let lowered = folder.tilewright(&["compile", "f64.mlir", "--emit=mlir"]).succeeds();
    assert!(lowered.contains("f64f64f64"), "{lowered}");
    let inputs = ["run", "f64.mlir", "--input", "1x3xf64=1e10 1 -1e10", "3x1xf64=2 3 2"];
    // In f32 the 3 would be lost.
    assert_eq!(folder.tilewright(&inputs).succeeds(), "1x1xf64=[3]\n");
}
