//! The compiler as a library: parse a function, run passes on it, run it, and write it as C.

use tilewright::{
    Cpu, Executable,
    compiler::{Error, Module, Tensor},
};

fn main() -> Result<(), Error> {
    let mut module = Module::parse("mlp.mlir", include_str!("mlp.mlir"))?;

    // Any of `opt`'s passes may come first. These give each operand an encoding.
    module.run_passes(&["--iree-global-opt-set-encoding=pad-factor=16", "--cse"])?;
    println!("{module}");

    // A program holds no IR and needs no kernels, so it can be for any CPU.
    let cpu = Cpu::detect();
    let program = module.compile(Some("mlp"), cpu.target())?;
    program.dispatches().for_each(|name| println!("{name}"));
    println!("{}", program.to_c("mlp.h")?.header);

    // This packs the constant weights, once for all calls.
    let mlp = Executable::new(program, cpu)?;
    let x = Tensor::from_slice::<f32>(&[2, 3], &[1.0, 2.0, 3.0, -1.0, 0.0, 1.0])?;
    let results = mlp.run([&x])?;
    println!("{:?}", results[0].as_slice::<f32>()?);

    assert_eq!(results, module.interpret(Some("mlp"), [&x])?);
    Ok(())
}

#[test]
fn the_example_runs() -> Result<(), Error> {
    main()
}
