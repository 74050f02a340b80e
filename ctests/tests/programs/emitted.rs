//! Functions that are compiled to C, against the interpreter.

use std::{fs, sync::OnceLock};

use tilewright_compiler::{Lowering, Module, Tensor};
use tilewright_ctests::{Installation, compiled};
use tilewright_spec::{Arch, Features, Target};
use xtask::machine::Runner;

use crate::corpus;

/// A function of the corpus, and one way to lower it.
#[derive(Clone, Copy)]
pub struct Case {
    function: &'static Function,
    fuse: bool,
}

struct Function {
    topic: &'static str,
    text: String,
    /// Interpreting is slow, so the machines share its work.
    sample: OnceLock<Sample>,
}

struct Sample {
    module: Module,
    arguments: Vec<Tensor>,
    results: Vec<Tensor>,
}

pub fn cases() -> Vec<Case> {
    static FUNCTIONS: OnceLock<[Function; 10]> = OnceLock::new();
    let new = |(topic, text)| Function { topic, text, sample: OnceLock::new() };
    let functions = FUNCTIONS.get_or_init(|| corpus::functions().map(new));
    let unfused = functions.iter().filter(|function| ["grids", "layers"].contains(&function.topic));
    let case = |fuse| move |function| Case { function, fuse };
    functions.iter().map(case(true)).chain(unfused.map(case(false))).collect()
}

impl Case {
    pub fn name(&self) -> String {
        let fusion = if self.fuse { "" } else { "_unfused" };
        format!("emitted_c_gives_the_interpreters_bits::{}{fusion}", self.function.topic)
    }

    pub fn check(&self, runner: &Runner, installation: &Installation) {
        let Function { topic, ref text, ref sample } = *self.function;
        let size = if ["grids", "scalar_ops"].contains(&topic) { 300 } else { 37 };
        let Sample { module, arguments, results } = sample.get_or_init(|| {
            let module = corpus::parse(text);
            let arguments = corpus::arguments(topic, &module, size);
            Sample { results: module.interpret(None, &arguments).unwrap(), module, arguments }
        });

        let arch = runner.machine.arch();
        let features = match arch {
            Arch::X86_64 => "avx2,fma,f16c",
            Arch::Riscv64 => "v,zvl256b",
            _ => "none",
        };
        let target = Target::new(arch, Features::parse(arch, features).unwrap());
        let how = if self.fuse { Lowering::Planned } else { Lowering::Microkernels };
        let program = module.compile_with(None, target, how).unwrap();
        let (c, folder) = (program.to_c("f.h").unwrap(), tempfile::tempdir().unwrap());
        let path = |name: &str| folder.path().join(name);
        fs::write(path("f.h"), c.header).unwrap();
        fs::write(path("f.c"), c.source).unwrap();
        for (number, argument) in arguments.iter().enumerate() {
            fs::write(path(&format!("arg{number}")), argument.bytes()).unwrap();
        }

        let dynamic =
            program.inputs().iter().flat_map(|ty| &ty.shape).filter(|size| size.is_none());
        let signature = compiled::Signature {
            dimensions: vec![size; dynamic.count()],
            arguments: arguments.len(),
            results: results.len(),
        };
        let built = compiled::build(installation, folder.path(), &signature);
        runner
            .run(&built, &[folder.path().to_str().unwrap()])
            .unwrap_or_else(|error| panic!("{error:#}"));
        let read = |(number, like): (usize, &Tensor)| {
            let bytes = fs::read(path(&format!("result{number}"))).unwrap();
            Tensor::from_bytes(like.element(), like.shape(), &bytes).unwrap()
        };
        corpus::assert_same(&Vec::from_iter(results.iter().enumerate().map(read)), results, topic);
    }
}
