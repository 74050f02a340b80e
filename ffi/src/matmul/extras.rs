//! What only some matmuls have. Each struct starts with its size, so that later releases can add to it.

use super::{Input, Strides, function, numbers, optional};
use crate::Status;
use tilewright_matmul::{Axis, Experts, Extras, More};
use tilewright_spec::Element;

/// A `tw_matmul_extras_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatmulExtras {
    /// Its own size.
    pub size: usize,
    /// [`BETA`](Self::BETA), and the constants after it.
    pub flags: u32,
    /// A place in [`RESULTS`](Self::RESULTS), counted from 1, or 0 for the type's own.
    pub result: u32,
    /// How many batches there are.
    pub outer: usize,
    /// The elements from each to the next: in the LHS, the RHS and the result.
    pub outer_strides: [usize; 3],
    /// How many products in a row share a matrix of the RHS. 0 counts as 1.
    pub group: usize,
    /// How many matrices quantized weights are. 0 counts as 1.
    pub experts: u32,
    /// How many of those each row of the LHS names, or 0 if they are a batch.
    pub choices: u32,
}

/// A `tw_matmul_matrix_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatmulMatrix {
    /// Its numbers, or null.
    pub numbers: Input,
    /// The elements from one batch to the next.
    pub outer_stride: usize,
    /// Its strides within a batch.
    pub strides: Strides,
}

/// A `tw_matmul_epilogue_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatmulEpilogue {
    /// Its own size.
    pub size: usize,
    /// The zero points of the LHS, or null.
    pub lhs_zero_points: Input,
    /// Those of the RHS.
    pub rhs_zero_points: Input,
    /// The scales of the LHS, or null.
    pub lhs_scales: Input,
    /// Those of the RHS.
    pub rhs_scales: Input,
    /// One factor, or null.
    pub alpha: Input,
    /// One factor of what was in the result, or null.
    pub beta: Input,
    /// The gate.
    pub times: MatmulMatrix,
    /// The addend.
    pub plus: MatmulMatrix,
    /// The expert of each row of the result, or null.
    pub experts: Input,
    /// A function's discriminant, or 0.
    pub function: u32,
    /// The scale of a result of bytes.
    pub result_scale: f32,
    /// Its zero point.
    pub result_zero_point: i32,
}

/// What a pointer leads to, if it starts with the size that it has here.
///
/// # Safety
/// It must lead to a size, and to as many bytes as that says.
unsafe fn sized<'a, T>(pointer: *const T) -> Result<&'a T, Status> {
    // SAFETY: the caller vouches for the size, and so for the rest.
    unsafe {
        Status::INVALID_SIZE
            .unless(pointer.cast::<usize>().read() == size_of::<T>())
            .map(|()| &*pointer)
    }
}

impl MatmulExtras {
    /// The epilogue may have a β.
    pub const BETA: u32 = 1;
    /// It may have zero points.
    pub const ZERO_POINTS: u32 = 2;
    /// There is an outer axis.
    pub const OUTER: u32 = 4;
    /// The elements that a result can be asked to have.
    pub const RESULTS: [Element; 5] =
        [Element::F32, Element::F16, Element::Bf16, Element::S8, Element::U8];

    /// # Safety
    /// The pointer must be null or valid.
    pub(super) unsafe fn decode(pointer: *const Self) -> Result<Extras, Status> {
        if pointer.is_null() {
            return Ok(Extras::NONE);
        }
        // SAFETY: the caller vouches for the pointer.
        let Self { flags, result, outer, outer_strides, group, experts, choices, .. } =
            *unsafe { sized(pointer)? };
        Status::INVALID_FLAGS
            .unless(flags & !(Self::BETA | Self::ZERO_POINTS | Self::OUTER) == 0)?;
        Status::INVALID_SIZE.unless(outer.cast_signed() >= 0)?;
        let element =
            |index: u32| Self::RESULTS.get(index as usize).copied().ok_or(Status::INVALID_FLAGS);
        Ok(Extras {
            result: result.checked_sub(1).map(element).transpose()?,
            reads_result: flags & Self::BETA != 0,
            zero_points: flags & Self::ZERO_POINTS != 0,
            outer: if flags & Self::OUTER != 0 {
                Axis { count: outer, strides: outer_strides }
            } else {
                Axis::ONE
            },
            group: group.max(1),
            experts: Experts { count: experts.max(1), choices },
            ..Extras::NONE
        })
    }
}

impl MatmulEpilogue {
    /// # Safety
    /// The pointer must be valid, and each buffer null or as long as it says.
    pub(super) unsafe fn decode(
        pointer: *const Self,
        result: Element,
    ) -> Result<More<Input>, Status> {
        // SAFETY: the caller vouches for the pointer.
        let it = unsafe { sized(pointer)? };
        // SAFETY: and for the buffers.
        let [alpha, beta] = unsafe { [numbers(it.alpha, result)?, numbers(it.beta, result)?] }
            .map(|it| it.map(|[only]| only));
        let strides =
            |MatmulMatrix { outer_stride, strides: Strides { batch, row, column }, .. }| {
                [outer_stride, batch, row, column]
            };
        Ok(More {
            alpha,
            beta,
            function: (it.function != 0).then(|| function(it.function)).transpose()?,
            matrices: [it.times.numbers, it.plus.numbers].map(optional),
            strides: [it.times, it.plus].map(strides),
            zero_points: [it.lhs_zero_points, it.rhs_zero_points].map(optional),
            scales: [it.lhs_scales, it.rhs_scales].map(optional),
            experts: optional(it.experts),
            requantized: (result.bits() == 8).then_some((it.result_scale, it.result_zero_point)),
        })
    }
}
