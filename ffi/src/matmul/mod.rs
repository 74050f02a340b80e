//! `tw_matmul_*`: whole matmuls, planned once and run as tasks on the caller's threads.

mod activations;
mod cpu;
mod packed;
mod plan;
mod problem;

pub use activations::{tw_matmul_quantize, tw_matmul_quantized_bytes};
pub use cpu::{MatmulCpu, tw_matmul_cpu_detect};
pub use packed::{
    tw_matmul_pack, tw_matmul_pack_gguf, tw_matmul_pack_nbits, tw_matmul_packed_bytes,
    tw_matmul_repack,
};
pub use plan::{MatmulOperands, MatmulPlan, tw_matmul_plan, tw_matmul_run};
pub use problem::{MatmulProblem, Quantization, tw_matmul_row_major};
pub use tilewright_matmul::Strides;

use crate::Status;
use core::slice;
use tilewright_matmul::Memory;
use tilewright_spec::Element;

/// A `tw_input_t`.
pub type Input = Memory;
/// A `tw_output_t`. A result never becomes a slice: tasks on other threads are writing to it too.
pub type Output = Memory;

/// What an argument points to.
///
/// # Safety
/// `pointer` must be null, or valid for `'a`.
unsafe fn given<'a, T>(pointer: *const T) -> Result<&'a T, Status> {
    // SAFETY: the caller vouches for the pointer.
    unsafe { pointer.as_ref() }.ok_or(Status::NULL_POINTER)
}

/// All the bytes of an input.
///
/// # Safety
/// It must be null, or as long as it says for `'a`.
unsafe fn all<'a>(input: Input) -> Result<&'a [u8], Status> {
    let start = input.holding("input", input.bytes, Element::S8)?;
    // SAFETY: the start is not null if there are bytes, and the caller vouches for them.
    Ok(if input.bytes > 0 { unsafe { slice::from_raw_parts(start, input.bytes) } } else { &[] })
}
