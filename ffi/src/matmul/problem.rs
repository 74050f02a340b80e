//! A matmul's types, sizes and strides, as C gives them.

use crate::{Status, exports, reply};
use tilewright_matmul::{
    Experts, Extras, LhsForm, PackedLayout, Problem, QuantizedLayout, RhsLayout, Strides,
};
use tilewright_spec::quantization::{GgufType, WeightFormat};
use tilewright_spec::{Element, MatmulType, Rounding};
use tilewright_ukernels::Cpu;

/// A `tw_quantization_t`. It is all zeros for an RHS that is not quantized.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Quantization {
    /// The bits in a code.
    pub bits: u32,
    /// The bits in a scale.
    pub scale_bits: u32,
    /// The discriminant of an [`Offset`](tilewright_spec::quantization::Offset).
    pub offset: u32,
    /// The weights in a group.
    pub group: usize,
}

/// A `tw_matmul_problem_t`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct MatmulProblem {
    /// The type's [`MatmulType::code`].
    pub ty: u32,
    /// [`ACCUMULATE`](Self::ACCUMULATE), and the constants after it.
    pub flags: u32,
    /// How many products there are.
    pub batch: usize,
    /// Rows of the result.
    pub m: usize,
    /// Columns of the result.
    pub n: usize,
    /// Products in each sum.
    pub k: usize,
    /// Where the LHS's elements are.
    pub lhs: Strides,
    /// Where the RHS's elements are, before any packing.
    pub rhs: Strides,
    /// Where the result's elements are.
    pub out: Strides,
    /// How the RHS is quantized, which also makes it a packed one.
    pub quantization: Quantization,
    /// Room for later releases.
    pub reserved: [u64; 4],
}

impl MatmulProblem {
    /// The sums start from the result.
    pub const ACCUMULATE: u32 = 1;
    /// The RHS comes packed.
    pub const PACKED_RHS: u32 = 2;
    /// The sums are rounded as [`Rounding::Fast`] allows.
    pub const FAST: u32 = 4;
    /// The LHS comes quantized.
    pub const QUANTIZED_LHS: u32 = 8;
    const FLAGS: u32 = Self::ACCUMULATE | Self::PACKED_RHS | Self::FAST | Self::QUANTIZED_LHS;

    /// The type, once it, the flags and the signs of the sizes are found to be valid.
    pub(super) fn checked_type(&self) -> Result<MatmulType, Status> {
        Status::INVALID_FLAGS.unless(self.flags & !Self::FLAGS == 0)?;
        Status::INVALID_FLAGS.unless(self.reserved.iter().all(|&word| word == 0))?;
        let sizes = [self.batch, self.m, self.n, self.k];
        Status::INVALID_SIZE.unless(sizes.iter().all(|size| size.cast_signed() >= 0))?;
        MatmulType::of_code(self.ty).ok_or(Status::INVALID_FLAGS)
    }

    /// The layout that packing gives the RHS, and the type of a matmul by that. Quantized weights
    /// keep nothing of the type that they were made from.
    pub(super) fn packed_layout(
        &self,
        cpu: Cpu,
        experts: Experts,
    ) -> Result<(MatmulType, RhsLayout), Status> {
        let (ty, Quantization { bits, scale_bits, offset, group }) =
            (self.checked_type()?, self.quantization);
        if !self.is_quantized() {
            return Ok((
                ty,
                RhsLayout::Packed(PackedLayout::new(cpu.target(), ty, self.k, self.n)?),
            ));
        }
        let format = WeightFormat::numbered([bits, scale_bits, offset], group);
        let format =
            format.filter(|_| ty.lhs() == Element::F32).ok_or(Status::INVALID_QUANTIZATION)?;
        let layout = QuantizedLayout::new(cpu.target(), format, self.k, experts.columns(self.n))?;
        Ok((MatmulType::F32F32F32, RhsLayout::Quantized(layout)))
    }

    fn is_quantized(&self) -> bool {
        self.quantization != Quantization::default()
    }

    pub(super) fn decode(&self, cpu: Cpu, extras: Extras) -> Result<Problem, Status> {
        let Self { flags, batch, m, n, k, lhs, out, .. } = *self;
        let (ty, rhs) = if flags & Self::PACKED_RHS != 0 || self.is_quantized() {
            self.packed_layout(cpu, extras.experts)?
        } else {
            (self.checked_type()?, RhsLayout::Strided(self.rhs))
        };
        let accumulate = flags & Self::ACCUMULATE != 0;
        let rounding =
            if flags & Self::FAST != 0 { Rounding::Fast } else { Rounding::Reproducible };
        let lhs_form =
            if flags & Self::QUANTIZED_LHS != 0 { LhsForm::Quantized } else { LhsForm::Plain };
        Ok(Problem { ty, batch, m, n, k, lhs, lhs_form, rhs, out, accumulate, rounding, extras })
    }
}

/// One product of dense row-major matrices. Nothing is checked until it is planned.
#[unsafe(no_mangle)]
pub extern "C" fn tw_matmul_row_major(ty: u32, m: usize, n: usize, k: usize) -> MatmulProblem {
    let dense = |rows: usize, row| Strides { batch: rows.saturating_mul(row), row, column: 1 };
    let (lhs, rhs, out) = (dense(m, k), dense(k, n), dense(m, n));
    MatmulProblem { ty, batch: 1, m, n, k, lhs, rhs, out, ..MatmulProblem::default() }
}

exports!(
    /// Gives the quantization of one of GGUF's types.
    fn tw_quantization_of_gguf(ggml_type: u32, quantization: *mut Quantization) {
        let ty = GgufType::numbered(ggml_type).ok_or(Status::INVALID_QUANTIZATION)?;
        let ([bits, scale_bits, offset], group) = ty.format.numbers();
        reply(quantization, Quantization { bits, scale_bits, offset, group })
    }
);
