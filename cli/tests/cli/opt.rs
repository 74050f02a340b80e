//! `tilewright opt`.

use std::fs::File;

use crate::{Expect, Folder};

const SET_ENCODING: &str = "--iree-global-opt-set-encoding";

#[test]
fn a_file_and_standard_input_give_the_same_text() {
    let folder = Folder::new();
    let expected = folder.tilewright(&["opt", "matmul.mlir", SET_ENCODING]).succeeds();
    assert!(expected.contains("operand_index = 2"), "{expected}");
    for args in [&["opt", SET_ENCODING][..], &["opt", &SET_ENCODING[1..], "-"]] {
        let input = File::open(folder.path("matmul.mlir")).unwrap();
        assert_eq!(folder.tilewright(args).stdin(input).succeeds(), expected);
    }
}

#[test]
fn a_pipeline_may_be_a_word_of_its_own() {
    let folder = Folder::new();
    let pipeline = "builtin.module(func.func(iree-global-opt-set-encoding))";
    assert_eq!(
        folder.tilewright(&["opt", "--pass-pipeline", pipeline, "matmul.mlir"]).succeeds(),
        folder.tilewright(&["opt", SET_ENCODING, "matmul.mlir"]).succeeds(),
    );
}

#[test]
fn the_output_may_go_to_a_file() {
    let folder = Folder::new();
    let expected = folder.tilewright(&["opt", "matmul.mlir"]).succeeds();
    assert_eq!(folder.tilewright(&["opt", "matmul.mlir", "-o", "out.mlir"]).succeeds(), "");
    assert_eq!(folder.read("out.mlir"), expected);
}

#[test]
fn text_as_windows_saves_it_reads_the_same() {
    let folder = Folder::new();
    let expected = folder.tilewright(&["opt", "matmul.mlir"]).succeeds();
    let text = format!("\u{FEFF}{}", folder.read("matmul.mlir").replace('\n', "\r\n"));
    let utf16 = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [utf16, text.into_bytes()] {
        folder.write("saved.mlir", bytes);
        assert_eq!(folder.tilewright(&["opt", "saved.mlir"]).succeeds(), expected);
    }
}

#[test]
fn errors_name_their_cause_and_write_nothing() {
    let folder = Folder::new();
    folder.write("bad.mlir", "\nfunc.func @f() { return %nothing : f32 }");
    for (args, cause) in [
        (&["bad.mlir"][..], "bad.mlir:2:"),
        (&["missing.mlir"], "cannot read missing.mlir"),
        (&["matmul.mlir", "--no-such-pass"], "no-such-pass"),
        (&["matmul.mlir", "linear.mlir"], "opt reads one file"),
        (&["matmul.mlir", "--pass-pipeline"], "needs a value"),
    ] {
        folder.tilewright(&["opt", "-o", "out.mlir"]).args(args).fails_with(cause);
        assert!(!folder.path("out.mlir").exists());
    }
}
