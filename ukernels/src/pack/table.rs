//! The generated pack and unpack kernels, their calling convention, and the table that finds them.

use super::copy::Direction;
use crate::Cpu;
use tilewright_spec::Tier;

#[allow(unused_imports, reason = "which names are used depends on the architecture")]
mod generated {
    use super::*;
    use core::arch::asm;

    include!(concat!(env!("OUT_DIR"), "/pack.rs"));
}

/// The arguments of a generated kernel.
pub struct Call {
    /// The first row.
    pub flat: *mut u8,
    /// Bytes from one row to the next.
    pub stride: usize,
    /// The stream of interleaved units.
    pub packed: *mut u8,
    /// The length of each row, in vector registers.
    pub steps: usize,
}

/// The generated code of one of the catalog's transposers.
pub struct Entry {
    tier: Tier,
    pack: unsafe fn(&Call),
    unpack: unsafe fn(&Call),
}

/// A kernel that interleaves rows of some length, or undoes that.
#[derive(Clone, Copy)]
pub struct Shuffle {
    kernel: unsafe fn(&Call),
    rows: usize,
    vector: usize,
}

impl Shuffle {
    /// The best kernel for `rows` rows of `unit`s, that are all `least` bytes long or longer.
    #[inline]
    pub fn new(
        cpu: Cpu,
        direction: Direction,
        rows: usize,
        unit: usize,
        least: usize,
    ) -> Option<Self> {
        let target = cpu.target();
        generated::entries(rows, unit).iter().find_map(|entry| {
            let kernel = if direction == Direction::Pack { entry.pack } else { entry.unpack };
            let vector = entry.tier.isa.vector_bytes(target);
            (entry.tier.runs_on(target) && vector <= least).then_some(Self { kernel, rows, vector })
        })
    }

    /// Moves `len` bytes of each row.
    ///
    /// # Safety
    /// The rows and the stream must be valid, and `len` whole units, no fewer than `least` bytes.
    #[inline]
    pub unsafe fn run(self, flat: *mut u8, stride: usize, packed: *mut u8, len: usize) {
        let steps = len >> self.vector.trailing_zeros();
        // SAFETY: the kernel was chosen for this CPU, and both calls stay within `len`.
        unsafe {
            (self.kernel)(&Call { flat, stride, packed, steps });
            if steps * self.vector < len {
                // The last vector overlaps the one before it.
                let last = len - self.vector;
                (self.kernel)(&Call {
                    flat: flat.add(last),
                    stride,
                    packed: packed.add(last * self.rows),
                    steps: 1,
                });
            }
        }
    }
}
