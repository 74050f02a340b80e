//! What tests and benchmarks share: the scalar oracle, buffers between guard pages, and test data.
//!
//! Nothing here uses the kernels, so that they are checked against something independent.

pub mod amx;
mod convolution;
mod data;
mod guarded;
pub mod oracle;
pub mod quantized;

pub use convolution::Convolution;
pub use data::{Data, Values};
pub use fastrand::Rng;
pub use guarded::{Edge, Guarded};
