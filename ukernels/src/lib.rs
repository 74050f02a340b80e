//! The microkernels: mmt4d, pack, unpack and a convolution, with no allocation, libc or global state.
//!
//! Each of the first three has a safe form on byte slices, which checks that the operands hold what the
//! sizes describe, and an unsafe form on pointers for the C ABI. Both validate the sizes.
//! The kernels of [`strips`], [`quantized`] and [`units`] check nothing: whole matmuls are built from them.
//!
//! This crate is an internal part of `tilewright`, and has no stable API.
#![no_std]

#[cfg(any(test, feature = "std"))]
extern crate std;

pub mod cache;
mod convolution;
mod cpu;
pub mod dynamic;
mod error;
mod fused;
mod mmt4d;
mod pack;
pub mod quantized;
pub mod strips;
pub mod units;
pub mod vector;
mod view;

pub use convolution::{Convolution, Image};
pub use cpu::Cpu;
pub use error::Error;
pub use mmt4d::{Kernel, Mmt4d, Stack};
pub use pack::{Axis, Direction, Packing, copy};
pub use view::{Panels, Strided, place};
