//! The formats of quantized weights.

mod codes;
mod format;
mod grouped;

pub use codes::{Codes, Field};
pub use format::{GgufType, ScaleType, Scheme, WeightFormat};
pub use grouped::{Bits, Offset, Quantization, Scale};

/// The most products that are summed as integers, and then scaled. So many activations share a scale.
pub const RUN: usize = 32;
