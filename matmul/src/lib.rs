//! Whole matmuls on the microkernels, with no allocation and no threads of its own.
//!
//! A [`Problem`] gives sizes and strides. Its [`Plan`] says how to compute it, in how many tasks,
//! and with how much workspace for each. Binding the plan to [`Operands`] gives the [`Tasks`].
//!
//! This crate is an internal part of `tilewright`, and has no stable API.
#![no_std]

#[cfg(any(test, feature = "std"))]
extern crate std;

mod drivers;
mod epilogue;
mod error;
mod formats;
mod memory;
mod plan;
mod problem;
mod rhs;
mod select;
mod sink;
mod sums;
mod view;

pub use epilogue::{Epilogue, More, Number, Role};
pub use error::Error;
pub use formats::{ActivationLayout, QuantizedLayout, Weights};
pub use memory::{Memory, Rooms};
pub use plan::{Caches, Choice, Operands, Plan, Tasks};
pub use problem::{Axis, Experts, Extras, LhsForm, Problem, Strides};
pub use rhs::{Header, PackedLayout, RhsLayout};
