//! The generated mmt4d kernels, their calling convention, and the table that finds them.

use tilewright_spec::catalog::{Block, Family};

#[allow(unused_imports, dead_code, reason = "which names are used depends on the architecture")]
mod generated {
    use super::*;
    use crate::cache::Aligned;
    use core::arch::asm;
    use core::mem::{MaybeUninit, offset_of};
    use tilewright_spec::{Arch, MatmulType, catalog};

    const FAMILIES: &[Family] = catalog::families(Arch::HOST);

    include!(concat!(env!("OUT_DIR"), "/mmt4d.rs"));
}
pub use generated::entries;

/// The arguments of a generated kernel, which computes one block.
#[derive(Clone, Copy, Debug, Default)]
#[allow(dead_code, reason = "which fields are read depends on the architecture")]
pub struct Call {
    /// The block's first row, in the first tile of an LHS panel.
    pub lhs: *const u8,
    /// The first RHS panel.
    pub rhs: *const u8,
    /// Bytes from one RHS panel to the next.
    pub rhs_stride: isize,
    /// The block's first row, in its first tile of the result.
    pub out: *mut u8,
    /// Tiles in a panel.
    pub steps: usize,
    /// The columns of a tile, for kernels whose vectors are scalable.
    pub n0: usize,
    /// 1 to start from the result, and 0 to start from zero.
    pub accumulate: usize,
    /// Memory that a block of several panels prefetches as it goes. It need not be valid.
    pub upcoming: *const u8,
    /// The result of a later block, which it prefetches too.
    pub next_out: *const u8,
}

impl Call {
    /// A call for one panel, whose sums start from zero.
    #[inline]
    pub fn new(lhs: *const u8, rhs: *const u8, out: *mut u8, steps: usize) -> Self {
        Self { lhs, rhs, out, steps, ..Self::default() }
    }

    /// The start of one of the block's RHS panels.
    #[inline]
    pub fn panel(&self, index: usize) -> *const u8 {
        self.rhs.wrapping_offset(self.rhs_stride.wrapping_mul(index as isize))
    }
}

/// The generated code of one member of a family.
#[derive(Debug)]
pub struct Entry {
    pub member: Family,
    /// The kernel whose block is one tile.
    pub tile: unsafe fn(&Call),
    /// The kernel of its block, if that spans several tiles.
    pub span: Option<BlockKernel>,
    /// The kernels of its preparation.
    pub prepared: Option<Prepared>,
}

/// A kernel, and the block that it computes.
#[derive(Clone, Copy, Debug)]
pub struct BlockKernel {
    pub block: Block,
    pub run: unsafe fn(&Call),
}

/// A kernel that reads operands in a form of its own, and the kernels that write that form.
///
/// A prepared panel is its steps, then one more that holds the sums to be subtracted.
#[derive(Debug)]
pub struct Prepared {
    pub kernel: BlockKernel,
    /// Rewrite a panel of the LHS and of the RHS, from `Call::lhs` to `Call::out`.
    pub prepare: [unsafe fn(&Call); 2],
    /// The bytes of scratch for each step of either operand.
    pub step_bytes: usize,
    /// The bytes from one prepared row to the next.
    pub row_bytes: usize,
    /// All three kernels take a multiple of this many steps.
    pub depth: usize,
}
