//! Writing a function in another language.

mod c;
#[cfg(feature = "spirv")]
mod spirv;

pub use c::CFiles;
