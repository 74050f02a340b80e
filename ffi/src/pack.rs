//! `iree_uk_pack` and `iree_uk_unpack`.

use crate::{Status, cpu, operation};
use core::ffi::c_void;
use tilewright_spec::flags;
use tilewright_ukernels::{Direction, Packing, Strided};

const KNOWN_FLAGS: u32 = flags::TYPE_MASK | flags::TRANSPOSE_INNER | flags::TRANSPOSE_OUTER;

operation! {
    /// Copies a matrix into tiles.
    iree_uk_pack, iree_uk_pack_p, PackParams {
        in_buffer: *const c_void, in_offset: isize, in_stride0: isize, in_stride1: isize,
        out_buffer: *mut c_void, out_offset: isize, out_stride0: isize, out_stride1: isize,
        in_size0: isize, in_size1: isize,
        out_size0: isize, out_size1: isize, out_size2: isize, out_size3: isize,
        padding_value: u64, flags: u32, cpu_data: *const u64,
    }
}

operation! {
    /// Copies tiles back into a matrix.
    iree_uk_unpack, iree_uk_unpack_p, UnpackParams {
        in_buffer: *const c_void, in_offset: isize, in_stride0: isize, in_stride1: isize,
        out_buffer: *mut c_void, out_offset: isize, out_stride0: isize, out_stride1: isize,
        in_size0: isize, in_size1: isize, in_size2: isize, in_size3: isize,
        out_size0: isize, out_size1: isize,
        flags: u32, cpu_data: *const u64,
    }
}

impl PackParams {
    #[inline(always)]
    unsafe fn run(&self) -> Result<(), Status> {
        let stored = [self.out_size0, self.out_size1, self.out_size2, self.out_size3];
        let packing = packing([self.in_size0, self.in_size1], stored, self.flags)?;
        let flat = side(self.in_buffer, self.in_offset, [self.in_stride0, self.in_stride1]);
        let packed = side(self.out_buffer, self.out_offset, [self.out_stride0, self.out_stride1]);
        // SAFETY: the caller vouches for the arguments.
        unsafe { run(packing, Direction::Pack, [flat, packed], self.padding_value, self.cpu_data) }
    }
}

impl UnpackParams {
    #[inline(always)]
    unsafe fn run(&self) -> Result<(), Status> {
        let stored = [self.in_size0, self.in_size1, self.in_size2, self.in_size3];
        let packing = packing([self.out_size0, self.out_size1], stored, self.flags)?;
        let packed = side(self.in_buffer, self.in_offset, [self.in_stride0, self.in_stride1]);
        let flat = side(self.out_buffer, self.out_offset, [self.out_stride0, self.out_stride1]);
        // SAFETY: the caller vouches for the arguments.
        unsafe { run(packing, Direction::Unpack, [flat, packed], 0, self.cpu_data) }
    }
}

#[inline(always)]
unsafe fn run(
    packing: Packing,
    direction: Direction,
    [flat, packed]: [Strided<*mut u8>; 2],
    padding: u64,
    cpu_data: *const u64,
) -> Result<(), Status> {
    Status::NULL_POINTER.unless(!flat.data.is_null() || packing.size.contains(&0))?;
    Status::NULL_POINTER.unless(!packed.data.is_null() || packing.tiles.contains(&0))?;
    Status::NEGATIVE_STRIDE
        .unless(flat.strides.iter().chain(&packed.strides).all(|&it| it >= 0))?;
    // SAFETY: no side with elements is null, so the caller vouches for both, and for the CPU.
    unsafe { Ok(packing.run(cpu::granted(cpu_data)?, direction, flat, packed, padding)?) }
}

/// The ABI gives the packed sizes as they are stored, and a `Packing` as they are in the matrix.
#[inline(always)]
fn packing(size: [isize; 2], stored: [isize; 4], bits: u32) -> Result<Packing, Status> {
    Status::INVALID_FLAGS.unless(bits & !KNOWN_FLAGS == 0)?;
    Status::INVALID_TILE.unless(stored[2] > 0 && stored[3] > 0)?;
    let transpose_outer = bits & flags::TRANSPOSE_OUTER != 0;
    let transpose_inner = bits & flags::TRANSPOSE_INNER != 0;
    let pair = |swap, a, b| if swap { [b, a] } else { [a, b] }.map(isize::cast_unsigned);
    Ok(Packing {
        element: flags::PACK_TYPE.decode(bits).ok_or(Status::INVALID_FLAGS)?,
        size: size.map(isize::cast_unsigned),
        tiles: pair(transpose_outer, stored[0], stored[1]),
        tile: pair(transpose_inner, stored[2], stored[3]),
        transpose_inner,
        transpose_outer,
    })
}

#[inline(always)]
fn side(data: *const c_void, offset: isize, strides: [isize; 2]) -> Strided<*mut u8> {
    Strided { data: data.cast_mut().cast(), offset, strides }
}
