//! A prepacked RHS in the caller's memory: a header that says what it is, and then its tiles.

use super::{Input, MatmulCpu, MatmulProblem, Output, given};
use crate::Status;
use core::slice;
use tilewright_matmul::PackedLayout;
use tilewright_spec::Element;

/// The first word of a header. Its last byte counts the versions of the format.
const MAGIC: u64 = u64::from_le_bytes(*b"twpackd1");

/// [`MAGIC`], the type, K, N, N0, K0 and zeros. It fills a cache line, so the tiles are as well
/// aligned as the buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Header([u64; 8]);

impl Header {
    const BYTES: usize = size_of::<Self>();

    pub(super) fn new(problem: &MatmulProblem, layout: PackedLayout) -> Self {
        let ([k, n], [n0, k0]) = (layout.size(), layout.tile());
        Self([MAGIC, problem.ty.into(), k as u64, n as u64, n0 as u64, k0 as u64, 0, 0])
    }

    /// The `bytes` of tiles in `packed`, if it starts with this header.
    ///
    /// # Safety
    /// `packed` must be null, or as long as it says.
    pub(super) unsafe fn tiles(
        &self,
        packed: Input,
        bytes: usize,
        element: Element,
    ) -> Result<*const u8, Status> {
        let start = packed.holding(Self::BYTES, element)?;
        // SAFETY: the buffer was just found to have room for a header.
        let found = unsafe { start.cast::<[u64; 8]>().read_unaligned() };
        Status::NOT_PACKED.unless(found[0] == MAGIC)?;
        // Comparing the arrays whole would call the C library.
        Status::WRONG_PACKING.unless(found.iter().zip(&self.0).all(|(a, b)| a == b))?;
        Ok(packed.holding(Self::BYTES + bytes, element)?.wrapping_add(Self::BYTES))
    }
}

/// Gives the size of the problem's RHS when packed.
///
/// # Safety
/// Each pointer must be null or valid, and `cpu` must hold features that this CPU has.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_matmul_packed_bytes(
    cpu: *const MatmulCpu,
    problem: *const MatmulProblem,
    bytes: *mut usize,
) -> Status {
    let answer = || {
        // SAFETY: the caller vouches for the pointers and the features.
        let layout = unsafe { given(problem)?.packed_layout(given(cpu)?.granted())? };
        Status::NULL_POINTER.unless(!bytes.is_null())?;
        // SAFETY: `bytes` is not null, so it can be written.
        unsafe { bytes.write(Header::BYTES + layout.bytes()) };
        Ok(())
    };
    answer().into()
}

/// Packs the problem's RHS.
///
/// # Safety
/// As for [`tw_matmul_packed_bytes`]. The buffers must be null or as long as they say, and apart.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_matmul_pack(
    cpu: *const MatmulCpu,
    problem: *const MatmulProblem,
    rhs: Input,
    packed: Output,
) -> Status {
    let pack = || {
        // SAFETY: the caller vouches for the pointers and the features.
        let (cpu, problem) = unsafe { (given(cpu)?.granted(), given(problem)?) };
        let (layout, strides) = (problem.packed_layout(cpu)?, problem.rhs.into());
        let (element, bytes) = (layout.element(), layout.bytes());
        let packed = packed.holding(Header::BYTES + bytes, element)?;
        // Packing checks the length of the RHS, which it does not read if there are no tiles.
        let start = rhs.holding(bytes.min(1), element)?;
        // SAFETY: `packed` was just found long enough, and the RHS not null if it is read.
        unsafe {
            let rhs = if bytes > 0 { slice::from_raw_parts(start, rhs.bytes) } else { &[] };
            let tiles = slice::from_raw_parts_mut(packed.add(Header::BYTES), bytes);
            layout.pack(cpu, rhs, strides, tiles)?;
            packed.cast::<Header>().write_unaligned(Header::new(problem, layout));
        }
        Ok(())
    };
    pack().into()
}
