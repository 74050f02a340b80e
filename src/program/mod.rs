//! Running a compiled MLIR function on this CPU's kernels.

mod native;

use std::fmt;

use tilewright_compiler::{CFiles, Error, Program, Tensor, machine::Loaded};
use tilewright_spec::Target;
use tilewright_ukernels::Cpu;

use self::native::Native;

/// A compiled [`Program`], ready to run on this CPU and the threads of the current rayon pool.
///
/// ```
/// use tilewright::compiler::{Module, Tensor};
/// use tilewright::{Cpu, Executable};
///
/// let text = "func.func @gram(%a: tensor<?x3xi8>, %c: tensor<?x?xi32>) -> tensor<?x?xi32> {
///   %0 = linalg.matmul_transpose_b ins(%a, %a : tensor<?x3xi8>, tensor<?x3xi8>)
///                                  outs(%c : tensor<?x?xi32>) -> tensor<?x?xi32>
///   return %0 : tensor<?x?xi32>
/// }";
/// let cpu = Cpu::detect();
/// let program = Module::parse("gram.mlir", text)?.compile(None, cpu.target())?;
/// let gram = Executable::new(program, cpu)?;
///
/// let a = Tensor::from_slice(&[1, 3], &[1i8, 2, 3])?;
/// let c = Tensor::from_slice(&[1, 1], &[100i32])?;
/// assert_eq!(gram.run([&a, &c])?[0].as_slice::<i32>()?, [114]);
/// # Ok::<(), tilewright::compiler::Error>(())
/// ```
pub struct Executable(Loaded<Native>);

impl Executable {
    /// Does all of `program` that depends on no argument, such as packing constant weights.
    pub fn new(program: Program, cpu: Cpu) -> Result<Self, Error> {
        Loaded::new(program, Native(cpu)).map(Self)
    }

    /// As [`Program::to_c`], with the large constants in a third file, where they are packed for `target`.
    #[doc(hidden)]
    pub fn to_c_and_weights(
        program: Program,
        header: &str,
        target: Target,
    ) -> Result<(CFiles, Vec<u8>), Error> {
        program.to_c_and_weights(header, Native(Cpu::detect()), target)
    }

    /// What it runs, with the types of its arguments and results.
    pub fn program(&self) -> &Program {
        self.0.program()
    }

    /// Computes the results. An argument that does not fit is an error that names it.
    ///
    /// Any number of threads may call this at once. The memory for intermediate values is kept for
    /// later calls, until the executable is dropped.
    pub fn run<'a>(
        &self,
        arguments: impl IntoIterator<Item = &'a Tensor>,
    ) -> Result<Vec<Tensor>, Error> {
        self.0.run(&Vec::from_iter(arguments))
    }
}

impl fmt::Debug for Executable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Executable").field(self.program()).finish()
    }
}

#[cfg(test)]
mod tests;
