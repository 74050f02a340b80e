//! What can be done with a program: running it, or writing it in another language.

mod c;
mod execute;
#[cfg(feature = "spirv")]
pub(crate) mod spirv;

pub use c::CFiles;
pub use execute::machine;
