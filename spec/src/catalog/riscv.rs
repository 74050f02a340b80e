//! The kernels of 64-bit RISC-V.

use super::Transposers;
use super::row::{Row, family};
use crate::MatmulType::*;
use crate::Recipe::*;
use crate::{Isa, Tier, riscv};

impl Tier {
    /// The vector extension, version 1.0.
    pub const RVV: Self = Self { name: "rvv", isa: Isa::Rvv, features: riscv::V };
}

#[rustfmt::skip]
pub const FAMILIES: &[Row] = &[
];

#[rustfmt::skip]
pub const TRANSPOSERS: Transposers = &[
];
