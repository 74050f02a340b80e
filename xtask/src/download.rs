//! What comes from PyPI, conda-forge and Hugging Face. Versions and hashes are fixed, so that no new release
//! changes what a test or a lint says.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use xshell::cmd;

use crate::apt;
use crate::cache::Entry;

/// Python's packages for ONNX, which bring NumPy.
pub const ONNX: &[&str] = &["onnx==1.24.0", "onnxruntime==1.32.0"];

/// Those for GGUF and safetensors files, which do too.
pub const GGUF: &[&str] = &["gguf==0.19.0", "safetensors==0.8.0"];

/// Some files of a model on Hugging Face.
#[derive(Clone, Copy, Debug)]
pub struct Model {
    repository: &'static str,
    /// Each has its SHA-256.
    files: &'static [(&'static str, &'static str)],
}

impl Model {
    /// A small encoder, in f32.
    pub const MINILM: Self = Self {
        repository: "sentence-transformers/all-MiniLM-L6-v2",
        files: &[
            ("tokenizer.json", "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
            (
                "model.safetensors",
                "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db",
            ),
        ],
    };
    /// The same as a graph, in f32 and in int8.
    pub const MINILM_ONNX: Self = Self {
        repository: "Xenova/all-MiniLM-L6-v2",
        files: &[
            ("onnx/model.onnx", "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"),
            (
                "onnx/model_quantized.onnx",
                "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
            ),
        ],
    };
    /// A small language model, in bf16.
    pub const SMOLLM2: Self = Self {
        repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
        files: &[
            ("config.json", "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
            ("tokenizer.json", "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c"),
            (
                "model.safetensors",
                "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c",
            ),
        ],
    };

    /// The address of its files.
    pub(crate) fn url(self) -> String {
        format!("https://huggingface.co/{}/resolve/main", self.repository)
    }

    /// A folder of the cache that holds its files.
    pub fn folder(self) -> Result<PathBuf> {
        let (sh, url) = (crate::workspace()?, self.url());
        let name = format!("{}-{}-files", self.repository.replace('/', "-"), self.files.len());
        Entry::named(&name)?.get_or_fill(|folder| {
            self.files.iter().try_for_each(|(file, hash)| {
                cmd!(sh, "curl -fsSL --retry 3 --create-dirs {url}/{file} -o {folder}/{file}")
                    .run()?;
                let found =
                    cmd!(sh, "sha256sum").stdin(sh.read_binary_file(folder.join(file))?).read()?;
                ensure!(
                    found.starts_with(hash),
                    "{url}/{file} has changed: its SHA-256 is not {hash}"
                );
                Ok(())
            })
        })
    }
}

/// A folder of the cache that holds what pip installs for `arguments`, with programs in its `bin`.
pub fn pip(arguments: &[&str]) -> Result<PathBuf> {
    let sh = crate::workspace()?;
    let python = cmd!(sh, "python3 --version").read()?.replace(' ', "");
    let name = format!("{}-{python}", arguments.join("-").replace('=', ""));
    Entry::named(&name)?.get_or_fill(|folder| {
        let pip = cmd!(sh, "python3 -m pip install --quiet --no-compile --target {folder}");
        Ok(pip.args(arguments).run()?)
    })
}

/// A prefix in the cache that holds conda-forge's `packages`.
pub(crate) fn conda(packages: &[&str]) -> Result<PathBuf> {
    let sh = crate::workspace()?;
    let install = |folder: &Path| {
        ensure!(
            apt::has(&sh, "micromamba"),
            "installing {} needs micromamba, which is not on the PATH: \
             see https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html",
            packages.join(", ")
        );
        let options = ["--quiet", "--yes", "--override-channels", "--channel=conda-forge"];
        Ok(cmd!(sh, "micromamba create {options...} --prefix {folder}/conda {packages...}")
            .run()?)
    };
    let entry = Entry::named(&packages.join("-").replace('=', ""))?;
    Ok(entry.get_or_fill(install)?.join("conda"))
}
