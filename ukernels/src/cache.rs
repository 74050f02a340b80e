//! What the drivers of the kernels know about caches.

/// The bytes in a cache line.
pub const LINE: usize = 64;

/// Gives scratch memory and constants the alignment of a cache line.
#[repr(align(64))]
pub struct Aligned<T>(pub T);
