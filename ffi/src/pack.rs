//! `iree_uk_pack` and `iree_uk_unpack`.

use crate::{Status, cpu, operation};
use core::ffi::c_void;
use tilewright_spec::flags;
use tilewright_ukernels::{Packing, Strided};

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
        let flat = side(self.in_buffer.cast(), self.in_offset, [self.in_stride0, self.in_stride1]);
        let packed =
            side(self.out_buffer.cast(), self.out_offset, [self.out_stride0, self.out_stride1]);
        check_buffers(&packing, self.in_buffer, self.out_buffer)?;
        // SAFETY: no side with elements is null, so the caller vouches for both, and for the CPU.
        unsafe {
            let cpu = cpu::granted(self.cpu_data)?;
            Ok(packing.pack_unchecked(cpu, flat, packed, self.padding_value)?)
        }
    }
}

impl UnpackParams {
    #[inline(always)]
    unsafe fn run(&self) -> Result<(), Status> {
        let stored = [self.in_size0, self.in_size1, self.in_size2, self.in_size3];
        let packing = packing([self.out_size0, self.out_size1], stored, self.flags)?;
        let packed =
            side(self.in_buffer.cast(), self.in_offset, [self.in_stride0, self.in_stride1]);
        let flat =
            side(self.out_buffer.cast(), self.out_offset, [self.out_stride0, self.out_stride1]);
        check_buffers(&packing, self.out_buffer, self.in_buffer)?;
        // SAFETY: no side with elements is null, so the caller vouches for both, and for the CPU.
        unsafe { Ok(packing.unpack_unchecked(cpu::granted(self.cpu_data)?, packed, flat)?) }
    }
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
fn side<B>(data: B, offset: isize, strides: [isize; 2]) -> Strided<B> {
    Strided { data, offset, strides }
}

/// Only a side with no elements may be null.
#[inline(always)]
fn check_buffers(
    packing: &Packing,
    flat: *const c_void,
    packed: *const c_void,
) -> Result<(), Status> {
    Status::NULL_POINTER.unless(!flat.is_null() || packing.size.contains(&0))?;
    Status::NULL_POINTER.unless(!packed.is_null() || packing.tiles.contains(&0))
}
