//! Whole matmuls on the microkernels, with no allocation and no threads of its own.
//!
//! A [`Problem`] gives sizes and strides. Its [`Plan`] says how to compute it, in how many tasks,
//! and with how much workspace for each. Binding the plan to [`Operands`] gives the [`Tasks`].
//!
//! This crate is an internal part of `tilewright`, and has no stable API.
#![no_std]

#[cfg(any(test, feature = "std"))]
extern crate std;

mod caches;
mod epilogue;
mod error;
mod header;
mod in_place;
mod job;
mod matrix;
mod packed;
mod plan;
mod problem;
mod quantized;
mod tasks;
mod tiled;

pub use caches::Caches;
pub use epilogue::Epilogue;
pub use error::Error;
pub use header::Header;
pub use packed::PackedLayout;
pub use plan::Plan;
pub use problem::{Problem, RhsLayout, Strides};
pub use quantized::{QuantizedLayout, Weights};
pub use tasks::{Operands, Tasks};
