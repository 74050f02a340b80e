//! A matmul's types, sizes and strides, as C gives them.

use crate::Status;
use tilewright_matmul::{self as matmul, PackedLayout, Problem, RhsLayout};
use tilewright_spec::MatmulType;
use tilewright_ukernels::Cpu;

/// A `tw_strides_t`, in elements.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Strides {
    /// From one matrix to the next.
    pub batch: usize,
    /// From one row to the next.
    pub row: usize,
    /// From one column to the next.
    pub column: usize,
}

impl From<Strides> for matmul::Strides {
    fn from(Strides { batch, row, column }: Strides) -> Self {
        Self { batch, row, column }
    }
}

/// A `tw_matmul_problem_t`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MatmulProblem {
    /// The place of the type in [`MatmulType::ALL`], counted from 1.
    pub ty: u32,
    /// [`ACCUMULATE`](Self::ACCUMULATE) and [`PACKED_RHS`](Self::PACKED_RHS).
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
}

impl MatmulProblem {
    /// The sums start from the result.
    pub const ACCUMULATE: u32 = 1;
    /// The RHS comes packed.
    pub const PACKED_RHS: u32 = 2;

    /// The type, once it, the flags and the signs of the sizes are found to be valid.
    pub(super) fn checked_type(&self) -> Result<MatmulType, Status> {
        Status::INVALID_FLAGS.unless(self.flags & !(Self::ACCUMULATE | Self::PACKED_RHS) == 0)?;
        let sizes = [self.batch, self.m, self.n, self.k];
        Status::INVALID_SIZE.unless(sizes.iter().all(|size| size.cast_signed() >= 0))?;
        let index = (self.ty as usize).wrapping_sub(1);
        MatmulType::ALL.get(index).copied().ok_or(Status::INVALID_FLAGS)
    }

    /// The layout that packing gives the RHS.
    pub(super) fn packed_layout(&self, cpu: Cpu) -> Result<PackedLayout, Status> {
        Ok(PackedLayout::new(cpu, self.checked_type()?, self.k, self.n)?)
    }

    pub(super) fn decode(&self, cpu: Cpu) -> Result<Problem, Status> {
        let Self { flags, batch, m, n, k, lhs, out, .. } = *self;
        let ty = self.checked_type()?;
        let rhs = match flags & Self::PACKED_RHS {
            0 => RhsLayout::Strided(self.rhs.into()),
            _ => RhsLayout::Packed(self.packed_layout(cpu)?),
        };
        let accumulate = flags & Self::ACCUMULATE != 0;
        Ok(Problem { ty, batch, m, n, k, lhs: lhs.into(), rhs, out: out.into(), accumulate })
    }
}

/// One product of dense row-major matrices. Nothing is checked until it is planned.
#[unsafe(no_mangle)]
pub extern "C" fn tw_matmul_row_major(ty: u32, m: usize, n: usize, k: usize) -> MatmulProblem {
    let dense = |rows: usize, row| Strides { batch: rows.saturating_mul(row), row, column: 1 };
    let (lhs, rhs, out) = (dense(m, k), dense(k, n), dense(m, n));
    MatmulProblem { ty, flags: 0, batch: 1, m, n, k, lhs, rhs, out }
}
