//! Quantized weights: how they are packed, and what they are made from.

mod activations;
mod gguf;
mod group;
mod import;
mod layout;
mod rounding;

pub use activations::ActivationLayout;
pub(crate) use activations::quantize;
pub use import::Weights;
pub use layout::QuantizedLayout;
