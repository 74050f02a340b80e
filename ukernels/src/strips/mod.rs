//! The kernels that multiply a strip of a few rows by panels of the RHS, on strided operands.

mod bytes;
#[cfg(feature = "census")]
mod census;
mod cover;
mod upcoming;

pub use cover::Cover;
pub use upcoming::{Prefetch, Upcoming};

use crate::Cpu;
use cover::Blocks;
use tilewright_spec::catalog::{self, Edge, Form, Lhs, Strided, Variant};
use tilewright_spec::{Arch, MatmulType, Tile};

#[allow(unused_imports, dead_code, reason = "which names are used depends on the architecture")]
mod generated {
    use super::*;
    use crate::cache::Aligned;
    use core::arch::asm;
    use core::mem::offset_of;

    include!(concat!(env!("OUT_DIR"), "/strips.rs"));
}

/// The arguments of a generated kernel. Strides are in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub struct Call {
    /// The first row of the LHS, which is contiguous along K.
    pub lhs: *const u8,
    /// From one row of it to the next.
    pub lhs_row: usize,
    /// The first panel of the RHS, whose columns are contiguous.
    pub rhs: *const u8,
    /// From one panel to the next.
    pub rhs_panel: usize,
    /// From one step along K to the next.
    pub rhs_step: usize,
    /// The first row of the result, whose columns are contiguous.
    pub out: *mut u8,
    /// From one row of it to the next.
    pub out_row: usize,
    /// Steps along K.
    pub steps: usize,
    /// 1 to start from the result, and 0 to start from zero.
    pub accumulate: usize,
    /// Memory to prefetch along the way. It need not be valid.
    pub upcoming: *const u8,
    /// How far to move along it at every second step.
    pub pace: usize,
    /// Where a kernel that packs leaves its panels.
    pub copy: *mut u8,
    /// The columns of a panel. This crate sets this, and what follows.
    pub n0: usize,
    /// For an exact edge, how many of those in the last vector count.
    pub lanes: usize,
    /// From where a block's last step leaves the LHS to the next block.
    pub lhs_skip: usize,
    /// The same for the RHS.
    pub rhs_skip: usize,
    /// From a block of the result to the next.
    pub out_skip: usize,
    /// Where a block after the last would start in the result.
    pub end: *mut u8,
    /// From a block of the result to the one that it prefetches.
    pub ahead: usize,
    /// How many panels a sweep goes along.
    pub panels: usize,
}

/// The generated code of one member of a family.
#[derive(Debug)]
struct Entry {
    /// Those of its widest block.
    panels: usize,
    kernels: [Option<unsafe fn(&Call)>; Variant::ALL.len()],
}

/// The kernels of one family of strips, for every number of rows.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    cpu: Cpu,
    #[cfg(feature = "census")]
    family: usize,
    strided: Strided,
    reads: MatmulType,
    tile: Tile,
    entries: &'static [Entry],
}

impl Strips {
    /// The family at this place in the catalog, if it has strips that are built and that `cpu` runs.
    #[inline]
    pub fn of(cpu: Cpu, family: usize) -> Option<Self> {
        let (target, entries) = (cpu.target(), generated::entries(family));
        let line = &catalog::families(Arch::HOST)[family];
        let Form::Strips(strided) = line.form else { return None };
        let (reads, tile) = (line.reads(), line.tile_on(target));
        (line.tier.runs_on(target) && !entries.is_empty()).then_some(Self {
            cpu,
            #[cfg(feature = "census")]
            family,
            strided,
            reads,
            tile,
            entries,
        })
    }

    /// The element types that the kernels read and write.
    #[inline]
    pub fn reads(&self) -> MatmulType {
        self.reads
    }

    /// The form of the rows that they read.
    #[inline]
    pub fn lhs(&self) -> Lhs {
        self.strided.lhs
    }

    /// The most rows in a strip, the columns in a panel and the elements along K in a step.
    #[inline]
    pub fn tile(&self) -> Tile {
        self.tile
    }

    /// The columns in the widest block of a strip of `rows` or more.
    #[inline]
    pub fn widest(&self, rows: usize) -> usize {
        self.entries[rows.clamp(1, self.tile.m0) - 1].panels * self.tile.n0
    }

    /// Whether a last panel of `columns` is written with none to spare.
    #[inline]
    pub fn writes_exactly(&self, columns: usize) -> bool {
        self.strided.edge == Edge::Clipped || self.reads_exactly(columns)
    }

    /// Whether it is also read so.
    #[inline]
    pub fn reads_exactly(&self, columns: usize) -> bool {
        let is_half = self.strided.halves && 2 * columns == self.tile.n0;
        columns == 0 || is_half || matches!(self.strided.edge, Edge::Masked | Edge::Any)
    }

    /// Whether [`run_packing`](Self::run_packing) can be used.
    #[inline]
    pub fn can_pack(&self) -> bool {
        self.strided.packs
    }

    #[inline]
    fn kernel(&self, rows: usize, variant: Variant) -> unsafe fn(&Call) {
        #[cfg(feature = "census")]
        self.count(rows, variant);
        self.entries[rows - 1].kernels[variant as usize].expect("the family has it")
    }

    /// Computes one row of whole panels that lie side by side. As many steps as make whole sweeps go
    /// along the rows of the RHS.
    ///
    /// # Safety
    /// The operands must hold them.
    pub unsafe fn run_sweeping(&self, panels: usize, mut call: Call) {
        const STEPS: usize = Variant::SWEPT_STEPS;
        if self.strided.sweeps && call.steps >= STEPS {
            if call.accumulate == 0 {
                // SAFETY: the result holds the row.
                unsafe { call.out.write_bytes(0, self.reads.out().bytes(panels * self.tile.n0)) };
            }
            (call.n0, call.panels, call.accumulate) = (self.tile.n0, panels, 1);
            while call.steps >= STEPS {
                // SAFETY: `of` found that the CPU runs the family, and so many steps are left.
                unsafe { self.kernel(1, Variant::Sweep)(&call) };
                call.lhs = call.lhs.wrapping_add(self.reads.lhs().bytes(STEPS));
                call.rhs = call.rhs.wrapping_add(call.rhs_step.wrapping_mul(STEPS));
                call.steps -= STEPS;
            }
            if call.steps == 0 {
                return;
            }
        }
        // SAFETY: these are the steps that are left.
        unsafe { self.cover([1, panels * self.tile.n0]).run(&mut call, &mut Prefetch::default()) }
    }

    /// Computes a tile's rows of whole panels that lie side by side, and packs those at `call.copy`.
    ///
    /// # Safety
    /// The operands must hold them, and there must be room for the panels.
    pub unsafe fn run_packing(&self, panels: usize, mut call: Call) {
        let (Tile { m0, n0, .. }, kernel) =
            (self.tile, self.kernel(self.tile.m0, Variant::Packing));
        let cover =
            Cover::of(self, Blocks { kernel, ..self.blocks([0, 0], [m0, n0], [1, panels]) });
        // SAFETY: the caller vouches for the blocks.
        unsafe { cover.run(&mut call, &mut Prefetch::default()) }
    }
}
