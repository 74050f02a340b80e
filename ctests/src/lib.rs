//! Installs the C library as `cargo xtask dist` does, and builds C programs against it.

pub mod compiled;
pub mod sealing;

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
pub struct Installation {
    dir: TempDir,
    target: Target,
}

impl Installation {
    /// The library for the host.
    pub fn create() -> Self {
        Self::of(Target::host().unwrap())
    }

    /// Installs the library, then moves it, so that every test also shows that it can be moved.
    pub fn of(target: Target) -> Self {
        let installation = Self { dir: TempDir::new().unwrap(), target };
        let first = installation.path("first");
        Prefix::create(&first).unwrap().install_library(&installation.target, None).unwrap();
        fs::rename(first, installation.prefix()).unwrap();
        installation
    }

    /// A path in the temporary directory.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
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
        let output = tempfile::tempdir_in(&self.dir).unwrap().keep().join("out");
        run(self
            .compiler(language, &sources().join(name), &output)
            .arg("-I")
            .arg(self.prefix().join("include"))
            .arg(self.archive())
            .args(options));
        output
    }

    /// The command that builds `source` with every warning an error. Libraries can be added to it.
    pub fn compiler(&self, language: Language, source: &Path, output: &Path) -> Command {
        let (name, standard) = match language {
            Language::C99 => ("c", "c99"),
            Language::Cpp => ("c++", "c++11"),
        };
        let mut build = cc::Build::new();
        build.cargo_metadata(false).host(env!("HOST")).target(self.target.triple());
        if self.target.triple() != env!("HOST") {
            build.compiler(self.target.tool("gcc"));
        }
        build.cpp(language == Language::Cpp).std(standard).opt_level(1);
        let mut command = build.get_compiler().to_command();
        command.args(["-Wall", "-Wextra", "-Wpedantic", "-Werror", "-x", name]).arg(source);
        command.args(["-x", "none", "-o"]).arg(output);
        command
    }

    /// One of the target's binutils.
    pub fn tool(&self, name: &str) -> Command {
        Command::new(self.target.tool(name))
    }
}

/// The directory of the C sources.
pub fn sources() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("c")
}

/// Returns what `command` prints, and panics with that unless it succeeds.
pub fn run(command: &mut Command) -> String {
    let output = command.output();
    // A command's own `Debug` would print the environment into the log.
    let command = Vec::from_iter([command.get_program()].into_iter().chain(command.get_args()));
    let output = output.unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|s| String::from_utf8_lossy(s));
    assert!(output.status.success(), "{command:?}: {}\n{stdout}{stderr}", output.status);
    stdout.into_owned()
}
