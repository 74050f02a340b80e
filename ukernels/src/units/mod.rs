//! The kernels of matrix units, which multiply tiles that are packed as for mmt4d.

cfg_select! {
    target_arch = "x86_64" => {
        mod amx;
        use amx as host;
    }
    target_arch = "aarch64" => {
        mod sme;
        use sme as host;
    }
    _ => {
        mod host {
            pub fn scale(_: crate::Cpu) -> Option<usize> {
                None
            }

            pub unsafe fn enter() {}

            pub unsafe fn leave() {}
        }
    }
}

use crate::{Cpu, Mmt4d, Panels};
use core::marker::PhantomData;
use tilewright_spec::catalog::{self, Block, Family};
use tilewright_spec::{Arch, MatmulType, Rounding, Tile};

#[allow(unused_imports, reason = "which names are used depends on the architecture")]
mod generated {
    use super::*;
    use core::arch::asm;
    use core::mem::offset_of;

    include!(concat!(env!("OUT_DIR"), "/units.rs"));
}

/// The arguments of a generated kernel, as for [a strip](crate::strips::Call). A row here is a whole tile.
#[allow(dead_code, reason = "which fields are read depends on the architecture")]
struct Call {
    lhs: *const u8,
    lhs_row: usize,
    lhs_step: usize,
    lhs_skip: usize,
    rhs: *const u8,
    rhs_panel: usize,
    rhs_step: usize,
    rhs_skip: usize,
    out: *mut u8,
    out_row: usize,
    out_panel: usize,
    out_skip: usize,
    end: *mut u8,
    steps: usize,
    accumulate: usize,
}

type Entry = unsafe fn(&Call);

/// How many times any unit's kernels have been run, so that a test can show that it reached one.
#[cfg(feature = "census")]
pub static RUNS: core::sync::atomic::AtomicUsize = core::sync::atomic::AtomicUsize::new(0);

/// The kernel of one type on a matrix unit that may be used.
#[derive(Clone, Copy, Debug)]
pub struct Unit {
    family: &'static Family,
    tile: Tile,
    kernel: Entry,
}

/// Keeps this thread's unit ready until it is dropped.
#[must_use]
pub struct Mode(PhantomData<*const ()>);

impl Drop for Mode {
    fn drop(&mut self) {
        // SAFETY: only a `Unit` makes one.
        unsafe { host::leave() }
    }
}

impl Unit {
    /// The one for `ty`, if it is built and `cpu` has it. This may ask the system for the unit.
    pub fn of(cpu: Cpu, ty: MatmulType, rounding: Rounding) -> Option<Self> {
        let suits =
            |it: &Family| it.ty == ty && it.rounds(rounding) && it.tier.runs_on(cpu.target());
        let (place, family) =
            catalog::units(Arch::HOST).iter().enumerate().find(|it| suits(it.1))?;
        let (&kernel, scale) = (generated::entries(place).first()?, host::scale(cpu)?);
        let Tile { m0, n0, k0 } = family.tile;
        Some(Self { family, tile: Tile::new(m0 * scale, n0 * scale, k0), kernel })
    }

    /// Its line of the catalog.
    pub fn family(&self) -> &'static Family {
        self.family
    }

    /// The tile of the LHS and of the sums. Both inputs are padded to whole steps of its K0.
    pub fn tile(&self) -> Tile {
        self.tile
    }

    /// N0 and K0 of the RHS, whose columns each have four bytes together.
    pub fn rhs_tile(&self) -> [usize; 2] {
        [self.tile.n0, 32 / self.family.ty.rhs().bits()]
    }

    /// Makes this thread's unit ready.
    pub fn enter(&self) -> Mode {
        // SAFETY: `of` found that the unit may be used.
        unsafe { host::enter() };
        Mode(PhantomData)
    }

    /// Multiplies panels. Their offsets are not read.
    ///
    /// # Safety
    /// The operands must hold them. This thread's latest [`Mode`] must still be there.
    pub unsafe fn run(
        &self,
        Mmt4d { m, n, k, accumulate }: Mmt4d,
        [lhs, rhs]: [Panels<*const u8>; 2],
        out: Panels<*mut u8>,
    ) {
        #[cfg(feature = "census")]
        RUNS.fetch_add(1, core::sync::atomic::Ordering::Relaxed);
        let (Tile { m0, n0, k0 }, Block { rows, panels }) = (self.tile, self.family.block);
        let [input, _, sum] = self.family.ty.elements();
        let [lhs_row, rhs_panel] =
            [lhs.strides, rhs.strides].map(|[it]| input.bytes(it.cast_unsigned()));
        let (out_row, out_panel) = (sum.bytes(out.strides[0].cast_unsigned()), sum.bytes(m0 * n0));
        let (lhs_step, rhs_step) = (input.bytes(m0 * k0), input.bytes(n0 * k0));
        for i in (0..m).step_by(rows) {
            // A block that has only one tile along a side computes that twice, in the same place.
            let down = usize::from(i + 1 < m);
            for (j, count, across) in [(0, n / panels, 1), (n - n % panels, n % panels, 0)] {
                let first = out.data.wrapping_add(i * out_row + j * out_panel);
                let call = Call {
                    lhs: lhs.data.wrapping_add(i * lhs_row),
                    lhs_row: down * lhs_row,
                    lhs_step,
                    lhs_skip: (k * lhs_step).wrapping_neg(),
                    rhs: rhs.data.wrapping_add(j * rhs_panel),
                    rhs_panel: across * rhs_panel,
                    rhs_step,
                    rhs_skip: (panels * rhs_panel).wrapping_sub(k * rhs_step),
                    out: first,
                    out_row: down * out_row,
                    out_panel: across * out_panel,
                    out_skip: panels * out_panel,
                    end: first.wrapping_add(count * panels * out_panel),
                    steps: k,
                    accumulate: accumulate.into(),
                };
                if count > 0 {
                    // SAFETY: the caller vouches for the blocks and the mode.
                    unsafe { (self.kernel)(&call) }
                }
            }
        }
    }
}
