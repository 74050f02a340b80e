//! `iree_uk_query_tile_sizes_2d`.

use crate::{Status, cpu, exports, reply};
use tilewright_spec::{choice, flags};

const KNOWN_FLAGS: u32 = flags::TYPE_MASK | flags::QUERY_TILE_SIZES_OPERATION_MASK;

/// The question of [`iree_uk_query_tile_sizes_2d`].
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct QueryParams {
    /// The operand's role, and the operation.
    pub flags: u32,
    /// The operand's rows, which are not read.
    pub size0: isize,
    /// The operand's columns, which are not read.
    pub size1: isize,
    /// The features of the CPU.
    pub cpu_data: *const u64,
}

/// The answer of [`iree_uk_query_tile_sizes_2d`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct QueryOutParams {
    /// M0, or N0 for the RHS.
    pub tile_size0: isize,
    /// K0, or N0 for the result.
    pub tile_size1: isize,
}

exports!(
    /// Gives the tile to pack one operand of a matmul in.
    fn iree_uk_query_tile_sizes_2d(params: *const QueryParams, out_params: *mut QueryOutParams) {
        Status::NULL_POINTER.unless(!params.is_null() && !out_params.is_null())?;
        let (bits, cpu) = ((*params).flags, cpu::granted((*params).cpu_data)?);
        Status::INVALID_FLAGS.unless(bits & !KNOWN_FLAGS == 0)?;
        let ty = flags::QUERY_OPERATION.decode(bits).ok_or(Status::INVALID_FLAGS)?;
        let operand = flags::QUERY_OPERAND.decode(bits).ok_or(Status::INVALID_FLAGS)?;
        let tile = choice::query(cpu.target(), ty);
        let [tile_size0, tile_size1] = tile.of(operand).map(usize::cast_signed);
        reply(out_params, QueryOutParams { tile_size0, tile_size1 })
    }
);
