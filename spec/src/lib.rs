//! What every other part of tilewright agrees on: element types, tiles, CPU features, IREE's
//! flag bits, the catalog of kernels and the choice among them. Data only, and no `std`.
#![no_std]
#![forbid(unsafe_code)]

pub mod catalog;
pub mod choice;
mod features;
pub mod flags;
pub mod quantization;
mod recipe;
mod tile;
mod types;

pub use features::{Arch, Features, Target, UnknownFeature, aarch64, riscv, x86};
pub use recipe::{Isa, Recipe, Rounding, Tier};
pub use tile::{Operand, Tile};
pub use types::{Element, MatmulType};

#[cfg(test)]
extern crate std;
