//! Numbers and tensors in memory, and descriptions of the loops that compute them.

mod contraction;
mod element;
mod nest;
mod number;
mod operation;
mod scalar;
mod table;
mod tensor;
mod tiling;

pub(crate) use contraction::Contraction;
pub use element::{ElementType, mmt4d_type};
pub(crate) use element::{kernel_element, kernel_types, planned_element, planned_type};
pub(crate) use nest::{Formula, Nest, Node, Subscript, check};
pub use number::Number;
pub(crate) use operation::{Form, Operands, Predicate, Repr, ScalarOp, apply_function};
pub(crate) use scalar::Rounding;
pub use scalar::Scalar;
pub(crate) use table::scalar_ops;
pub use tensor::Tensor;
pub(crate) use tensor::{as_size, described};
pub(crate) use tilewright_encoding::Dim as Role;
pub(crate) use tiling::Tiling;
