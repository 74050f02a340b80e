//! Feature detection on RISC-V.

use tilewright_spec::Features;

pub fn detect() -> Features {
    Features::NONE
}

pub fn vector_bits(_: Features) -> usize {
    0
}
