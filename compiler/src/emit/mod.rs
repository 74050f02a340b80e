//! Writing a function in another language.

#[cfg(feature = "spirv")]
mod spirv;
