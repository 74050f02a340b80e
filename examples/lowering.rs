//! The lowering as a library: parse a function, run passes on it, and get its `Program`.

use tilewright::{
    Cpu, Program,
    compiler::{self, ElementType::F32, Error, Module, Pipeline, Tensor},
};

fn main() -> Result<(), Error> {
    let mut module = Module::parse("mlp.mlir", include_str!("mlp.mlir"))?;
    let x = Tensor::from_bytes(F32, &[1, 3], bytemuck::bytes_of(&[1.0f32, 2.0, 3.0]))?;
    let arguments = [x];
    let expected = module.interpret(None, &arguments)?;

    // Any of `opt`'s passes may come first. These give each operand an encoding.
    Pipeline::from_flags(&["--iree-global-opt-set-encoding=pad-factor=16", "--cse"])?
        .run(&mut module)?;
    println!("{module}");

    // A lowered program holds no IR and needs no kernels, so it can be for any CPU.
    let cpu = Cpu::detect();
    let lowered = compiler::Program::compile(&module, None, cpu.target())?;
    lowered.dispatches().for_each(|name| println!("{name}"));
    println!("{}", lowered.to_c("mlp.h")?.header);

    // Loading packs the constant weights.
    let results = Program::load(lowered, cpu)?.run(&arguments)?;
    assert_eq!(results, expected);
    println!("{results:?}");
    Ok(())
}

#[test]
fn the_example_runs() -> Result<(), Error> {
    main()
}
