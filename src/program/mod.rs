//! Running a compiled MLIR function on this CPU's kernels.

mod native;

use tilewright_compiler::{self as compiler, Error, Executable, Module, Tensor};
use tilewright_ukernels::Cpu;

use self::native::Native;

/// An MLIR function, ready to run on this CPU and the threads of the current rayon pool.
///
/// ```
/// use tilewright::compiler::{ElementType::I8, ElementType::I32, Module, Tensor};
/// use tilewright::{Cpu, Program};
///
/// let text = "func.func @gram(%a: tensor<?x3xi8>, %c: tensor<?x?xi32>) -> tensor<?x?xi32> {
///   %0 = linalg.matmul_transpose_b ins(%a, %a : tensor<?x3xi8>, tensor<?x3xi8>)
///                                  outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
///   return %0 : tensor<?x?xi32>
/// }";
/// let program = Program::compile(&Module::parse("gram.mlir", text)?, None, Cpu::detect())?;
/// let arguments = [Tensor::from_bytes(I8, &[1, 3], &[1, 2, 3])?, Tensor::zeros(I32, &[1, 1])?];
/// assert_eq!(program.run(&arguments)?[0].get(0).to_i64(), 14);
/// # Ok::<(), tilewright::compiler::Error>(())
/// ```
#[derive(Debug)]
pub struct Program(Executable<Native>);

impl Program {
    /// Compiles the function called `name`, or the module's only one, and [loads](Self::load) it.
    pub fn compile(module: &Module, name: Option<&str>, cpu: Cpu) -> Result<Self, Error> {
        Self::load(compiler::Program::compile(module, name, cpu.target())?, cpu)
    }

    /// Does all of a program that depends on no argument, such as packing constant weights. A
    /// program that was lowered for another CPU gives the same results, though perhaps slowly.
    pub fn load(lowered: compiler::Program, cpu: Cpu) -> Result<Self, Error> {
        Executable::new(lowered, Native(cpu)).map(Self)
    }

    /// What it runs, with the types of its arguments and results.
    pub fn lowered(&self) -> &compiler::Program {
        self.0.program()
    }

    /// Computes the results. An argument that does not fit is an error that names it.
    ///
    /// Any number of threads may call this at once. The memory for intermediate values is kept for
    /// later calls, until the program is dropped.
    pub fn run(&self, arguments: &[Tensor]) -> Result<Vec<Tensor>, Error> {
        self.0.run(arguments)
    }
}

#[cfg(test)]
mod tests;
