//! The lowered network links against the archive, and computes what its IR means.

use std::fs;

use tilewright::{Cpu, Target};
use tilewright_ctests::{Installation, Language, run};
use tilewright_pass::{Network, lower};
use xtask::{Gaps, machine::Machine};

const ROWS: usize = 11;

fn runs_on(machine: &str, target: Target) {
    let tools = Machine::named(machine).and_then(Machine::set_up);
    let Some(runner) = Gaps::default().allow(machine, tools).unwrap() else { return };
    let (library, network) = (Installation::of(runner.target.clone()), Network::example());
    let x = Vec::from_iter((0..ROWS * network.inputs).map(|i| (i % 5) as f32 - 2.0));
    let expected = Vec::from_iter(x.chunks(network.inputs).flat_map(|row| network.evaluate(row)));

    let (numbers, count) = (format!("{x:?}").replace('[', "{").replace(']', "}"), expected.len());
    let main = format!(
        r#"#include <stdio.h>
           #include <stdlib.h>
           int main(void) {{
             float x[] = {numbers}, y[{count}];
             if (network({ROWS}, x, y, malloc(network_bytes({ROWS})))) return 1;
             for (int i = 0; i < {count}; i++) printf("%.0f\n", y[i]);
             return 0;
           }}"#
    );
    let [source, program] = ["network.c", "network"].map(|name| library.path(name));
    fs::write(&source, lower(&network, target).unwrap() + &main).unwrap();
    let mut compiler = library.compiler(Language::C99, &source, &program);
    run(compiler.arg("-I").arg(library.prefix().join("include")).arg(library.archive()));

    let printed = runner.run(&program, &[]).unwrap();
    assert_eq!(Vec::from_iter(printed.lines().map(|line| line.parse::<f32>().unwrap())), expected);
    assert!(expected.iter().any(|&number| number != 0.0));
}

#[test]
fn on_this_cpu() {
    runs_on("host", Cpu::detect().target());
}

mod emulated {
    use super::*;

    #[test]
    fn on_aarch64() {
        runs_on(
            "sve256",
            Target::parse("aarch64-linux-gnu", "+sve").unwrap().with_vector_bits(256).unwrap(),
        );
    }

    #[test]
    fn on_riscv() {
        runs_on("rvv256", Target::parse("riscv64-linux-gnu", "+v,+zvl256b").unwrap());
    }
}
