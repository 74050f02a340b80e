//! Lowers MLIR matmuls to microkernel calls.
#![forbid(unsafe_code)]

mod data;
mod error;
mod ir;

pub use data::{ElementType, Scalar, Tensor};
pub use error::Error;
pub use ir::TensorType;
