//! Writes the kernels of the catalog as Rust source.
//!
//! A kernel is a function around one `asm!` block. The `schedule` lays out its loops and names no
//! instruction; a recipe, in the folder of its architecture, supplies the instructions of a step;
//! `asm` collects them and allocates their registers.
//!
//! This crate is an internal part of `tilewright`, and has no stable API.
#![forbid(unsafe_code)]

#[macro_use]
mod asm;

mod aarch64;
mod columns;
mod kernel;
mod recipe;
mod riscv;
mod scaling;
mod schedule;
mod table;
mod x86;

pub use asm::OverBudget;
pub use kernel::{Kernel, kernels};
pub use table::modules;
