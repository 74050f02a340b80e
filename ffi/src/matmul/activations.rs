//! Quantizing an LHS once, for any number of tasks and weights.

use super::{Input, MatmulCpu, MatmulProblem, Output, given};
use crate::Status;
use tilewright_matmul::{ActivationLayout, Experts, RhsLayout};

/// # Safety
/// Each pointer must be null or valid, and `cpu` must hold features that this CPU has.
unsafe fn layout(
    cpu: *const MatmulCpu,
    problem: &MatmulProblem,
) -> Result<ActivationLayout, Status> {
    // SAFETY: the caller vouches for the pointer and the features.
    let cpu = unsafe { given(cpu)?.granted() };
    match problem.packed_layout(cpu, Experts::ONE)?.1 {
        RhsLayout::Quantized(weights) => Ok(ActivationLayout::new(cpu, weights, problem.m)?),
        RhsLayout::Strided(_) | RhsLayout::Packed(_) => Err(Status::INVALID_QUANTIZATION),
    }
}

/// Gives the size of the buffer that [`tw_matmul_quantize`] needs.
///
/// # Safety
/// Each pointer must be null or valid, and `cpu` must hold features that this CPU has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_matmul_quantized_bytes(
    cpu: *const MatmulCpu,
    problem: *const MatmulProblem,
    bytes: *mut usize,
) -> Status {
    // SAFETY: the caller vouches for the pointers and the features.
    let answer = || unsafe {
        Status::NULL_POINTER.unless(!bytes.is_null())?;
        layout(cpu, given(problem)?).map(|layout| bytes.write(layout.bytes()))
    };
    answer().into()
}

/// Quantizes the first matrix of a problem's LHS.
///
/// # Safety
/// As there. Each buffer must be null or as long as it says, and they must not overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_matmul_quantize(
    cpu: *const MatmulCpu,
    problem: *const MatmulProblem,
    lhs: Input,
    quantized: Output,
) -> Status {
    // SAFETY: the caller vouches for the pointers, the features and the buffers.
    let quantize = || unsafe {
        let problem = given(problem)?;
        Ok(layout(cpu, problem)?.quantize_raw(lhs, problem.lhs, quantized)?)
    };
    quantize().into()
}
