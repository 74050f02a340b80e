//! The program on a real model, against NumPy. The first run downloads both.

use std::{env, fs, process::Command};

use tilewright_ctests::{Installation, compiled};
use xtask::download::{self, Model};

use crate::{Expect, Folder};

/// Runs a script in `folder`, with the model as its first argument.
pub fn python(folder: &Folder, script: &str) -> Command {
    let packages = [download::ONNX, &["gguf==0.19.0", "safetensors==0.8.0"]];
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

    folder.tilewright(&["compile", "mlp.mlir", "--emit=c", "-o", "f.c"]).succeeds();
    let signature = compiled::Signature { dimensions: vec![77], arguments: 1, results: 1 };
    let program = compiled::build(&Installation::create(), &folder.path("."), &signature);
    Command::new(program).arg(folder.path(".")).succeeds();
    assert!(bytes("result0") == bytemuck::cast_slice::<_, u8>(&found), "C has other bits");
}

#[test]
fn matmul_agrees_with_numpy() {
    let folder = Folder::new();
    python(&folder, include_str!("matmul.py")).arg(env!("CARGO_BIN_EXE_tilewright")).succeeds();
}
