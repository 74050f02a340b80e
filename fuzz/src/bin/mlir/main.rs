//! Fuzzes the compiler. Any text may be refused, but what is accepted must print as text that reads
//! back, and a small function must give the interpreter's results once it is compiled.
#![no_main]

mod mutate;

use std::{env, fs, panic};

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target, fuzzer_mutate};
use tilewright::compiler::{self, Lowering, Module, Scalar, Tensor, TensorType};
use tilewright::{Cpu, Executable};

/// The passes for a text that has no `// RUN:` lines of its own, as a file test has.
const STAGES: &str = "\
// RUN: --iree-global-opt-set-encoding --iree-codegen-cpu-materialize-upper-bound-tile-size
// RUN: --iree-codegen-cpu-materialize-encoding --canonicalize --cse
// RUN: --iree-codegen-cpu-lower-to-ukernels --iree-flow-form-dispatch-regions
// RUN: --iree-flow-annotate-dispatches --tilewright-annotate-launch";

fuzz_target!(init: panic::set_hook(Box::new(|panic| eprintln!("{panic}"))), |text: &str| -> Corpus {
    // Starting again after each panic would take longer than finding the next.
    if panic::catch_unwind(|| check(text)).is_ok() {
        return Corpus::Keep;
    }
    let path = env::temp_dir().join(format!("panic-{:x}.mlir", fastrand::u64(..)));
    fs::write(&path, text).expect("the temporary folder can be written");
    eprintln!("The input is in {}", path.display());
    Corpus::Reject
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| random.u8(..3) > 0);
    match text.and_then(|text| mutate::mutate(text, &mut random)) {
        Some(text) if text.len() <= max_size => {
            data[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        _ => fuzzer_mutate(data, size, max_size),
    }
});

fn check(text: &str) {
    for part in text.split("// -----") {
        let Some(module) = reported(Module::parse("fuzz.mlir", part)) else { continue };
        reads_back(&module);
        run_passes(module.clone(), if text.contains("// RUN:") { text } else { STAGES });
        let is_small = mutate::words(part).iter().all(|word| word.parse().unwrap_or(0u128) <= 64);
        for name in module.function_names() {
            compile(&module, name, is_small);
        }
    }
}

/// Renders any error, as its span may be at fault.
fn reported<T>(outcome: Result<T, compiler::Error>) -> Option<T> {
    outcome.map_err(|error| error.to_string()).ok()
}

fn reads_back(module: &Module) {
    let printed = module.to_string();
    let again = Module::parse("printed", &printed).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(again.to_string(), printed);
}

fn run_passes(mut module: Module, stages: &str) {
    for flags in stages.lines().filter_map(|line| line.strip_prefix("// RUN:")) {
        reported(module.run_passes(&Vec::from_iter(flags.split_whitespace())));
    }
    reads_back(&module);
}

fn compile(module: &Module, name: &str, is_small: bool) {
    reported(module.to_spirv(Some(name)));
    let types = module.inputs(Some(name)).ok().filter(|_| is_small);
    let arguments: Option<Vec<_>> = types.and_then(|types| types.iter().map(argument).collect());
    let expected = arguments.as_ref().and_then(|all| reported(module.interpret(Some(name), all)));
    // Workgroups that touch the same element race.
    let expected = expected.filter(|_| !module.to_string().contains("flow.dispatch.workgroups"));
    for how in [Lowering::Planned, Lowering::Microkernels] {
        let Some(program) = reported(module.compile_with(Some(name), Cpu::detect().target(), how))
        else {
            continue;
        };
        reported(program.to_c("fuzz.h"));
        let Some(arguments) = &arguments else { continue };
        let found =
            Executable::new(program, Cpu::detect()).and_then(|loaded| loaded.run(arguments));
        if let (Some(found), Some(expected)) = (reported(found), &expected) {
            assert_eq!(numbers(&found), numbers(expected));
        }
    }
}

/// A tensor of small whole numbers, unless it would be large.
fn argument(ty: &TensorType) -> Option<Tensor> {
    let shape = Vec::from_iter(ty.shape.iter().map(|size| size.unwrap_or(3)));
    shape.iter().try_fold(1, |len, size| Some(len * size).filter(|&len| len <= 4096))?;
    let mut tensor = Tensor::zeros(ty.element, &shape).ok()?;
    for index in 0..tensor.len() {
        tensor.set(index, Scalar::from_f64(ty.element, (index % 7) as f64 - 2.0));
    }
    Some(tensor)
}

/// Leaves out what a program may change: the bits of a NaN, and the sign of a zero.
fn numbers(tensors: &[Tensor]) -> Vec<(TensorType, Vec<u64>)> {
    let bits = |number: Scalar| match number.to_f64() {
        value if value.is_nan() => u64::MAX,
        0.0 => 0,
        _ => number.bits(),
    };
    let all = |tensor: &Tensor| (0..tensor.len()).map(|index| bits(tensor.get(index))).collect();
    tensors.iter().map(|tensor| (tensor.ty(), all(tensor))).collect()
}
