//! Installs the C library as `cargo xtask dist` does, and builds C programs against it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;
use xtask::Target;
use xtask::dist::Prefix;

/// A language that includes the header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// ISO C99.
    C99,
    /// ISO C++11.
    Cpp,
}

/// A fresh installation in a temporary directory, which also holds what is built against it.
pub struct Installation(TempDir);

impl Installation {
    /// Installs the library, then moves it, so that every test also shows that it can be moved.
    pub fn create() -> Self {
        let installation = Self(TempDir::new().unwrap());
        let first = installation.path("first");
        Prefix::create(&first).unwrap().install_library(&Target::host().unwrap()).unwrap();
        fs::rename(first, installation.prefix()).unwrap();
        installation
    }

    /// A path in the temporary directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Where the library is.
    pub fn prefix(&self) -> PathBuf {
        self.path("prefix")
    }

    /// The path of `libtilewright.a`.
    pub fn archive(&self) -> PathBuf {
        self.prefix().join("lib/libtilewright.a")
    }

    /// Builds the file `name` of `c/` against the header and the archive alone.
    pub fn build(&self, name: &str, language: Language, options: &[&str]) -> PathBuf {
        let output = self.path(name).with_extension("out");
        run(compiler(language, &sources().join(name), &output)
            .arg("-I")
            .arg(self.prefix().join("include"))
            .arg(self.archive())
            .args(options));
        output
    }
}

/// The directory of the C sources.
pub fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("c")
}

/// The command that builds `source` with every warning an error. Libraries can be added to it.
pub fn compiler(language: Language, source: &Path, output: &Path) -> Command {
    let (name, standard) = match language {
        Language::C99 => ("c", "c99"),
        Language::Cpp => ("c++", "c++11"),
    };
    let mut command = cc::Build::new()
        .cargo_metadata(false)
        .host(env!("HOST"))
        .target(env!("TARGET"))
        .cpp(language == Language::Cpp)
        .std(standard)
        .opt_level(1)
        .get_compiler()
        .to_command();
    command.args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-x", name]).arg(source);
    command.args(["-x", "none", "-o"]).arg(output);
    command
}

/// Returns what `command` prints, and panics with that unless it succeeds.
pub fn run(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into_owned()
}
