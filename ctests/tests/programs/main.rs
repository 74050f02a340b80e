//! The programs of `c/` and the checks of the sealed archive, on every target of `dist`. Each
//! program says what it checks, and exits with 0 if that holds.

#[path = "../../../src/program/tests/corpus.rs"]
mod corpus;
mod emitted;

use std::process::{Command, ExitCode};
use std::sync::{Arc, OnceLock};

use libtest_mimic::{Arguments, Completion, Trial};
use tilewright_ctests::{Installation, Language, run, sealing};
use xtask::machine::{Machine, Runner};
use xtask::{Gaps, Target, setup};

/// What each program that uses the C library shows, and its file.
const HOSTED: [(&str, &str); 15] = [
    ("every_type_multiplies_through_a_plan", "plans.c"),
    ("f64_keeps_its_precision", "doubles.c"),
    ("quantized_weights_multiply_from_every_source", "quantized.c"),
    ("whole_layers_run_with_extras_and_an_epilogue", "layers.c"),
    ("bad_matmuls_get_a_status_and_write_nothing", "refusals.c"),
    ("the_example_runs_its_tasks_on_threads", "../../examples/matmul.c"),
    ("tasks_run_at_once_on_threads", "threads.c"),
    ("every_type_multiplies_through_pack_mmt4d_and_unpack", "matmul.c"),
    ("pack_and_unpack_follow_transposes_strides_and_padding", "layouts.c"),
    ("images_convolve_in_blocks_of_channels", "convolution.c"),
    ("a_flag_decides_how_often_a_narrow_result_is_rounded", "rounding.c"),
    ("kernels_follow_the_features_in_cpu_data", "features.c"),
    ("bad_arguments_get_a_status_and_write_nothing", "statuses.c"),
    ("calls_keep_to_the_stack_limits", "stack.c"),
    ("a_program_keeps_the_fmaf_of_its_c_library", "libm.c"),
];

/// A machine, and the archive to test on it.
struct Platform {
    machine: Machine,
    /// The target of the archive, where that is not the machine's own.
    triple: Option<&'static str>,
    /// Nothing, if this host cannot have the tools.
    ready: OnceLock<Result<Option<(Runner, Installation)>, String>>,
}

impl Platform {
    fn new(machine: Machine, triple: Option<&'static str>) -> Arc<Self> {
        Arc::new(Self { machine, triple, ready: OnceLock::new() })
    }

    fn name(&self) -> &str {
        self.triple.unwrap_or(self.machine.name)
    }

    fn set_up(&self) -> anyhow::Result<Option<(Runner, Installation)>> {
        let tools = self.machine.set_up().and_then(|runner| {
            let triple = self.triple.unwrap_or(runner.target.triple());
            Ok((Target::set_up(triple)?, runner))
        });
        let tools = Gaps::default().allow(&format!("the C tests on {}", self.name()), tools)?;
        Ok(tools.map(|(target, runner)| (runner, Installation::of(target))))
    }

    fn trial(
        self: &Arc<Self>,
        name: &str,
        test: impl FnOnce(&Runner, &Installation) + Send + 'static,
    ) -> Trial {
        let this = Arc::clone(self);
        let group = if self.machine == Machine::HOST { "" } else { "emulated::" };
        Trial::ignorable_test(format!("{group}{}::{name}", self.name()), move || {
            let ready = this.ready.get_or_init(|| this.set_up().map_err(|e| format!("{e:#}")));
            let Some((runner, installation)) = ready.as_ref()? else {
                return Ok(Completion::ignored_with("its tools cannot be had"));
            };
            test(runner, installation);
            Ok(Completion::Completed)
        })
    }

    fn program(self: &Arc<Self>, name: &str, file: &'static str, options: &'static str) -> Trial {
        self.trial(name, move |runner, installation| {
            let options = Vec::from_iter(options.split(' '));
            let program = installation.build(file, Language::C99, &options);
            runner.run(&program, &[]).unwrap_or_else(|error| panic!("{error:#}"));
        })
    }

    /// Fails on any report from one of valgrind's tools.
    fn valgrind(self: &Arc<Self>, tool: &'static str, file: &'static str) -> Trial {
        self.trial(&format!("{tool}_finds_nothing::{file}"), move |_, installation| {
            let program = installation.build(file, Language::C99, &["-g", "-lm", "-pthread"]);
            let options = [&format!("--tool={tool}"), "--quiet", "--error-exitcode=1"];
            run(Command::new("valgrind").args(options).arg(program));
        })
    }

    fn check(self: &Arc<Self>, name: &str, check: fn(&Installation)) -> Trial {
        self.trial(name, move |_, installation| check(installation))
    }
}

fn main() -> ExitCode {
    let machine = |name| Machine::named(name).unwrap();
    let linux = ["host", "sve256", "rvv256"].map(|name| Platform::new(machine(name), None));
    let baseline = ["cortex-a53", "rv64gc"].map(|name| Platform::new(machine(name), None));
    let bare = [
        Platform::new(machine("cortex-a53"), Some("aarch64-unknown-none")),
        Platform::new(Machine::RV32, Some("riscv32imac-unknown-none-elf")),
    ];

    let mut trials = Vec::new();
    for platform in &linux {
        trials.extend(HOSTED.map(|(name, file)| platform.program(name, file, "-lm -pthread")));
        trials.push(platform.check("the_archive_links_alone_as_a_shared_object", sealing::shares));
        trials.extend(emitted::cases().into_iter().map(|case| {
            platform.trial(&case.name(), move |runner, library| case.check(runner, library))
        }));
    }
    // `stack.c` measures by reading what lies below the stack pointer.
    let [host, ..] = &linux;
    let files = HOSTED.into_iter().map(|(_, file)| file).filter(|&file| file != "stack.c");
    let mut gaps = Gaps::default();
    let lacks_valgrind =
        gaps.allow("the tests under valgrind", setup::valgrind()).unwrap().is_none();
    let runs = files.map(|file| ("memcheck", file)).chain([("helgrind", "threads.c")]);
    trials.extend(
        runs.map(|(tool, file)| host.valgrind(tool, file).with_ignored_flag(lacks_valgrind)),
    );
    for platform in &baseline {
        let detecting =
            HOSTED.iter().filter(|(_, file)| ["plans.c", "matmul.c", "features.c"].contains(file));
        trials.extend(detecting.map(|(name, file)| platform.program(name, file, "-lm")));
    }
    for platform in linux.iter().chain(&bare) {
        // RISC-V's relaxation would address data from a register that only start files set.
        let alone = "-ffreestanding -fno-stack-protector -nostdlib -static -Wl,--no-relax";
        trials.extend([
            platform.program("a_program_needs_no_c_library", "freestanding.c", alone),
            platform.check("the_global_symbols_are_the_headers_functions", sealing::exports),
            platform.check("the_archive_is_small", sealing::is_small),
        ]);
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
