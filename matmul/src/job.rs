//! One piece of a plan, as a matmul of its own: what each method is given.

use crate::epilogue::Finish;
use crate::matrix::Matrix;
use tilewright_ukernels::Cpu;

pub struct Job {
    pub cpu: Cpu,
    /// M, N and K.
    pub size: [usize; 3],
    pub lhs: Matrix,
    pub rhs: Matrix,
    /// Whether the RHS is in tiles. Its strides then lead only from the start of one to another's.
    pub prepacked: bool,
    pub out: Matrix,
    pub accumulate: bool,
    pub finish: Finish,
}

/// Panels of the RHS that a kernel can read.
#[derive(Clone, Copy)]
pub struct Slab {
    pub data: *const u8,
    /// Bytes from one panel to the next.
    pub stride: usize,
}

impl Job {
    /// The panels of a prepacked RHS, `n0` wide, from the tile that starts at row `k` of column `n`.
    #[inline]
    pub fn packed_slab(&self, [k, n]: [usize; 2], n0: usize) -> Slab {
        let stride = self.rhs.element.bytes(n0 * self.rhs.column);
        Slab { data: self.rhs.at(k, n).pointer(), stride }
    }

    /// Some rows and columns of the RHS, packed into `room` unless they are already.
    ///
    /// # Safety
    /// They must lie within the RHS and start a tile, and `room` must hold their tiles.
    pub unsafe fn slab(
        &self,
        [k, n]: [usize; 2],
        [depth, width]: [usize; 2],
        tile @ [n0, k0]: [usize; 2],
        room: *mut u8,
    ) -> Slab {
        if self.prepacked {
            return self.packed_slab([k, n], n0);
        }
        // SAFETY: the caller vouches for both sides.
        unsafe { self.rhs.at(k, n).transposed().pack(self.cpu, [width, depth], tile, room, 0) };
        Slab { data: room, stride: self.rhs.element.bytes(n0 * depth.next_multiple_of(k0)) }
    }
}
