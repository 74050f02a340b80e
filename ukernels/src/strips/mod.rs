//! The kernels that multiply a strip of a few rows by panels of the RHS, on strided operands.

mod bytes;
#[cfg(feature = "census")]
mod census;
mod cost;
mod cover;
mod upcoming;

pub use cover::{Cover, Settled};
pub use upcoming::{Prefetch, Upcoming};

use crate::Cpu;
use cover::Blocks;
use tilewright_spec::catalog::{self, Edge, Family, Form, Lhs, Rhs, Strided, Variant};
use tilewright_spec::{Arch, Element, Tile};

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
    /// The first row of the LHS.
    pub lhs: *const u8,
    /// From one row of it to the next.
    pub lhs_row: usize,
    /// From one step along K to the next. Steps follow each other, unless the family takes any strides.
    pub lhs_step: usize,
    /// The first panel of the RHS.
    pub rhs: *const u8,
    /// From one panel to the next.
    pub rhs_panel: usize,
    /// From one step to the next. They follow each other, if the family reads columns.
    pub rhs_step: usize,
    /// From one column to the next, if it does.
    pub rhs_column: usize,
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
    /// From a step that it reads to the one that it prefetches.
    pub packing_ahead: usize,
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
    /// From the first column of a panel to each. Those past a partial one repeat its last.
    pub columns: [usize; 8],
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
    place: usize,
    family: &'static Family,
    strided: Strided,
    reads: [Element; 3],
    /// The most panels in a block.
    panels: u8,
    tile: Tile,
    entries: &'static [Entry],
}

impl Strips {
    /// The family at this place in the catalog, if it has strips that are built and that `cpu` runs.
    #[inline]
    pub fn of(cpu: Cpu, place: usize) -> Option<Self> {
        let (target, entries) = (cpu.target(), generated::entries(place));
        let family = &catalog::families(Arch::HOST)[place];
        let Form::Strips(strided) = family.form else { return None };
        (family.tier.runs_on(target) && !entries.is_empty()).then(|| Self {
            cpu,
            #[cfg(feature = "census")]
            place,
            family,
            strided,
            reads: [family.lhs(), family.ty.rhs(), family.ty.out()],
            panels: u8::MAX,
            tile: family.tile_on(target),
            entries,
        })
    }

    /// Whether this build has strips at this place in its own architecture's catalog.
    pub fn is_built(place: usize) -> bool {
        !generated::entries(place).is_empty()
    }

    /// The same, with no block of several panels.
    #[inline]
    pub fn narrow(self) -> Self {
        Self { panels: 1, ..self }
    }

    /// Its line of the catalog.
    #[inline]
    pub fn family(&self) -> &'static Family {
        self.family
    }

    /// The elements of the LHS and the RHS that the kernels read, and of the sums.
    #[inline]
    pub fn reads(&self) -> [Element; 3] {
        self.reads
    }

    /// How they read the RHS.
    #[inline]
    pub fn rhs(&self) -> Rhs {
        self.strided.rhs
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
        self.entries[rows.clamp(1, self.tile.m0) - 1].panels.min(self.panels.into()) * self.tile.n0
    }

    /// Whether a last panel of `columns` is written with none to spare.
    #[inline]
    pub fn writes_exactly(&self, columns: usize) -> bool {
        self.strided.edge != Edge::Padded || self.is_whole(columns)
    }

    /// Whether it is read so.
    #[inline]
    pub fn reads_exactly(&self, columns: usize) -> bool {
        let is_exact = matches!(self.strided.edge, Edge::Masked | Edge::Any);
        is_exact || self.strided.rhs != Rhs::Panels || self.is_whole(columns)
    }

    #[inline]
    fn is_whole(&self, columns: usize) -> bool {
        columns == 0 || self.strided.halves && 2 * columns == self.tile.n0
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

    /// Computes some rows of whole panels, a few steps of them all at a time. So the RHS is read in
    /// several streams: along its rows if its panels lie side by side, and else along those panels.
    ///
    /// # Safety
    /// The operands must hold them. The LHS must not be [`Lhs::Summed`].
    pub unsafe fn run_streaming(&self, [rows, panels]: [usize; 2], mut call: Call) {
        const STEPS: usize = Variant::SWEPT_STEPS;
        let (columns, [_, rhs, sum], mut left) = (panels * self.tile.n0, self.reads, call.steps);
        let sweeps = self.strided.sweeps && rows == 1 && call.rhs_panel == rhs.bytes(self.tile.n0);
        let (cover, out) = (self.cover([rows, columns]), call.out);
        (call.n0, call.panels) = (self.tile.n0, panels);
        loop {
            let (lhs, rhs) = (call.lhs, call.rhs);
            call.steps = left.min(STEPS);
            // SAFETY: `of` found that the CPU runs the family, and so many steps are left.
            unsafe {
                if sweeps && call.steps == STEPS {
                    if call.accumulate == 0 {
                        out.write_bytes(0, sum.bytes(columns));
                    }
                    self.kernel(1, Variant::Sweep)(&call);
                } else {
                    cover.run(&mut call, &mut Prefetch::default());
                }
            }
            left -= call.steps;
            if left == 0 {
                return;
            }
            call.lhs = lhs.wrapping_add(call.lhs_step.wrapping_mul(STEPS));
            call.rhs = rhs.wrapping_add(call.rhs_step.wrapping_mul(STEPS));
            (call.out, call.accumulate) = (out, 1);
        }
    }

    /// Computes a tile's rows of whole panels that lie side by side, and packs those at `call.copy`.
    ///
    /// # Safety
    /// The operands must hold them, and there must be room for the panels.
    pub unsafe fn run_packing(&self, panels: usize, mut call: Call) {
        let (Tile { m0, n0, .. }, kernel) =
            (self.tile, self.kernel(self.tile.m0, Variant::Packing));
        let cover = Cover::of(self, Blocks { kernel, ..self.blocks([0, 0], [m0, n0], [1, 1]) });
        let apart = [0, call.rhs_panel, self.reads[2].bytes(n0)];
        // SAFETY: the caller vouches for the blocks. One call does them all, and moves along the copy.
        unsafe { cover.run_batch(&mut call, panels, apart) }
    }
}
