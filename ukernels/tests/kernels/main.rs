//! Runs every kernel of the catalog, and the portable ones, against the oracle between guard
//! pages. A kernel that this CPU cannot run is reported as ignored.

mod convolution;
mod functions;
mod hazards;
mod mmt4d;
mod pack;
mod refusals;
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
mod registers;
mod same_bits;

use libtest_mimic::{Arguments, Trial};
use std::cell::RefCell;
use std::process::ExitCode;
use tilewright_spec::{Arch, Features, Function, MatmulType, catalog, riscv};
use tilewright_testkit::Guarded;
use tilewright_ukernels::{Convolution, Cpu, Kernel};

fn main() -> ExitCode {
    let cpu = cpu();
    let mut trials = Vec::new();
    for member in catalog::tiles().filter(|member| member.tier.isa.arch() == Arch::HOST) {
        trials.push(trial(member, member.tier.runs_on(cpu.target()), move || {
            let kernel = Kernel::of(cpu, &member).expect("a kernel for the member");
            mmt4d::is_chosen_on_its_tier(cpu, &member);
            mmt4d::agrees_with_the_oracle(kernel, member.rounding);
            hazards::are_closed(kernel);
            #[cfg(any(target_arch = "x86_64", target_arch = "aarch64", target_arch = "riscv64"))]
            registers::are_left_as_the_abi_wants(kernel);
        }));
    }
    #[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
    for family in catalog::units(Arch::HOST) {
        let is_run = family.tier.runs_on(cpu.target()) && tilewright_testkit::amx::is_granted();
        trials.push(trial(format!("{family}_keeps_to_the_abi"), is_run, move || {
            registers::are_left_so_by_a_unit(cpu, family)
        }));
    }
    for pair in catalog::transposers().filter(|pair| pair.tier.isa.arch() == Arch::HOST) {
        trials.push(trial(pair, pair.tier.runs_on(cpu.target()), move || {
            pack::interleaves(cpu, pair)
        }));
    }
    for (name, cpu) in [("native", cpu), ("baseline", cpu.restrict(Features::NONE))] {
        for &ty in MatmulType::ALL {
            trials.push(trial(format!("portable_{ty}_{name}"), true, move || {
                mmt4d::portable_takes_any_tile(cpu, ty)
            }));
        }
        let kernels = Convolution::kernels(cpu, [16, 16]).unwrap();
        let tier = kernels.map_or("portable", |it| it.family().tier.name);
        trials.push(trial(format!("convolution_{name}_{tier}"), true, move || {
            convolution::agrees_with_the_oracle(cpu)
        }));
        trials.push(trial(format!("any_layout_packs_{name}"), true, move || pack::any_layout(cpu)));
    }
    trials.push(trial("same_f32_bits_on_every_instruction_set", true, move || {
        same_bits::everywhere(cpu)
    }));
    for &(function, name) in Function::NAMED {
        trials.push(trial(format!("{name}_is_accurate"), true, move || {
            functions::are_accurate(cpu, function)
        }));
    }
    trials.push(trial("functions_have_the_same_bits_everywhere", true, move || {
        functions::have_the_same_bits_everywhere(cpu)
    }));
    trials.push(trial("the_dynamic_quantizer_is_that_of_onnx", true, move || {
        functions::quantize_as_onnx_defines(cpu)
    }));
    trials.push(trial("bad_mmt4d_is_refused", true, move || refusals::of_mmt4d(cpu)));
    trials.push(trial("bad_packing_is_refused", true, move || refusals::of_packing(cpu)));

    // Some emulators have no threads.
    let arguments = Arguments { test_threads: Some(1), ..Arguments::from_args() };
    libtest_mimic::run(&arguments, trials).exit_code()
}

/// The CPU under test. QEMU runs Zvfbfwma, but admits to it only in `/proc/cpuinfo`.
fn cpu() -> Cpu {
    let detected = Cpu::detect();
    let has_bf16 = Arch::HOST == Arch::Riscv64
        && detected.features().contains(riscv::V)
        && std::fs::read_to_string("/proc/cpuinfo").is_ok_and(|info| info.contains("_zvfbfwma"));
    let more = if has_bf16 { riscv::ZVFBFWMA } else { Features::NONE };
    // SAFETY: the operating system lists the extension, and has enabled the vector registers.
    unsafe { Cpu::assume(detected.features().with(more)) }
}

fn trial(name: impl ToString, runs: bool, test: impl FnOnce() + Send + 'static) -> Trial {
    let trial = Trial::test(name.to_string(), || {
        test();
        Ok(())
    });
    trial.with_ignored_flag(!runs)
}

/// Runs `test` with guarded room for three operands.
fn with_guards<T>(test: impl FnOnce(&mut [Guarded; 3]) -> T) -> T {
    thread_local! {
        static ROOM: RefCell<[Guarded; 3]> = RefCell::new([(); 3].map(|()| Guarded::new(4 << 20)));
    }
    ROOM.with_borrow_mut(test)
}
