//! The command line of `cargo xtask`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use xtask::dist::Prefix;
use xtask::machine::Machine;
use xtask::{Gaps, Target, emulate, installs};

/// Builds, installs and tests tilewright.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Installs the tools that are missing, then runs every lint and test.
    Test {
        /// Only clippy and the tests on this CPU: no emulator, cross build, docs or install.
        #[arg(long)]
        quick: bool,
    },
    /// Checks each kernel's K loop for spills and calls, and models its speed.
    Loops(xtask::loops::Options),
    /// Runs the kernels' tests on emulated CPUs, and sets up what that needs.
    Emulate {
        /// Only this machine, such as sve256, rvv128 or sapphire_rapids.
        #[arg(value_parser = Machine::named)]
        machine: Option<Machine>,
        /// Only the tests whose names contain this.
        filter: Option<String>,
    },
    /// Runs the commands and checks the samples of the README and the docs.
    Docs {
        /// Only the pages whose paths contain this.
        #[arg(default_value = "")]
        filter: String,
    },
    /// Installs from a git URL, from packages and from the wheel, and uses each as a new user would.
    Installs,
    /// Installs other matmul libraries, and times whole matmuls beside theirs.
    #[command(disable_help_flag = true)]
    Peers {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Installs onnxruntime, and times examples/encoder beside it.
    Encoder,
    /// Builds llama.cpp, and races it with and without our plug-in.
    #[command(disable_help_flag = true)]
    Llama {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Installs IREE, and times its modules with our kernels beside those with its own.
    #[command(disable_help_flag = true)]
    Iree {
        #[arg(allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
    /// Installs the program, and the C library with its header, pkg-config and CMake files.
    Dist {
        /// The directory that gets bin/, include/, lib/ and share/.
        #[arg(long, value_name = "DIR")]
        prefix: PathBuf,
        /// Installs only the C library, built for this target. Its tools are set up if missing.
        #[arg(long, value_name = "TRIPLE")]
        target: Option<String>,
        /// Installs only the C libraries, built for this machine.
        #[arg(long)]
        library: bool,
        /// Keeps generated kernels only for these of f32,f64,f16,bf16,int8,int16,quantized.
        #[arg(long, value_name = "LIST")]
        types: Option<String>,
        /// Leaves the program unoptimized, which is quicker to build. The library is the same.
        #[arg(long)]
        debug: bool,
    },
    /// Builds a package for pip that holds the program and the C library, and prints its path.
    Wheel {
        /// The directory that gets it.
        #[arg(long, value_name = "DIR", default_value = "target/wheel")]
        out: PathBuf,
        /// Leaves the program unoptimized, which is quicker to build.
        #[arg(long)]
        debug: bool,
    },
}

fn main() -> ExitCode {
    xtask::allow_apt();
    let result = run(Task::parse()).inspect_err(|error| eprintln!("error: {error:#}"));
    if result.is_ok() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn run(task: Task) -> Result<()> {
    match task {
        Task::Test { quick } => xtask::test::run(quick),
        Task::Docs { filter } => xtask::docs::run(&filter),
        Task::Installs => {
            [installs::program, installs::wheel, installs::crates].iter().try_for_each(|it| it())
        }
        Task::Loops(options) => xtask::loops::run(&options),
        Task::Peers { arguments } => xtask::peers::run(&arguments),
        Task::Wheel { out, debug } => {
            xtask::wheel::build(&out, debug).map(|it| println!("{}", it.display()))
        }
        Task::Encoder => xtask::peers::encoder(),
        Task::Llama { arguments } => xtask::llama::run(&arguments),
        Task::Iree { arguments } => xtask::iree::run(&arguments),
        Task::Emulate { machine: None, .. } => emulate::all(&mut Gaps::default()),
        Task::Emulate { machine: Some(machine), filter } => {
            emulate::one(machine, filter.as_deref())
        }
        Task::Dist { prefix, target: Some(triple), types, .. } => {
            let target = Target::set_up(&triple)?;
            Prefix::create(&prefix)?.install_library(&target, types.as_deref())
        }
        Task::Dist { prefix, target: None, library, types, debug } => {
            let prefix = Prefix::create(&prefix)?;
            prefix.install_library(&Target::host()?, types.as_deref())?;
            prefix.install_blas()?;
            if library { Ok(()) } else { prefix.install_program(debug) }
        }
    }
}
