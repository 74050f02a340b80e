//! The kernels that multiply a strip of a few rows by panels of the RHS, on strided operands.

mod bytes;
mod upcoming;

pub use upcoming::Upcoming;

use crate::Cpu;
use tilewright_spec::catalog::{self, Strip};
use tilewright_spec::{Arch, MatmulType, Tile, choice};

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
    /// The columns of a panel. [`Strips`] sets this and what follows, but for `copy`.
    pub n0: usize,
    /// For a kernel with a mask, a bit for each of them.
    pub mask: u32,
    /// Memory to prefetch along the way. It need not be valid.
    pub upcoming: *const u8,
    /// How far to move along it at every second step.
    pub pace: usize,
    /// Where a kernel that packs leaves its panel.
    pub copy: *mut u8,
    /// The result of a later block, to prefetch too.
    pub next_out: *const u8,
    /// How many panels a sweep goes along.
    pub panels: usize,
}

/// The generated code of one of the catalog's strips.
#[derive(Debug)]
struct Entry {
    panels: usize,
    wide: unsafe fn(&Call),
    one: unsafe fn(&Call),
    half: Option<unsafe fn(&Call)>,
    masked: Option<unsafe fn(&Call)>,
    packing: Option<unsafe fn(&Call)>,
    sweep: Option<unsafe fn(&Call)>,
}

/// The best strip kernels that a CPU has for one type, for every number of rows.
#[derive(Clone, Copy, Debug)]
pub struct Strips {
    ty: MatmulType,
    tile: Tile,
    entries: &'static [Entry],
}

impl Strips {
    /// The kernels for `ty`, if `cpu` has any.
    #[inline]
    pub fn new(cpu: Cpu, ty: MatmulType) -> Option<Self> {
        let (target, families) = (cpu.target(), catalog::strip_families(Arch::HOST));
        let serves = |family: &Strip| family.ty == ty && family.tier.runs_on(target);
        let index = families.iter().rposition(serves)?;
        // A build may leave out a type's kernels.
        let entries = Some(generated::entries(index)).filter(|entries| !entries.is_empty())?;
        let tile = families[index].tile_on(target);
        // For integers, mmt4d may have better instructions, which show in a larger tile.
        let keeps_up = |other: Tile| tile.n0 >= other.n0 && tile.k0 >= other.k0;
        let is_best = ty.lhs().is_float() || keeps_up(choice::tuned(target, ty, None));
        is_best.then_some(Self { ty, tile, entries })
    }

    /// The element types.
    #[inline]
    pub fn ty(&self) -> MatmulType {
        self.ty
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

    /// Whether a last panel of `columns` is computed with none to spare.
    #[inline]
    pub fn computes_exactly(&self, columns: usize) -> bool {
        let Entry { half, masked, .. } = self.entries[0];
        Arch::HOST == Arch::Riscv64
            || masked.is_some()
            || half.is_some() && 2 * columns == self.tile.n0
    }

    /// Computes `rows` rows of `panels` whole panels.
    ///
    /// # Safety
    /// There must be from one row to a tile's, and the operands must hold them.
    #[inline(always)]
    pub unsafe fn run(
        &self,
        rows: usize,
        mut panels: usize,
        mut call: Call,
        upcoming: &mut Upcoming,
    ) {
        let entry = &self.entries[rows - 1];
        call.n0 = self.tile.n0;
        // Each block prefetches the result to its right.
        let next_strip = call.out.wrapping_add(rows * call.out_row);
        while panels > 0 {
            let (kernel, count) =
                if panels >= entry.panels { (entry.wide, entry.panels) } else { (entry.one, 1) };
            let right = call.out.wrapping_add(4 * count * call.n0);
            panels -= count;
            upcoming.give(&mut call);
            call.next_out = if panels > 0 { right } else { next_strip };
            // SAFETY: the kernel was chosen for this CPU, and the caller vouches for the block.
            unsafe { kernel(&call) };
            (call.rhs, call.out) = (call.rhs.wrapping_add(count * call.rhs_panel), right);
        }
    }

    /// [`run`](Self::run) for one row, and an RHS whose panels are side by side. As many steps as
    /// make whole sweeps go along the rows of the RHS.
    ///
    /// # Safety
    /// As for `run`.
    pub unsafe fn run_sweeping(&self, panels: usize, mut call: Call) {
        const STEPS: usize = Strip::SWEPT_STEPS;
        if let Some(sweep) = self.entries[0].sweep.filter(|_| call.steps >= STEPS) {
            if call.accumulate == 0 {
                // SAFETY: the caller vouches for the row.
                unsafe { call.out.write_bytes(0, 4 * panels * self.tile.n0) };
            }
            (call.n0, call.panels, call.accumulate) = (self.tile.n0, panels, 1);
            while call.steps >= STEPS {
                // SAFETY: the kernel was chosen for this CPU, and the caller vouches for the steps.
                unsafe { sweep(&call) };
                call.lhs = call.lhs.wrapping_add(4 * STEPS);
                call.rhs = call.rhs.wrapping_add(call.rhs_step.wrapping_mul(STEPS));
                call.steps -= STEPS;
            }
            if call.steps == 0 {
                return;
            }
        }
        // SAFETY: these are the steps that are left.
        unsafe { self.run(1, panels, call, &mut { Upcoming::NONE }) }
    }

    /// Whether [`run_packing`](Self::run_packing) can be used.
    #[inline]
    pub fn can_pack(&self) -> bool {
        self.entries[self.tile.m0 - 1].packing.is_some()
    }

    /// [`run`](Self::run) for a tile's rows, and an RHS whose panels are side by side. It also
    /// packs them at `call.copy`.
    ///
    /// # Safety
    /// As for `run`. It must be that it [`can_pack`](Self::can_pack), with room for the panels.
    #[inline(always)]
    pub unsafe fn run_packing(&self, panels: usize, mut call: Call) {
        let Some(kernel) = self.entries[self.tile.m0 - 1].packing else { return };
        for _ in 0..panels {
            let right = call.out.wrapping_add(4 * self.tile.n0);
            call.next_out = right;
            // SAFETY: the kernel was chosen for this CPU, and the caller vouches for the block.
            unsafe { kernel(&call) };
            call.copy = call.copy.wrapping_add(call.steps * call.rhs_panel);
            (call.rhs, call.out) = (call.rhs.wrapping_add(call.rhs_panel), right);
        }
    }

    /// Computes `rows` rows of a partial panel.
    ///
    /// # Safety
    /// As for [`run`](Self::run). Unless it [`computes_exactly`](Self::computes_exactly), the RHS
    /// and the result must hold a whole panel.
    #[inline(always)]
    pub unsafe fn run_edge(
        &self,
        rows: usize,
        columns: usize,
        mut call: Call,
        upcoming: &mut Upcoming,
    ) {
        let (entry, n0) = (&self.entries[rows - 1], self.tile.n0);
        let (kernel, n0) = match entry.half {
            None => (entry.one, columns),
            Some(half) if 2 * columns <= n0 => (half, n0 / 2),
            Some(_) => (entry.masked.unwrap_or(entry.one), n0),
        };
        if entry.masked.is_some() {
            call.mask = (1 << columns) - 1;
        }
        upcoming.give(&mut call);
        (call.n0, call.next_out) = (n0, call.out);
        // SAFETY: the kernel was chosen for this CPU, and the caller vouches for the block.
        unsafe { kernel(&call) };
    }
}
