//! Quantizing an LHS once, for any number of tasks and weights.

use super::{Input, MatmulCpu, MatmulProblem, Output, given};
use crate::{Status, exports, reply};
use tilewright_matmul::{ActivationLayout, Experts, RhsLayout};
use tilewright_ukernels::Cpu;

exports!(
    /// Gives the size of the buffer that [`tw_matmul_quantize`] needs.
    fn tw_matmul_quantized_bytes(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        bytes: *mut usize,
    ) {
        reply(bytes, layout(given(cpu)?.granted(), given(problem)?)?.bytes())
    }

    /// Quantizes the first matrix of a problem's LHS.
    fn tw_matmul_quantize(
        cpu: *const MatmulCpu,
        problem: *const MatmulProblem,
        lhs: Input,
        quantized: Output,
    ) {
        let problem = given(problem)?;
        Ok(layout(given(cpu)?.granted(), problem)?.quantize_raw(lhs, problem.lhs, quantized)?)
    }
);

fn layout(cpu: Cpu, problem: &MatmulProblem) -> Result<ActivationLayout, Status> {
    match problem.packed_layout(cpu, Experts::ONE)?.1 {
        RhsLayout::Quantized(weights) => Ok(ActivationLayout::new(cpu, weights, problem.m)?),
        RhsLayout::Strided(_) | RhsLayout::Packed(_) => Err(Status::INVALID_QUANTIZATION),
    }
}
