//! Text that is huge, deep or damaged gets an error, and never a panic.

use tilewright_compiler::{Module, opt};

const LAYER: &str = include_str!("../filetests/passes/linear_layer.mlir");

const OTHER_FILES: [&str; 7] = [
    include_str!("../filetests/passes/tensor_to_spirv.out"),
    include_str!("../filetests/passes/workgroups.mlir"),
    include_str!("../filetests/passes/flatten.mlir"),
    include_str!("../filetests/passes/spellings.mlir"),
    include_str!("../filetests/values/constants.mlir"),
    include_str!("../filetests/values/loops.mlir"),
    include_str!("../filetests/values/shapes.mlir"),
];

fn refusal(text: &str) -> String {
    Module::parse("input.mlir", text).unwrap_err().message().to_owned()
}

#[test]
fn every_kind_of_nesting_has_a_limit() {
    for (start, opener) in [
        ("", "module {"),
        ("#a = ", "["),
        ("#a = ", "{a = "),
        ("!a = ", "tensor<f32, "),
        ("!a = ", "tensor<"),
        ("#a = #other.thing", "<"),
        ("#a = loc", "("),
        ("#a = ", "(tensor<f32, "),
        ("", "\"builtin.module\"() ({"),
        ("#a = affine_map<() -> (", "("),
        ("#a = affine_map<() -> (", "-"),
    ] {
        let text = start.to_owned() + &opener.repeat(100_000);
        assert_eq!(refusal(&text), "nested more than 64 levels deep", "{opener}");
    }
}

#[test]
fn aliases_cannot_get_around_the_limits() {
    let chain = |uses: &str| {
        let alias = |i: usize| format!("#a{} = {}\n", i + 1, uses.replace('@', &format!("#a{i}")));
        "#a0 = 1\n".to_owned() + &(0..100).map(alias).collect::<String>()
    };
    assert_eq!(refusal(&chain("[@]")), "nested more than 64 levels deep");
    assert!(refusal(&chain("[@, @]")).ends_with("stands for more than 4096 bytes of text"));
    let uses = format!("#a = \"{}\" module attributes {{a = [", "a".repeat(4000));
    let uses = uses + &"#a, ".repeat(100_000);
    assert_eq!(refusal(&uses), "aliases make the text more than 64 times as long");
}

#[test]
fn a_long_expression_or_shape_is_refused() {
    let expression = format!("#a = affine_map<(i) -> (i{})>", " mod 3".repeat(10_000));
    assert_eq!(refusal(&expression), "an affine expression has more than 128 terms");
    assert_eq!(refusal(&format!("!a = tensor<{}f32>", "1x".repeat(17))), "more than 16 dimensions");
    let inputs = format!("#a = affine_map<({}j) -> ()>", "i, ".repeat(128));
    assert_eq!(refusal(&inputs), "more than 128 inputs to a map");
}

#[test]
fn a_number_that_would_not_read_back_overflows() {
    for expression in ["i - 9223372036854775807 - 1", "i * -9223372036854775807 - i"] {
        let text = format!("#a = affine_map<(i) -> ({expression})>");
        assert_eq!(refusal(&text), "an affine expression overflows 64 bits");
    }
}

#[test]
fn an_error_after_a_huge_constant_has_its_column_and_a_short_report() {
    let text = format!("#a = [dense<\"0x{}\"> : tensor<500000xi8> ?", "A5".repeat(500_000));
    let report = Module::parse("a.mlir", &text).unwrap_err().to_string();
    assert!(report.contains(&format!("a.mlir:1:{}\n", text.len())), "{report}");
    assert!(report.len() < 500, "{report}");
}

#[test]
fn an_unknown_op_is_kept_only_on_request() {
    let text =
        "func.func @f() {\n %0 = \"odd.op\"() ({\n ^bb0(%x: f32):\n }) : () -> !odd.ty\n return\n}";
    assert_eq!(refusal(text), "unsupported op `odd.op`");
    let kept = opt("a", text, &["--allow-unregistered-dialect", "--canonicalize"]).unwrap();
    assert!(
        kept.contains("%0 = \"odd.op\"() ({\n    ^bb0(%arg0: f32):\n    }) : () -> !odd.ty"),
        "{kept}"
    );
}

#[test]
fn an_expected_error_has_to_occur_on_its_line() {
    let check = |comment: &str, op: &str| {
        let outcome =
            opt("a", format!("// expected-error {comment}\n{op}"), &["--verify-diagnostics"]);
        outcome.err().map(|error| error.message().to_owned()).unwrap_or_default()
    };
    assert_eq!(check("@+1 {{unsupported op}}", "odd"), "");
    assert_eq!(check("@+2 {{unsupported op}}", "odd"), "unsupported op `odd`");
    assert_eq!(check("@below {{another cause}}", "odd"), "unsupported op `odd`");
    assert_eq!(check("@below {{unsupported op}}", "module {}"), "this error did not occur");
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    let windows = format!("\u{FEFF}{}", LAYER.replace('\n', "\r\n"));
    assert_eq!(opt("a", &windows, &["--cse"]).unwrap(), opt("a", LAYER, &["--cse"]).unwrap());
}

#[test]
fn an_error_in_a_later_part_has_its_line_in_the_whole_file() {
    let error = opt("a.mlir", "module {}\n// -----\n  nonsense\n", &["--split-input-file"]);
    assert!(error.unwrap_err().to_string().contains("a.mlir:3:3"));
}

#[test]
fn a_damaged_file_is_refused_with_a_place_or_goes_through_every_pass() {
    let flags = [
        "--iree-global-opt-set-encoding",
        "--iree-codegen-cpu-materialize-encoding",
        "--canonicalize",
        "--iree-codegen-cpu-lower-to-ukernels",
    ];
    let mut stages: Vec<_> =
        (0..=flags.len()).map(|n| opt("a", LAYER, &flags[..n]).unwrap()).collect();
    stages.extend(OTHER_FILES.map(|text| text.replace(|c: char| !c.is_ascii(), "")));
    let pieces = ["", "0", "1", "?", "é", "-", "[]", "index", "%0", "%arg0", "9223372036854775807"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..1000 {
        let mut text = stages[random.usize(..stages.len())].clone();
        let start = random.usize(..text.len());
        let end = text.len().min(start + random.usize(..3));
        text.replace_range(start..end, pieces[random.usize(..pieces.len())]);
        if let Err(error) = opt("a", &text, &flags) {
            assert!(error.is_located(), "{error}\n{text}");
        }
    }
}
