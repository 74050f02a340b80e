//! The kernels of AArch64.

use super::Transposers;
use super::row::{Row, family};
use crate::MatmulType::*;
use crate::Recipe::*;
use crate::{Features, Isa, Tier};

impl Tier {
    /// Every AArch64 CPU.
    pub const NEON: Self = Self { name: "neon", isa: Isa::Neon, features: Features::NONE };
}

#[rustfmt::skip]
pub const FAMILIES: &[Row] = &[
];

#[rustfmt::skip]
pub const TRANSPOSERS: Transposers = &[
];
