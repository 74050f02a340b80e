//! Numbers and tensors in memory.

mod element;
mod scalar;
mod tensor;

pub use element::ElementType;
pub use scalar::Scalar;
pub use tensor::Tensor;
