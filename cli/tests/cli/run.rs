//! `tilewright run`.

use std::{fs, io, process::Command};

use safetensors::{Dtype, tensor::TensorView};

use crate::{Expect, Folder, stderr};

const A: &str = "2x3xf32=1 2 3 4 5 6";
const B: &str = "3x2xf32=1 2 3 4 5 6";
const PRODUCT: &str = "2x2xf32=[22 28][49 64]\n";

impl Folder {
    fn matmul(&self, a: &str, b: &str) -> Command {
        self.tilewright(&["run", "matmul.mlir", "--input", a, "--input", b])
    }

    /// Calls a function that returns its arguments.
    fn identity(&self, types: [&str; 2], inputs: [&str; 2]) -> Command {
        let [a, b] = types.map(|ty| format!("tensor<{ty}>"));
        let function = format!("func.func @same(%a: {a}, %b: {b}) -> ({a}, {b})");
        self.write("same.mlir", format!("{function} {{ return %a, %b : {a}, {b} }}"));
        self.tilewright(&["run", "same.mlir", "--input", inputs[0], inputs[1]])
    }

    /// Saves `A` in a safetensors file.
    fn save_a(&self, file: &str, name: &str) {
        let data = [1f32, 2., 3., 4., 5., 6.].map(f32::to_le_bytes);
        let tensor = TensorView::new(Dtype::F32, vec![2, 3], data.as_flattened()).unwrap();
        self.write(file, safetensors::serialize([(name, tensor)], None).unwrap());
    }
}

#[test]
fn literals_in_and_a_literal_out() {
    let folder = Folder::new();
    assert_eq!(folder.matmul(A, B).succeeds(), PRODUCT);
    assert_eq!(folder.matmul(A, B).args(["--cpu", "none"]).succeeds(), PRODUCT);
    assert_eq!(folder.matmul("2x0xf32", "0x2xf32").succeeds(), "2x2xf32=[0 0][0 0]\n");
}

#[test]
fn a_function_is_picked_by_name() {
    let folder = Folder::new();
    folder.write("both.mlir", folder.read("matmul.mlir") + &folder.read("linear.mlir"));
    let run = || folder.tilewright(&["run", "both.mlir", "--input", A, A, "2xf32=0.5 -1"]);
    assert_eq!(run().arg("--function=linear").succeeds(), "2x2xf32=[14.5 31][32.5 76]\n");
    run().arg("--function=lineal").fails_with("lineal");
    run().fails_with("linear");
}

#[test]
fn repeats_are_timed_on_standard_error() {
    let output = Folder::new().matmul(A, B).args(["--repeat", "3"]).output().unwrap();
    assert_eq!(output.stdout, PRODUCT.as_bytes());
    let report = stderr(&output);
    let time = report.strip_prefix("best: ").and_then(|rest| rest.strip_suffix(" ms\n"));
    assert!(time.is_some_and(|time| time.parse::<f64>().is_ok()), "{report}");
}

#[test]
fn a_saved_result_is_the_next_input() {
    let folder = Folder::new();
    assert_eq!(folder.matmul(A, B).args(["--output", "@c d.npy"]).succeeds(), "");
    assert_eq!(folder.matmul("@c d.npy", "2x2xf32=1 0 0 1").succeeds(), PRODUCT);
}

#[test]
fn types_that_numpy_lacks_survive_a_file() {
    let (folder, types) = (Folder::new(), ["2xbf16", "3xi4"]);
    let outputs = ["--output=@a.npy", "--output=@b.npy"];
    folder.identity(types, ["2xbf16=1.5 -3", "3xi4=-8 7 1"]).args(outputs).succeeds();
    let read = |types| folder.identity(types, ["@a.npy", "@b.npy"]).succeeds();
    assert_eq!(read(types), "2xbf16=1.5 -3\n3xi4=-8 7 1\n");
    assert_eq!(read(["2xf32", "3xi8"]), "2xf32=1.5 -3\n3xi8=-8 7 1\n");
}

#[test]
fn raw_bytes_take_their_type_from_the_command_line() {
    let folder = Folder::new();
    folder.write("a.bin", [0x78, 0x01]);
    let mut run = folder.identity(["4xui4", "i16"], ["4xui4=@a.bin", "i16=@a.bin"]);
    assert_eq!(run.succeeds(), "4xui4=8 7 1 0\ni16=376\n");
}

#[test]
#[cfg(unix)]
fn paths_and_tensor_names_may_hold_colons() {
    let folder = Folder::new();
    fs::create_dir(folder.path("run 12")).unwrap();
    folder.save_a("run 12:30.safetensors", "dense/kernel:0");
    assert_eq!(folder.matmul("@run 12:30.safetensors:dense/kernel:0", B).succeeds(), PRODUCT);
}

#[test]
fn a_bad_value_is_named() {
    let folder = Folder::new();
    folder.save_a("m.safetensors", "weight");
    let whole = fs::read(folder.path("m.safetensors")).unwrap();
    folder.write("cut.safetensors", &whole[..whole.len() - 1]);
    for (value, cause) in [
        ("5x3xf64=1", "expected ?x?xf32, found 5x3xf64"),
        ("2x3xf32=1 2", "argument 1: 2x3xf32 has 6 elements, but 2 were given"),
        ("2x4xf32=1", "to be 4, like dimension 1 of argument 1, found 3x2xf32"),
        ("@missing.npy", "argument 1: cannot read missing.npy"),
        ("@.:weight", "cannot read .: the folder holds neither model.safetensors nor"),
        ("@matmul.mlir", "not a .npy file"),
        ("@m.safetensors", "name a tensor, as in @FILE:TENSOR; it has `weight`"),
        ("@m.safetensors:weights", "it has no tensor `weights`; it has `weight`"),
        ("@cut.safetensors:weight", "it is truncated"),
    ] {
        folder.matmul(value, B).fails_with(cause);
    }
}

#[test]
fn a_bad_option_is_named() {
    let folder = Folder::new();
    for (args, cause) in [
        (&["--cpu", "avx9"][..], "no feature named `avx9`"),
        (&["--repeat", "0"], "--repeat"),
        (&["--input", A], "found 3"),
        (&["--output", "c.npy"], "expected @FILE.npy"),
        (&["--output=@c.npy", "--output=@d.npy"], "one for each result, but found 2"),
        (&["--output", "@missing/c.npy"], "cannot write missing/c.npy"),
    ] {
        folder.matmul(A, B).args(args).fails_with(cause);
    }
}

#[test]
fn no_output_changes_unless_all_can_be_written() {
    let folder = Folder::new();
    folder.write("a.npy", "old");
    for (second, cause) in [("@missing/b.npy", "cannot write"), ("@./a.npy", "named twice")] {
        let mut run = folder.identity(["i8", "i8"], ["i8=1", "i8=2"]);
        let files = || fs::read_dir(folder.path(".")).unwrap().count();
        let before = files();
        run.args(["--output", "@a.npy", "--output", second]).fails_with(cause);
        assert_eq!((folder.read("a.npy").as_str(), files()), ("old", before));
    }
}

#[test]
fn a_closed_pipe_ends_the_program_quietly() {
    let (reader, writer) = io::pipe().unwrap();
    drop(reader);
    let output = Folder::new().matmul(A, B).stdout(writer).output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let folder = Folder::new();
    for mut command in [folder.matmul(A, B), folder.tilewright(&["--help"])] {
        let full = fs::File::options().write(true).open("/dev/full").unwrap();
        command.stdout(full).fails_with("cannot write to standard output");
    }
}
