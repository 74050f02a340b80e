//! mmt4d: choosing a kernel, validating a call, and sending it down the right path.

mod blocking;
mod portable;
mod prepared;
mod table;

use crate::view::{distance, size_in_bytes};
use crate::{Cpu, Error, Panels};
use table::{Call, Entry};
use tilewright_spec::catalog::Family;
use tilewright_spec::{MatmulType, Rounding, Tile};

/// The sizes of one mmt4d, counted in tiles.
///
/// The LHS is `[m][k][m0][k0]`, the RHS `[n][k][n0][k0]` and the result `[m][n][m0][n0]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mmt4d {
    /// Panels of the LHS.
    pub m: usize,
    /// Panels of the RHS.
    pub n: usize,
    /// Tiles in a panel.
    pub k: usize,
    /// Whether to add to the result. If not, it is never read.
    pub accumulate: bool,
}

/// The best code that a CPU has for one type and tile: generated if there is some, else portable.
#[derive(Clone, Copy, Debug)]
pub struct Kernel {
    cpu: Cpu,
    ty: MatmulType,
    tile: Tile,
    rounding: Rounding,
    entry: Option<&'static Entry>,
    stack: Stack,
}

/// How much of its thread's stack a call may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stack {
    /// 16 KiB, which is half of what IREE gives a worker.
    Small,
    /// 64 KiB, with which some large calls are faster.
    Large,
}

impl Kernel {
    /// Chooses the kernel for `ty` and `tile`.
    #[inline(always)]
    pub fn new(cpu: Cpu, ty: MatmulType, tile: Tile, rounding: Rounding) -> Result<Self, Error> {
        let target = cpu.target();
        // `find` is not inlined here, which a call of one tile would notice.
        for entry in table::entries(ty, tile.m0) {
            if entry.member.serves(target, tile, rounding) {
                let (entry, stack) = (Some(entry), Stack::Large);
                return Ok(Self { cpu, ty, tile, rounding, entry, stack });
            }
        }
        Self::portable(cpu, ty, tile, rounding)
    }

    /// The portable kernel, even if the CPU has a generated one.
    #[inline]
    pub fn portable(
        cpu: Cpu,
        ty: MatmulType,
        tile: Tile,
        rounding: Rounding,
    ) -> Result<Self, Error> {
        if ![tile.m0, tile.n0, tile.k0].iter().all(|size| (1..1 << 15).contains(size)) {
            return Err(Error::TileSize);
        }
        if ty.rhs().bits() == 4 && !tile.k0.is_multiple_of(2) {
            return Err(Error::OddNibble);
        }
        Ok(Self { cpu, ty, tile, rounding, entry: None, stack: Stack::Large })
    }

    /// The kernel of one member of a family, if the CPU runs it.
    pub fn of(cpu: Cpu, member: &Family) -> Option<Self> {
        let (ty, tile, rounding) = (member.ty, member.tile_on(cpu.target()), member.rounding);
        let entry = table::entries(ty, tile.m0).iter().find(|entry| entry.member == *member);
        entry.filter(|_| member.tier.runs_on(cpu.target()))?;
        Some(Self { cpu, ty, tile, rounding, entry, stack: Stack::Large })
    }

    /// The same kernel, for calls with this much stack. Otherwise it is [`Stack::Large`].
    #[inline(always)]
    pub fn within(self, stack: Stack) -> Self {
        Self { stack, ..self }
    }

    /// The element types.
    pub fn ty(&self) -> MatmulType {
        self.ty
    }

    /// The layout of the operands.
    pub fn tile(&self) -> Tile {
        self.tile
    }

    /// The member of a family that it was generated from, or `None` for the portable kernel.
    #[inline]
    pub fn member(&self) -> Option<&'static Family> {
        self.entry.map(|entry| &entry.member)
    }

    /// Computes `out[m][n][i][j] (+)= Σ lhs[m][k][i][p] · rhs[n][k][j][p]`.
    pub fn run(
        &self,
        op: Mmt4d,
        lhs: Panels<&[u8]>,
        rhs: Panels<&[u8]>,
        out: Panels<&mut [u8]>,
    ) -> Result<(), Error> {
        let [lhs_len, rhs_len, out_len] = self.panel_lens(op)?;
        lhs.check(self.ty.lhs(), [op.m], lhs_len)?;
        rhs.check(self.ty.rhs(), [op.n], rhs_len)?;
        out.check(self.ty.out(), [op.m], out_len)?;
        let (lhs, rhs) = (lhs.map(<[u8]>::as_ptr), rhs.map(<[u8]>::as_ptr));
        // SAFETY: each slice was just found to be aligned and to hold its panels.
        unsafe { self.run_unchecked(op, lhs, rhs, out.map(<[u8]>::as_mut_ptr)) }
    }

    /// [`run`](Self::run) on pointers, which may lie anywhere until their offsets are added.
    ///
    /// # Safety
    /// Every panel that the sizes describe must be valid and aligned for its elements, and the
    /// result must not overlap the other operands.
    #[inline(always)]
    pub unsafe fn run_unchecked(
        &self,
        op: Mmt4d,
        lhs: Panels<*const u8>,
        rhs: Panels<*const u8>,
        out: Panels<*mut u8>,
    ) -> Result<(), Error> {
        let [lhs_element, rhs_element, out_element] = self.ty.elements();
        if rhs_element.bits() == 4
            && (rhs.offset | if op.n > 1 { rhs.strides[0] } else { 0 }) & 1 == 1
        {
            return Err(Error::OddNibble);
        }
        let mut first = Call::new(
            lhs.data.wrapping_offset(distance(lhs_element, lhs.offset)),
            rhs.data.wrapping_offset(distance(rhs_element, rhs.offset)),
            out.data.wrapping_offset(distance(out_element, out.offset)),
            op.k,
        );
        (first.n0, first.accumulate) = (self.tile.n0, op.accumulate.into());
        // IREE's compiler makes a call for every tile, so this case pays for nothing more.
        if let (Some(entry), 1, 1, ..MAX_TILES) = (self.entry, op.m, op.n, op.k) {
            // SAFETY: the entry was chosen for this CPU, and the caller vouches for the panels.
            unsafe { (entry.tile)(&first) };
            return Ok(());
        }
        let job = Job {
            ty: self.ty,
            tile: self.tile,
            m: op.m,
            n: op.n,
            lhs_stride: distance(lhs_element, lhs.strides[0]),
            out_stride: distance(out_element, out.strides[0]),
            first: Call { rhs_stride: distance(rhs_element, rhs.strides[0]), ..first },
        };
        // SAFETY: the caller vouches for the panels.
        unsafe { Self::run_job(*self, job) }
    }

    #[inline(never)]
    unsafe fn run_job(self, job: Job) -> Result<(), Error> {
        let op =
            Mmt4d { m: job.m, n: job.n, k: job.first.steps, accumulate: job.first.accumulate > 0 };
        self.panel_lens(op)?;
        // SAFETY: the entry was chosen for this CPU, and the caller vouches for the panels.
        unsafe {
            match self.entry {
                _ if op.m == 0 || op.n == 0 => {}
                None => portable::run(self.cpu, self.rounding, &job),
                Some(entry) => match entry.prepared.as_ref().filter(|block| block.pays_for(&job)) {
                    Some(block) => prepared::run(entry, block, &job, self.stack),
                    None => blocking::run(entry, &job),
                },
            }
        }
        Ok(())
    }

    /// The elements in one panel of each operand, once the sizes are found to be within limits.
    fn panel_lens(&self, op: Mmt4d) -> Result<[usize; 3], Error> {
        if op.m.max(op.n).max(op.k) >= MAX_TILES {
            return Err(Error::TooLarge);
        }
        let Tile { m0, n0, k0 } = self.tile;
        let len = |element, panels: usize, tiles: usize, tile: usize| {
            let len = tiles.saturating_mul(tile);
            size_in_bytes(element, len.saturating_mul(panels)).map(|_| len)
        };
        Ok([
            len(self.ty.lhs(), op.m, op.k, m0 * k0)?,
            len(self.ty.rhs(), op.n, op.k, n0 * k0)?,
            len(self.ty.out(), op.m, op.n, m0 * n0)?,
        ])
    }
}

/// The limit on M, N and K.
const MAX_TILES: usize = 1 << 31;

/// A validated mmt4d, in pointers and bytes.
#[derive(Clone, Copy)]
struct Job {
    ty: MatmulType,
    tile: Tile,
    m: usize,
    n: usize,
    lhs_stride: isize,
    out_stride: isize,
    /// The call that computes the first tile.
    first: Call,
}

impl Job {
    /// The bytes in one tile of the LHS.
    #[inline]
    fn lhs_step(&self) -> usize {
        self.ty.lhs().bytes(self.tile.m0 * self.tile.k0)
    }

    /// The bytes in one tile of the RHS.
    #[inline]
    fn rhs_step(&self) -> usize {
        self.ty.rhs().bytes(self.tile.n0 * self.tile.k0)
    }

    /// The same job over a part of K. Any part but the first adds to those before it.
    #[inline]
    fn part(&self, start: usize, steps: usize) -> Self {
        let first = Call {
            lhs: self.first.lhs.wrapping_add(start * self.lhs_step()),
            rhs: self.first.rhs.wrapping_add(start * self.rhs_step()),
            steps,
            accumulate: self.first.accumulate | usize::from(start > 0),
            ..self.first
        };
        Self { first, ..*self }
    }

    /// The call that computes tile (`m`, `n`).
    #[inline]
    fn call(&self, m: usize, n: usize) -> Call {
        let (Tile { m0, n0, .. }, first) = (self.tile, self.first);
        let out = first.out.wrapping_offset(self.out_stride.wrapping_mul(m as isize));
        Call {
            lhs: first.lhs.wrapping_offset(self.lhs_stride.wrapping_mul(m as isize)),
            rhs: first.panel(n),
            out: out.wrapping_add(self.ty.out().bytes(n * m0 * n0)),
            ..first
        }
    }
}
