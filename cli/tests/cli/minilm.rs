//! The program on a real model, against NumPy. The first run downloads both.

use std::{env, fs, process::Command};

use tilewright_ctests::{Installation, compiled};
use xtask::download::{self, Model};

use crate::{Expect, Folder};

/// Runs a script in `folder`, with the model as its first argument.
pub fn python(folder: &Folder, script: &str) -> Command {
    let packages = [download::ONNX, download::GGUF];
    let path = env::join_paths(packages.map(|group| download::pip(group).unwrap())).unwrap();
    folder.write("script.py", script);
    let mut command = Command::new("python3");
    command.current_dir(folder.path(".")).env("PYTHONPATH", path).arg("script.py");
    command.arg(Model::MINILM.folder().unwrap().join("model.safetensors"));
    command
}

#[test]
fn linear_layers_agree_with_numpy() {
    let folder = Folder::new();
    for layer in ["attention.self.query", "intermediate.dense", "output.dense"] {
        let printed = python(&folder, include_str!("minilm.py"))
            .arg(format!("encoder.layer.0.{layer}"))
            .args([env!("CARGO_BIN_EXE_tilewright"), "run", "linear.mlir"])
            .succeeds();
        let error: f64 = printed.trim().parse().unwrap();
        println!("{layer}: {error:.1e}");
        approx::assert_abs_diff_eq!(error, 0.0, epsilon = 5e-6);
    }
}

#[test]
fn an_mlp_agrees_with_numpy_through_run_and_through_c() {
    let folder = Folder::new();
    folder
        .write("mlp.mlir", include_str!("../../../benches/benches/mlp.mlir").replace("@mlp", "@f"));
    python(&folder, include_str!("mlp.py")).succeeds();
    let bytes = |name| fs::read(folder.path(name)).unwrap();

    let run = ["run", "mlp.mlir", "--input=77x384xf32=@arg0", "--output=@y.npy"];
    folder.tilewright(&run).succeeds();
    let found: Vec<f32> = npyz::NpyFile::new(&bytes("y.npy")[..]).unwrap().into_vec().unwrap();
    let expected: Vec<f64> = bytemuck::pod_collect_to_vec(&bytes("expected"));
    let largest = expected.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let found_wide = Vec::from_iter(found.iter().copied().map(f64::from));
    approx::assert_abs_diff_eq!(found_wide[..], expected[..], epsilon = 5e-6 * largest);

    let signature = compiled::Signature { dimensions: vec![77], arguments: 1, results: 1 };
    // Weights that are packed for another CPU are repacked.
    for options in
        [&[][..], &["--weights=weights"], &["--weights=weights", "--target=riscv64", "--cpu=v"]]
    {
        folder
            .tilewright(&["compile", "mlp.mlir", "--emit=c", "-o", "f.c"])
            .args(options)
            .succeeds();
        let program = compiled::build(&Installation::create(), &folder.path("."), &signature);
        Command::new(program).arg(folder.path(".")).succeeds();
        assert!(bytes("result0") == bytemuck::cast_slice::<_, u8>(&found), "C has other bits");
    }
    folder.write("weights", [&b"another"[..], &bytes("weights")].concat());
    assert!(
        !Command::new(folder.path("program"))
            .arg(folder.path("."))
            .output()
            .unwrap()
            .status
            .success()
    );
}

#[test]
fn matmul_agrees_with_numpy() {
    let folder = Folder::new();
    python(&folder, include_str!("matmul.py")).arg(env!("CARGO_BIN_EXE_tilewright")).succeeds();
}

#[test]
fn the_whole_model_as_iree_imports_it_agrees_with_onnxruntime() {
    let folder = Folder::new();
    folder.write("script.py", include_str!("imported.py"));
    let mut python = Command::new("python3");
    python
        .current_dir(folder.path("."))
        .envs(xtask::iree::environment_with(&[download::ONNX]).unwrap());
    python
        .arg("script.py")
        .arg(Model::MINILM_ONNX.folder().unwrap().join("onnx/model.onnx"))
        .succeeds();
    let floats =
        |name: &str| bytemuck::pod_collect_to_vec::<_, f32>(&fs::read(folder.path(name)).unwrap());

    for (name, shape) in [("fixed", "1x12"), ("dynamic", "2x5")] {
        let inputs = [0, 1, 2].map(|number| format!("--input={shape}xi64=@{name}-arg{number}"));
        folder
            .tilewright(&["run", &format!("{name}.mlir"), "--output=@found.npy"])
            .args(inputs)
            .succeeds();
        let found = fs::File::open(folder.path("found.npy")).unwrap();
        approx::assert_abs_diff_eq!(
            npyz::NpyFile::new(found).unwrap().into_vec::<f32>().unwrap()[..],
            floats(&format!("{name}-expected"))[..],
            epsilon = 1e-5
        );
    }

    let options = ["--emit=c", "-o", "f.c", "--weights=weights"];
    folder.tilewright(&["compile", "dynamic.mlir"]).args(options).succeeds();
    assert!(fs::metadata(folder.path("f.c")).unwrap().len() < 1 << 20);
    for number in 0..3 {
        fs::rename(
            folder.path(&format!("dynamic-arg{number}")),
            folder.path(&format!("arg{number}")),
        )
        .unwrap();
    }
    let signature = compiled::Signature { dimensions: [2, 5].repeat(3), arguments: 3, results: 1 };
    Command::new(compiled::build(&Installation::create(), &folder.path("."), &signature))
        .arg(folder.path("."))
        .succeeds();
    approx::assert_abs_diff_eq!(
        floats("result0")[..],
        floats("dynamic-expected")[..],
        epsilon = 1e-5
    );
}

#[test]
fn every_integer_matmul_of_the_quantized_model_is_exact() {
    let folder = Folder::new();
    Command::new("python3")
        .current_dir(folder.path("."))
        .envs(xtask::iree::environment_with(&[download::ONNX]).unwrap())
        .args(["-c", include_str!("integers.py"), env!("CARGO_BIN_EXE_tilewright")])
        .arg(Model::MINILM_ONNX.folder().unwrap().join("onnx/model_quantized.onnx"))
        .succeeds();
}
