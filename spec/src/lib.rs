//! What every other part of tilewright agrees on: element types, tiles, CPU features, IREE's
//! flag bits, the catalog of kernels and the choice among them. Data only, and no `std`.
//!
//! This crate is an internal part of `tilewright`, and has no stable API.
#![no_std]
#![forbid(unsafe_code)]

pub mod catalog;
pub mod choice;
mod features;
pub mod flags;
mod function;
pub mod quantization;
mod recipe;
mod target;
mod tier;
mod tile;
mod types;

pub use features::{Arch, Features, UnknownFeature, aarch64, riscv, x86};
pub use function::Function;
pub use recipe::{Recipe, Rounding};
pub use target::{InvalidTarget, Target};
pub use tier::{Isa, Tier};
pub use tile::{Operand, Tile};
pub use types::{Element, MatmulType};

#[cfg(test)]
extern crate std;
