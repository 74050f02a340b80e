//! Lowers MLIR matmuls to microkernel calls.
//!
//! A [`Module`] is parsed MLIR, a [`Pipeline`] runs IREE's passes on it, and a [`Program`] is one
//! of its functions as dispatches, which the `tilewright` crate runs and [`Program::to_c`] writes.
//!
//! ```
//! use tilewright_compiler::{ElementType::I8, Module, Pipeline, Tensor};
//!
//! let text = "func.func @square(%a: tensor<2x2xi8>, %c: tensor<2x2xi8>) -> tensor<2x2xi8> {
//!   %0 = linalg.matmul ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>)
//!                      outs(%c : tensor<2x2xi8>) -> tensor<2x2xi8>
//!   return %0 : tensor<2x2xi8>
//! }";
//! let mut module = Module::parse("square.mlir", text)?;
//! Pipeline::from_flags(&["--iree-global-opt-set-encoding"])?.run(&mut module)?;
//! assert!(module.to_string().contains("operand_index = 2"));
//!
//! let arguments = [Tensor::from_bytes(I8, &[2, 2], &[1, 2, 3, 4])?, Tensor::zeros(I8, &[2, 2])?];
//! assert_eq!(module.interpret(None, &arguments)?[0].bytes(), [7, 10, 15, 22]);
//! # Ok::<(), tilewright_compiler::Error>(())
//! ```
#![forbid(unsafe_code)]

mod data;
mod dialects;
mod emit;
mod error;
mod interp;
mod ir;
mod module;
mod opt;
mod passes;
mod program;
mod syntax;
mod verify;

pub use data::{ElementType, Scalar, Tensor};
pub use dialects::Mmt4d;
pub use emit::CFiles;
pub use error::{Error, Remark};
pub use ir::TensorType;
pub use module::Module;
pub use opt::opt;
pub use passes::{Pipeline, pass_help};
#[doc(hidden)]
pub use program::{Executable, machine};
pub use program::{Lowering, Program};
