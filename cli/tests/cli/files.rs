//! What every command does to the user's files.

use std::{
    fs::{self, File},
    io::Read,
    os::unix::fs::symlink,
    process::{Command, Stdio},
};

use safetensors::{Dtype, tensor::TensorView};

use crate::{Expect, Folder};

impl Folder {
    /// The name and the contents of each file.
    fn contents(&self) -> Vec<(String, Vec<u8>)> {
        let read = |entry: fs::DirEntry| {
            (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
        };
        let mut files = Vec::from_iter(fs::read_dir(self.path(".")).unwrap().flatten().map(read));
        files.sort();
        files
    }
}

#[test]
fn no_command_writes_over_one_of_its_inputs() {
    let folder = Folder::new();
    folder.write("source.h", folder.read("matmul.mlir"));
    folder.write("raw", [0; 4]);
    folder.write("index.json", r#"{"weight_map": {"w": "shard"}}"#);
    folder.save_rows("shard", "w", [1.0, 2.0]);
    symlink("matmul.mlir", folder.path("link")).unwrap();
    folder.tilewright(&["matmul", "1x1xf32", "1x1xf32", "--output=@a.npy"]).succeeds();
    folder.tilewright(&["pack", "shard", "-o", "packed"]).succeeds();
    let before = folder.contents();
    for line in [
        "compile matmul.mlir --emit c -o matmul.mlir",
        "compile source.h --emit c -o source.c",
        "compile matmul.mlir --emit mlir -o link",
        "opt link -o ./matmul.mlir",
        "opt - -o matmul.mlir",
        "run matmul.mlir --input @a.npy 1x1xf32 --output @a.npy",
        "run matmul.mlir --input 1x1xf32 1x1xf32 --output @matmul.mlir",
        "matmul 1xf32=@raw 1xf32 --output @raw",
        "matmul 2xf32 @index.json:w --output @shard",
        "pack shard -o shard",
        "pack index.json -o shard",
        "pack index.json -o index.json",
        "pack packed --quantize q4 -o packed",
    ] {
        let mut command = folder.tilewright(&Vec::from_iter(line.split(' ')));
        command.stdin(File::open(folder.path("matmul.mlir")).unwrap());
        command.fails_with("it is an input of this command");
    }
    assert!(folder.contents() == before);
}

#[test]
fn standard_output_takes_one_file_but_not_two() {
    let folder = Folder::new();
    folder.write("log", "old\n");
    let compile = |form| {
        let mut command = folder.tilewright(&["compile", "matmul.mlir", form, "-o", "/dev/stdout"]);
        command.stdout(File::options().append(true).open(folder.path("log")).unwrap());
        command
    };
    compile("--emit=c").fails_with("must name a regular file");
    compile("--emit=c").stdout(Stdio::piped()).fails_with("must name a regular file");
    compile("--emit=mlir").succeeds();
    assert!(folder.read("log").starts_with("old\n") && folder.read("log").contains("func.func"));
}

#[test]
fn a_command_that_is_killed_leaves_nothing() {
    let folder = Folder::new();
    let one = TensorView::new(Dtype::U8, vec![1], &[1]).unwrap();
    let tensors = (0..2000).map(|number| (format!("{number:0200}"), one.clone()));
    folder.write("m", safetensors::serialize(tensors, None).unwrap());
    let before = folder.contents();
    // Its progress is more than a pipe holds, so it cannot finish.
    let mut pack =
        folder.tilewright(&["pack", "m", "-o", "p"]).stderr(Stdio::piped()).spawn().unwrap();
    pack.stderr.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    pack.kill().unwrap();
    assert!(!pack.wait().unwrap().success() && folder.contents() == before);
}

#[test]
fn a_source_is_in_memory_once_and_one_too_large_is_an_error() {
    let folder = Folder::new();
    folder.write("large.mlir", folder.read("matmul.mlir") + &" ".repeat(60 << 20));
    let within = |kibibytes| {
        let mut shell = Command::new("sh");
        let line = format!("ulimit -v {kibibytes} && exec \"$0\" compile large.mlir --emit mlir");
        shell.args(["-c", &line, env!("CARGO_BIN_EXE_tilewright")]).current_dir(folder.path("."));
        shell
    };
    assert!(within(120_000).succeeds().contains("tilewright.matmul"));
    within(60_000).fails_with("cannot read large.mlir: out of memory");
}
