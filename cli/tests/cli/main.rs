//! The program, run as a user runs it.

mod catalog;
mod compile;
#[cfg(target_os = "linux")]
mod files;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod iree;
mod matmul;
mod minilm;
mod opt;
mod pack;
mod run;
mod spirv;
mod vulkan;

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Command, Output},
};

/// A temporary folder that holds the examples, for the program to run in.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for name in ["matmul.mlir", "linear.mlir", "mlp.mlir", "mlp.c"] {
            let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples").join(name);
            fs::copy(example, folder.path(name)).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn tilewright(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_tilewright"));
        command.current_dir(&self.0).args(args);
        command
    }
}

/// How a command is expected to end.
trait Expect {
    /// Exits 0, and returns its standard output.
    fn succeeds(&mut self) -> String;
    /// Exits 1 or 2 having printed nothing, with an error that holds `cause`.
    fn fails_with(&mut self, cause: &str);
}

impl Expect for Command {
    fn succeeds(&mut self) -> String {
        let output = self.output().unwrap_or_else(|error| panic!("{self:?}: {error}"));
        assert!(output.status.success(), "{self:?}: {}", stderr(&output));
        String::from_utf8(output.stdout).unwrap()
    }

    fn fails_with(&mut self, cause: &str) {
        let output = self.output().unwrap();
        let error = stderr(&output);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{self:?}: {output:?}");
        assert!(error.starts_with("error: ") && error.contains(cause), "{self:?}: {error}");
        assert!(!error.starts_with("error: error") && output.stdout.is_empty(), "{output:?}");
    }
}

fn stderr(output: &Output) -> String {
    String::from_utf8_lossy(&output.stderr).into_owned()
}
