//! Linear layers of a real model, against NumPy. The first run downloads both.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use crate::{Expect, Folder};

const MODEL: &str =
    "https://huggingface.co/sentence-transformers/all-MiniLM-L6-v2/resolve/main/model.safetensors";

/// The path of `name` in the target folder. It appears only once `fetch` has made all of it.
fn cached(name: &str, fetch: impl FnOnce(&Path) -> String) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    if !path.exists() {
        let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let partial = scratch.path().join(name);
        fetch(&partial);
        fs::rename(partial, &path).unwrap();
    }
    path
}

#[test]
fn linear_layers_agree_with_numpy() {
    let model = cached("all-MiniLM-L6-v2.safetensors", |path| {
        Command::new("curl").args(["-fsSL", "--retry", "3", MODEL, "-o"]).arg(path).succeeds()
    });
    let packages = cached("python-packages", |path| {
        let install = ["-m", "pip", "install", "numpy", "safetensors", "--target"];
        Command::new("python3").args(install).arg(path).succeeds()
    });

    let folder = Folder::new();
    folder.write("minilm.py", include_str!("minilm.py"));
    for layer in ["attention.self.query", "intermediate.dense", "output.dense"] {
        let printed = Command::new("python3")
            .current_dir(folder.path("."))
            .env("PYTHONPATH", &packages)
            .arg("minilm.py")
            .arg(&model)
            .arg(format!("encoder.layer.0.{layer}"))
            .args([env!("CARGO_BIN_EXE_tilewright"), "run", "linear.mlir"])
            .succeeds();
        let error: f64 = printed.trim().parse().unwrap();
        println!("{layer}: {error:.1e}");
        approx::assert_abs_diff_eq!(error, 0.0, epsilon = 5e-6);
    }
}
