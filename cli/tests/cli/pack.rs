//! `tilewright pack`, and the files of models as values.

use std::{fs, process::Command};

use safetensors::{Dtype, SafeTensors, tensor::TensorView};
use tilewright::{Bits, Offset, Quantization, QuantizedRhs, Scale, weights::WeightFile};
use tilewright_ctests::{Installation, Language};

use crate::{Expect, Folder, minilm::python, stderr};

impl Folder {
    /// Saves a 2×64 matrix, whose rows are all `numbers[0]` and all `numbers[1]`.
    pub fn save_rows(&self, file: &str, name: &str, numbers: [f32; 2]) {
        let rows = numbers.map(|number| [number; 64]);
        let tensor = TensorView::new(Dtype::F32, vec![2, 64], bytemuck::cast_slice(&rows)).unwrap();
        self.write(file, safetensors::serialize([(name, tensor)], None).unwrap());
    }

    fn row_sums(&self, tensor: &str) -> String {
        self.tilewright(&["matmul", "64xf32=127", tensor, "--transpose-b"]).succeeds()
    }
}

#[test]
fn a_model_in_shards_is_read_and_packed() {
    let folder = Folder::new();
    fs::create_dir(folder.path("my model")).unwrap();
    folder.save_rows("my model/1.safetensors", "up:0", [1.0, 2.0]);
    folder.save_rows("my model/2.safetensors", "down", [-4.0, 8.0]);
    let index = "my model/model.safetensors.index.json";
    folder.write(index, r#"{"weight_map": {"up:0": "1.safetensors", "down": "2.safetensors"}}"#);

    let options = ["--quantize=q4", "--group=row", "--except=down"];
    let output = folder.tilewright(&["pack", "my model", "-o", "out 1"]).args(options).output();
    let progress = stderr(&output.unwrap());
    assert!(progress.starts_with("[1/2] ") && progress.contains("\n[2/2] "), "{progress}");
    for model in ["my model", index, "out 1"] {
        assert_eq!(folder.row_sums(&format!("@{model}:up:0")), "2xf32=8128 16256\n");
        assert_eq!(folder.row_sums(&format!("@{model}:down")), "2xf32=-32512 65024\n");
    }
    let packed = WeightFile::open(folder.path("out 1")).unwrap();
    let groups = packed.tensors().map(|tensor| tensor.quantization().map(|format| format.group));
    assert_eq!(Vec::from_iter(groups), [None, Some(64)]);
}

#[test]
fn a_model_is_packed_in_the_tiles_of_another_architecture() {
    let folder = Folder::new();
    folder.save_rows("m", "w", [1.0, 2.0]);
    let (exact, rounded) = ("2xf32=8128 16256\n", "2xf32=8127.5 16255\n");
    for (options, tile, sums) in [
        (&["--target=aarch64-linux-gnu"][..], "[16,1]", exact),
        (&["--target=aarch64", "--cpu=+i8mm,+dotprod", "--quantize=q8"], "[4,8]", rounded),
        (&["--target=riscv64", "--cpu=v", "--vector-bits=512"], "[64,1]", exact),
    ] {
        folder.tilewright(&["pack", "m", "-o", "packed"]).args(options).succeeds();
        let file = fs::read(folder.path("packed")).unwrap();
        assert!(String::from_utf8_lossy(&file).contains(tile), "{options:?}");
        assert_eq!(folder.row_sums("@packed:w"), sums);
    }
    let pack = |options: &[&str], cause| {
        folder.tilewright(&["pack", "m", "-o", "x"]).args(options).fails_with(cause)
    };
    pack(&["--target=mips"], "a triple that starts with x86_64");
    pack(&["--target=aarch64", "--cpu=avx2"], "aarch64 has no feature named `avx2`");
    pack(&["--target=aarch64", "--vector-bits=256"], "takes SVE or RVV");
}

#[test]
fn a_packed_file_may_replace_itself() {
    let folder = Folder::new();
    folder.save_rows("m", "w", [1.0, 2.0]);
    for [from, to, format] in [["m", "floats", "--quiet"], ["floats", "m", "--quantize=q4"]] {
        folder.tilewright(&["pack", from, "-o", to, format]).succeeds();
        for options in [&["--cpu=none"][..], &[]] {
            folder.tilewright(&["pack", to, "-o", to]).args(options).succeeds();
            assert_eq!(folder.row_sums(&format!("@{to}:w")), "2xf32=8128 16256\n");
        }
    }
    for (a, options, cause) in [
        ("2xf32", &[][..], "pack it with `--transpose w`"),
        ("64xf16", &["--transpose-b"], "need an A of f32"),
        ("3xf32", &["--transpose-b"], "3xf32 by `w`, [2, 64]: A has 3 columns"),
    ] {
        folder.tilewright(&["matmul", a, "@m:w"]).args(options).fails_with(cause);
    }
}

#[test]
fn layers_that_are_stored_k_by_n_give_the_same_product_once_transposed() {
    let folder = Folder::new();
    folder.save_rows("m", "h.0.c_fc.weight", [127.0, -64.0]);
    let product = |args: &[&str]| folder.tilewright(&["matmul", "2xf32=127"]).args(args).succeeds();
    folder.tilewright(&["pack", "m", "--quantize=q8", "--transpose=.c_", "-o", "p"]).succeeds();
    assert_eq!(product(&["@p:h.0.c_fc.weight", "--transpose-b"]), product(&["@m:h.0.c_fc.weight"]));
    folder.tilewright(&["pack", "m", "--transpose=x", "-o", "p"]).fails_with("no matrix has `x`");
}

#[test]
fn what_is_not_quantized_is_named() {
    let folder = Folder::new();
    let view = |dtype, shape: &[usize]| TensorView::new(dtype, shape.into(), &[0; 64]).unwrap();
    let tensors = [
        ("fp8", view(Dtype::F8_E4M3, &[2, 32])),
        ("filters", view(Dtype::F32, &[2, 2, 4])),
        ("bias", view(Dtype::F32, &[16])),
        ("weights", view(Dtype::F32, &[2, 8])),
    ];
    folder.write("m", safetensors::serialize(tensors, None).unwrap());
    let output = folder.tilewright(&["pack", "m", "--quantize=q8", "-qo", "p"]).output().unwrap();
    let warnings = stderr(&output);
    let named = Vec::from_iter(warnings.lines().filter_map(|line| line.split('`').nth(1)));
    assert_eq!((output.status.success(), &named[..]), (true, &["filters", "fp8"][..]));
}

#[test]
fn a_model_of_very_many_tensors_packs() {
    let folder = Folder::new();
    let one = TensorView::new(Dtype::F32, vec![1, 1], &[0, 0, 0x80, 0x3F]).unwrap();
    let name = |number| format!("model.layers.60.mlp.experts.{number}.down_proj.weight");
    let tensors = (0..70_000).map(|number| (name(number), one.clone()));
    folder.write("m", safetensors::serialize(tensors, None).unwrap());
    folder.tilewright(&["pack", "m", "-qo", "p"]).succeeds();
    let last = format!("@p:{}", name(69_999));
    assert_eq!(folder.tilewright(&["matmul", "1xf32=2", &last]).succeeds(), "1xf32=2\n");
}

#[test]
fn a_failure_leaves_the_old_output_and_nothing_else() {
    let folder = Folder::new();
    folder.save_rows("m", "w", [1.0, f32::NAN]);
    folder.write("out", "old");
    let files = || fs::read_dir(folder.path(".")).unwrap().count();
    let before = files();
    for (options, cause) in [
        (&["m", "--quantize=q8"][..], "`w`: "),
        (&["m", "--quantize=q8", "--group=48"], "a multiple of 32"),
        (&["m", "--quantize=q8", "--except=x"], "no tensor has `x`"),
        (&["m", "--group=64"], "--quantize"),
        (&["matmul.mlir"], "neither a safetensors nor a GGUF file"),
        (&["absent"], "cannot read absent"),
    ] {
        folder.tilewright(&["pack", "--quiet", "-o", "out"]).args(options).fails_with(cause);
    }
    assert_eq!((&folder.read("out")[..], files()), ("old", before));
    if cfg!(target_os = "linux") {
        folder.tilewright(&["pack", "m", "-qo", "/dev/full"]).fails_with("No space left");
    }
}

#[test]
fn c_multiplies_by_a_packed_file() {
    let (folder, library) = (Folder::new(), Installation::create());
    let packed = include_bytes!("../../../tests/api/weights/version-1.safetensors");
    folder.write("packed", packed);
    folder.write("main.c", include_str!("packed_file.c"));
    let mut compiler =
        library.compiler(Language::C99, &folder.path("main.c"), &folder.path("main"));
    compiler.arg("-I").arg(library.prefix().join("include")).arg(library.archive()).succeeds();

    let (_, header) = SafeTensors::read_metadata(packed).unwrap();
    for (name, ty, bits) in [("f16", 11, 0), ("bf16", 12, 0), ("q4_0", 1, 4), ("q8_0", 1, 8)] {
        let (begin, end) = header.info(name).unwrap().data_offsets;
        let mut program = Command::new(folder.path("main"));
        program.args([begin, end, ty, bits].map(|number| number.to_string()));
        let found = program.stdin(fs::File::open(folder.path("packed")).unwrap()).succeeds();
        let args = ["matmul", "96xf32=1", &format!("@packed:{name}"), "--transpose-b"];
        assert_eq!(found, folder.tilewright(&args).succeeds(), "{name}");
    }
}

#[test]
fn gguf_files_agree_with_the_gguf_package() {
    let folder = Folder::new();
    python(&folder, include_str!("gguf_files.py")).arg(env!("CARGO_BIN_EXE_tilewright")).succeeds();
}

#[test]
fn matmul_nbits_agrees_with_onnxruntime() {
    let folder = Folder::new();
    let cases = python(&folder, include_str!("matmul_nbits.py")).succeeds();
    assert_eq!(cases.lines().count(), 16);
    for case in cases.lines() {
        let file = WeightFile::open(folder.path(case)).unwrap();
        let tensor = |name| file.tensor(name).unwrap();
        let [codes, scales, zeros] =
            ["B", "scales", "zero_points"].map(|it| tensor(it).to_bytes().unwrap());
        let words = Vec::from_iter(case.split(' '));
        let format = Quantization {
            bits: if words[0] == "4" { Bits::Four } else { Bits::Eight },
            group: words[1].parse().unwrap(),
            scale: if words[2] == "float16" { Scale::F16 } else { Scale::F32 },
            offset: if zeros.is_empty() { Offset::None } else { Offset::ZeroPoint },
        };
        let &[n, k] = tensor("weights").shape() else { panic!("{case}") };
        let imported =
            QuantizedRhs::from_matmul_nbits(&codes, &scales, &zeros, [k, n], format).unwrap();
        let found = (0..n).flat_map(|column| imported.dequantize_column(column).unwrap());
        assert_eq!(Vec::from_iter(found), tensor("weights").to_f32().unwrap(), "{case}");
    }
}
