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
#[allow(dead_code, reason = "which fields are read depends on the architecture")]
pub struct Call {
    /// The first row.
    pub flat: *mut u8,
    /// Bytes from one row to the next.
    pub stride: usize,
    /// The stream of interleaved units.
    pub packed: *mut u8,
    /// Bytes from the start of one unit of all rows to the next. Unless the kernel scatters, they
    /// follow each other.
    pub apart: usize,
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
    unit: usize,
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
            (entry.tier.runs_on(target) && vector <= least).then_some(Self {
                kernel,
                rows,
                unit,
                vector,
            })
        })
    }

    /// Moves `len` bytes of each row, to or from a stream without gaps.
    ///
    /// # Safety
    /// The rows and the stream must be valid, and `len` whole units, no fewer than `least` bytes.
    #[inline]
    pub unsafe fn run(self, flat: *mut u8, stride: usize, packed: *mut u8, len: usize) {
        // SAFETY: the caller vouches for all of it.
        unsafe { self.scatter(flat, stride, packed, self.rows * self.unit, len) }
    }

    /// [`run`](Self::run), with each unit of all rows `apart` bytes from the last.
    ///
    /// # Safety
    /// As for `run`. If that leaves gaps, the kernel must be one that scatters.
    #[inline]
    pub unsafe fn scatter(
        self,
        flat: *mut u8,
        stride: usize,
        packed: *mut u8,
        apart: usize,
        len: usize,
    ) {
        let steps = len / self.vector;
        let call = Call { flat, stride, packed, apart, steps };
        // SAFETY: the kernel was chosen for this CPU, and both calls stay within `len`.
        unsafe {
            (self.kernel)(&call);
            if steps * self.vector < len {
                // The last vector overlaps the one before it.
                let last = len - self.vector;
                let (flat, packed) = (flat.add(last), packed.add(last / self.unit * apart));
                (self.kernel)(&Call { flat, packed, steps: 1, ..call });
            }
        }
    }
}
