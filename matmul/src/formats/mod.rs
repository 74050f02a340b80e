//! Quantized weights: how they are packed, and what they are made from.

mod import;
mod layout;
mod rounding;

pub use import::Weights;
pub use layout::QuantizedLayout;
