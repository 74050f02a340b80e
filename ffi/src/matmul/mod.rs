//! `tw_matmul_*`: whole matmuls, planned once and run as tasks on the caller's threads.

mod activations;
mod cpu;
mod extras;
mod packed;
mod plan;
mod problem;
mod slices;

pub use activations::{tw_matmul_quantize, tw_matmul_quantized_bytes};
pub use cpu::{MatmulCpu, tw_matmul_cpu_detect};
pub use extras::{MatmulEpilogue, MatmulExtras, MatmulMatrix};
pub use packed::{
    tw_matmul_pack, tw_matmul_pack_gguf, tw_matmul_pack_nbits, tw_matmul_packed_bytes,
    tw_matmul_repack,
};
pub use plan::{
    MatmulOperands, MatmulPlan, tw_matmul_plan, tw_matmul_plan_with, tw_matmul_run,
    tw_matmul_run_with,
};
pub use problem::{MatmulProblem, Quantization, tw_matmul_row_major, tw_quantization_of_gguf};
pub use slices::{tw_apply, tw_quantize_dynamic};
pub use tilewright_matmul::Strides;

use crate::Status;
use core::slice;
use tilewright_matmul::{Memory, Number};
use tilewright_spec::{Element, Function};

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
pub(crate) unsafe fn all<'a>(input: Input) -> Result<&'a [u8], Status> {
    let start = input.holding("input", input.bytes, Element::S8)?;
    // SAFETY: the start is not null if there are bytes, and the caller vouches for them.
    Ok(if input.bytes > 0 { unsafe { slice::from_raw_parts(start, input.bytes) } } else { &[] })
}

/// An input, unless it is null.
#[inline(always)]
fn optional(input: Input) -> Option<Input> {
    (!input.data.is_null()).then_some(input)
}

/// The first few numbers of an input, unless it is null.
///
/// # Safety
/// It must be null, or as long as it says.
#[inline(always)]
unsafe fn numbers<const COUNT: usize>(
    input: Input,
    result: Element,
) -> Result<Option<[Number; COUNT]>, Status> {
    let element = if result == Element::F64 { result } else { Element::S32 };
    let start = optional(input).map(|it| it.holding("input", element.bytes(COUNT), element));
    // SAFETY: the numbers were just found to be there.
    let read = |at: *mut u8, index| unsafe {
        slice::from_raw_parts(at.add(element.bytes(index)), element.bytes(1))
    };
    Ok(start.transpose()?.map(|at| core::array::from_fn(|index| Number::new(read(at, index)))))
}

/// The function of a `TW_FUNCTION_` number.
fn function(number: u32) -> Result<Function, Status> {
    Function::NAMED
        .iter()
        .map(|it| it.0)
        .find(|&it| it as u32 == number)
        .ok_or(Status::INVALID_FLAGS)
}
