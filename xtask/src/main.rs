//! The command line of `cargo xtask`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xtask::Target;
use xtask::dist::Prefix;

/// Builds, installs and tests tilewright.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Installs the tools that are missing, then runs every lint and test.
    Test,
    /// Checks each kernel's K loop for spills and calls, and models its speed.
    Loops(xtask::loops::Options),
    /// Installs the program, and the C library with its header, pkg-config and CMake files.
    Dist {
        /// The directory that gets bin/, include/, lib/ and share/.
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
        /// Installs only the C library, built for this target. Its tools are set up if missing.
        #[arg(long, value_name = "TRIPLE")]
        target: Option<String>,
    },
}

fn main() -> ExitCode {
    let result = run(Task::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Test => xtask::test::run(),
        Task::Loops(options) => xtask::loops::run(&options),
        Task::Dist { prefix, target: Some(triple) } => {
            let target = Target::set_up(&triple)?;
            Prefix::create(&prefix)?.install_library(&target)
        }
        Task::Dist { prefix, target: None } => {
            let prefix = Prefix::create(&prefix)?;
            prefix.install_library(&Target::host()?)?;
            prefix.install_program()
        }
    }
}
