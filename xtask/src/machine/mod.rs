//! The machines that tests run on, and how to run a program on one.

mod bochs;
mod qemu;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use tilewright_spec::Arch;

use crate::Target;
use crate::cache::Entry;
use crate::target::{AARCH64, RISCV32_BARE, RISCV64, X86_64};
use bochs::Bochs;

/// How many seconds an emulator may run before we take it to hang.
const TIME_LIMIT: &str = "900";

/// A CPU that runs programs: this one, or an emulated one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Machine {
    /// What the command line and the reports call it.
    pub name: &'static str,
    /// The length of its SVE or RVV registers.
    pub vector_bits: Option<usize>,
    kind: Kind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Host,
    /// QEMU's user mode, which is the faster but has no AVX-512.
    Qemu {
        triple: &'static str,
        cpu: &'static str,
    },
    /// Bochs, whose CPU model has the machine's name.
    Bochs,
}

impl Machine {
    /// The CPU that this program runs on.
    pub const HOST: Self = Self { name: "host", vector_bits: None, kind: Kind::Host };

    /// A microcontroller's core. Rust has no `std` for it, so only C tests run there.
    pub const RV32: Self = Self::qemu("rv32", RISCV32_BARE, "sifive-e31");

    /// The emulated machines that run Rust tests, the slowest first. Those of Bochs go from few
    /// features to many.
    pub const EMULATED: [Self; 15] = [
        Self::bochs("arrow_lake"),
        Self::bochs("corei7_skylake_x"),
        Self::bochs("tigerlake"),
        Self::bochs("sapphire_rapids"),
        Self::rvv("rvv1024", 1024),
        Self::rvv("rvv512", 512),
        Self::rvv("rvv256", 256),
        Self::rvv("rvv128", 128),
        Self::sve("sve512", 512),
        Self::sve("sve256", 256),
        Self::sve("sve128", 128),
        Self::qemu("neoverse-n1", AARCH64, "neoverse-n1"),
        Self::qemu("cortex-a53", AARCH64, "cortex-a53"),
        Self::qemu("rv64gc", RISCV64, "sifive-u54"),
        Self::qemu("nehalem", X86_64, "Nehalem"),
    ];

    const fn bochs(name: &'static str) -> Self {
        Self { name, vector_bits: None, kind: Kind::Bochs }
    }

    const fn qemu(name: &'static str, triple: &'static str, cpu: &'static str) -> Self {
        Self { name, vector_bits: None, kind: Kind::Qemu { triple, cpu } }
    }

    const fn sve(name: &'static str, bits: usize) -> Self {
        Self { vector_bits: Some(bits), ..Self::qemu(name, AARCH64, "max") }
    }

    const fn rvv(name: &'static str, bits: usize) -> Self {
        Self { vector_bits: Some(bits), ..Self::qemu(name, RISCV64, qemu::RVV) }
    }

    /// The host, then [`Machine::EMULATED`].
    pub fn all() -> impl Iterator<Item = Self> {
        [Self::HOST].into_iter().chain(Self::EMULATED)
    }

    /// One of [`Machine::all`].
    pub fn named(name: &str) -> Result<Self> {
        Self::all().find(|machine| machine.name == name).with_context(|| {
            let names = Vec::from_iter(Self::all().map(|machine| machine.name));
            format!("there is no machine `{name}`: the machines are {}", names.join(", "))
        })
    }

    /// Its architecture.
    pub fn arch(self) -> Arch {
        match self.kind {
            Kind::Host => Arch::HOST,
            Kind::Qemu { triple, .. } => Arch::of_triple(triple),
            Kind::Bochs => Arch::X86_64,
        }
    }

    /// Whether it is too slow to repeat what the host has shown. It also has no files or threads.
    pub fn is_slow(self) -> bool {
        self.kind == Kind::Bochs
    }

    /// Gets whatever is missing to build for the machine and to emulate it.
    pub fn set_up(self) -> Result<Runner> {
        let (target, launcher) = match self.kind {
            Kind::Host => (Target::native()?, Launcher::Direct),
            Kind::Qemu { triple, cpu } => {
                let target = Target::set_up(triple)?;
                let command = qemu::command_line(&emulators()?, &target, cpu, self.vector_bits);
                (target, Launcher::Qemu(command))
            }
            Kind::Bochs => {
                (Target::set_up(X86_64)?, Launcher::Bochs(Bochs::set_up(&emulators()?, self.name)?))
            }
        };
        Ok(Runner { machine: self, target, launcher })
    }
}

/// The root of a tree that holds QEMU 10 and Bochs 3. Those of Debian 12 lack extensions that we
/// use, so these are Debian 13's, with the libraries that Bochs needs newer ones of.
fn emulators() -> Result<PathBuf> {
    const PACKAGES: &str = "qemu-user bochs bochs-term vgabios libc6 libstdc++6 libgcc-s1 \
        libltdl7 libncurses6 libtinfo6 libreadline8t64";
    Entry::named("emulators-trixie")?
        .get_or_fill(|dir| crate::apt::unpack(&crate::workspace()?, "trixie", PACKAGES, dir))
        .context("cannot get QEMU and Bochs")
}

/// A machine that is ready to run programs.
pub struct Runner {
    /// Which one it is.
    pub machine: Machine,
    /// What to build its programs for.
    pub target: Target,
    launcher: Launcher,
}

enum Launcher {
    Direct,
    /// The command line that goes before the program's own.
    Qemu(Vec<std::ffi::OsString>),
    Bochs(Bochs),
}

/// How a program ended.
struct Outcome {
    /// What was wrong with its exit status, if anything.
    failure: Option<String>,
    output: String,
}

impl Runner {
    /// Returns what `program` prints, or fails with that unless it exits with 0.
    ///
    /// A machine that [is slow](Machine::is_slow) takes only static, position-independent programs.
    pub fn run(&self, program: &Path, arguments: &[&str]) -> Result<String> {
        let Outcome { failure, output } = match &self.launcher {
            Launcher::Direct => capture(Command::new(program).args(arguments))?,
            Launcher::Qemu(qemu) => capture(limited().args(qemu).arg(program).args(arguments))?,
            Launcher::Bochs(bochs) => bochs.run(program, arguments)?,
        };
        let (program, machine) = (program.display(), self.machine.name);
        ensure!(
            failure.is_none(),
            "{output}\n{program} failed on {machine}: {}",
            failure.unwrap_or_default()
        );
        Ok(output)
    }
}

/// A command that runs its arguments, and stops them at the time limit.
fn limited() -> Command {
    let mut command = Command::new("timeout");
    command.args(["--foreground", "--verbose", "--signal=KILL", TIME_LIMIT]);
    command
}

fn capture(command: &mut Command) -> Result<Outcome> {
    let result = command.stdin(Stdio::null()).output();
    let result = result.with_context(|| format!("cannot start {command:?}"))?;
    Ok(Outcome {
        failure: (!result.status.success()).then(|| result.status.to_string()),
        output: String::from_utf8_lossy(&[result.stdout, result.stderr].concat()).into_owned(),
    })
}
