//! x86-64: one set of helpers for every vector width, and the recipes that use them.

mod byte_dot;
mod fma;
mod machine;
mod paired_fma;
mod results;
mod shuffles;
mod vector;
mod winograd;
mod word_dot;

pub use byte_dot::{ByteDot, Bytes, PreparedByteDot};
pub use fma::Fma;
pub use paired_fma::PairedFma;
pub use winograd::{Winograd, Words};
pub use word_dot::{Pairs, WordDot};

use tilewright_spec::{Isa, Tier};

/// x86-64 with vectors of one width.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct X86 {
    /// The width of a vector.
    bytes: usize,
    /// Whether instructions have the three operands of AVX, and not the two of SSE.
    avx: bool,
}

impl X86 {
    pub fn of(tier: Tier) -> &'static Self {
        match tier.isa {
            Isa::Sse => &Self { bytes: 16, avx: false },
            Isa::Avx => &Self { bytes: 32, avx: true },
        }
    }

    /// The 32-bit lanes in a vector.
    fn lanes(self) -> usize {
        self.bytes / 4
    }

    /// The narrowest vectors that hold `bytes`.
    fn fitted(self, bytes: usize) -> Self {
        Self { bytes: bytes.clamp(16, self.bytes), ..self }
    }
}
