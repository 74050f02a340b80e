//! The `flow` dialect: dispatches, and how their bodies reach tensors.

pub(super) mod binding;

pub(crate) use binding::Transfer;
