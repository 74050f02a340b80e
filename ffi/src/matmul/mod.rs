//! `tw_matmul_*`: whole matmuls, planned once and run as tasks on the caller's threads.

mod buffer;
mod cpu;
mod packed;
mod plan;
mod problem;

pub use buffer::{Input, Output};
pub use cpu::{MatmulCpu, tw_matmul_cpu_detect};
pub use packed::{
    tw_matmul_pack, tw_matmul_pack_gguf, tw_matmul_pack_nbits, tw_matmul_packed_bytes,
    tw_matmul_repack,
};
pub use plan::{MatmulOperands, MatmulPlan, tw_matmul_plan, tw_matmul_run};
pub use problem::{MatmulProblem, Quantization, Strides, tw_matmul_row_major};

use crate::Status;

/// What an argument points to.
///
/// # Safety
/// `pointer` must be null, or valid for `'a`.
unsafe fn given<'a, T>(pointer: *const T) -> Result<&'a T, Status> {
    // SAFETY: the caller vouches for the pointer.
    unsafe { pointer.as_ref() }.ok_or(Status::NULL_POINTER)
}
