//! Lowers MLIR matmuls to microkernel calls.
//!
//! A [`Module`] is parsed MLIR, which IREE's passes can be run on. A [`Program`] is one of its
//! functions, compiled to dispatches. `tilewright::Executable` runs that on [`Tensor`]s, and
//! [`Program::to_c`] writes it as C.
//!
//! ```
//! # use tilewright_compiler::{Module, Tensor};
//! let text = "func.func @square(%a: tensor<2x2xi8>, %c: tensor<2x2xi32>) -> tensor<2x2xi32> {
//!   %0 = linalg.matmul ins(%a, %a : tensor<2x2xi8>, tensor<2x2xi8>)
//!                      outs(%c : tensor<2x2xi32>) -> tensor<2x2xi32>
//!   return %0 : tensor<2x2xi32>
//! }";
//! let mut module = Module::parse("square.mlir", text)?;
//! module.run_passes(&["--iree-global-opt-set-encoding"])?;
//! assert!(module.to_string().contains("operand_index = 2"));
//!
//! let a = Tensor::from_slice(&[2, 2], &[1i8, 2, 3, 4])?;
//! let c = Tensor::from_slice(&[2, 2], &[0i32; 4])?;
//! assert_eq!(module.interpret(None, [&a, &c])?[0].as_slice::<i32>()?, [7, 10, 15, 22]);
//! # Ok::<(), tilewright_compiler::Error>(())
//! ```
#![forbid(unsafe_code)]

mod analysis;
mod backend;
mod compat;
mod data;
mod dialects;
mod error;
mod ir;
mod module;
mod opt;
mod passes;
mod program;
mod reference;
mod syntax;

pub use backend::CFiles;
pub use data::{ElementType, Number, Tensor};
pub use error::Error;
pub use ir::TensorType;
pub use module::Module;
pub use passes::Lowering;
pub use program::Program;

// Like every hidden item, these are for tilewright's own crates and may change in any release.
#[doc(hidden)]
pub use self::{
    backend::machine,
    data::{Scalar, mmt4d_type},
    opt::opt,
    passes::pass_help,
};
