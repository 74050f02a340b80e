//! Matmuls of any type on the mmt4d kernels. A part of the result is summed in the workspace, in
//! tiles, from parts of the operands that are packed on the way.

use super::cost::{Mover, SETUP};
use super::{Blocked, Dims, Driver, Job};
use crate::view::{View, ViewMut};
use crate::{Caches, Problem, RhsLayout, Rooms};
use tilewright_spec::{MatmulType, Operand, Rounding, Tile};
use tilewright_ukernels::cache::{even, parts};
use tilewright_ukernels::{Kernel, Mmt4d, Panels, Stack};

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct InTiles {
    /// That of the kernels.
    ty: MatmulType,
    rounding: Rounding,
    stack: Stack,
    tile: Tile,
    /// The most that is worked on together.
    part: Dims,
}

impl InTiles {
    /// Both operands are packed, and the sums unpacked.
    pub fn cycles(tile @ Tile { n0, k0, .. }: Tile, problem: &Problem) -> f32 {
        let ([lhs, rhs, out], Problem { m, n, k, .. }) = (problem.matrices(), *problem);
        let rows = m.next_multiple_of(tile.lowered_to(m).m0);
        // A panel is a vector or two, and a step of several products mostly takes several instructions.
        let step = match k0 {
            1 => 0.55,
            _ if lhs.element.is_float() => 0.55,
            _ => 0.3 * k0 as f32,
        };
        let multiplying = rows as f32 * n.div_ceil(n0) as f32 * k.div_ceil(k0) as f32 * step;
        let rhs = if let RhsLayout::Strided(_) = problem.rhs {
            Mover::Interleave.cycles(rhs)
        } else {
            0.0
        };
        let out = m as f32 * n as f32 * if out.strides.column == 1 { 1.0 } else { 1.5 };
        4.0 * SETUP + multiplying + Mover::Interleave.cycles(lhs) + rhs + out
    }

    pub fn block(tile: Tile, caches: Caches, problem: &Problem, piece: Dims) -> Blocked {
        let (ty, is_packed) = (problem.ty.of_kernels(), problem.rhs.tile().is_some());
        // Each room takes about half of L2. Each part packs its operands anew, so it is square,
        // unless the RHS needs no packing.
        let (budget, [lhs, rhs, sum]) = (caches.l2 / 2, ty.elements());
        let m = even(piece.m, (budget / sum.bytes(1)).isqrt() >> u8::from(is_packed), tile.m0);
        let n = even(piece.n, budget / sum.bytes(m), tile.n0);
        let (lhs, rhs) =
            (lhs.bytes(m), if is_packed { 0 } else { rhs.bytes(n.next_multiple_of(2)) });
        let k = even(piece.k, budget / lhs.max(rhs), 8 * tile.k0);
        let (rounding, stack) = (problem.rounding, problem.extras.stack);
        let driver = Self { ty, rounding, stack, tile, part: Dims { m, n, k } };
        (Driver::Tiles(driver), Rooms { lhs: lhs * k, rhs: rhs * k, sums: sum.bytes(m * n) })
    }

    pub fn run(&self, job: &Job<'_>) {
        let Tile { m0, n0, k0 } = self.tile;
        for (j, n) in parts(job.size.n, self.part.n, n0) {
            for (i, m) in parts(job.size.m, self.part.m, m0) {
                // Rows that would leave half a tile empty are a band of their own, in a lower one.
                let lower = self.tile.lowered_to(m % m0);
                let upper = if lower == self.tile { m } else { m - m % m0 };
                let below =
                    job.rooms.sums.after(self.ty.out().bytes(upper * n.next_multiple_of(n0)));
                let bands =
                    [(i, upper, self.tile, job.rooms.sums), (i + upper, m - upper, lower, below)];
                let bands = bands.map(|(top, rows, tile, room)| {
                    let sink = job.sink.part([top, j], [rows, n]);
                    let sums =
                        (rows > 0).then(|| sink.load_tiles(tile.of(Operand::Result), room))?;
                    Some((job.lhs.rows(top, rows), tile, sink, room, sums))
                });
                for (p, k) in parts(job.size.k, self.part.k, 8 * k0) {
                    let slab = job.slab(Dims { m: i, n: j, k: p }, Dims { m, n, k }, self.tile);
                    for &(lhs, tile, sink, _, sums) in bands.iter().flatten() {
                        self.multiply(
                            job,
                            tile,
                            lhs.columns(p, k),
                            slab,
                            sums,
                            sink.accumulates() || p > 0,
                        );
                    }
                }
                for (_, tile, sink, room, sums) in bands.iter().flatten() {
                    sink.store_tiles(tile.of(Operand::Result), *room, sums.read_only());
                }
            }
        }
    }

    /// Packs some of the LHS, and multiplies it by a slab.
    fn multiply(
        &self,
        job: &Job<'_>,
        tile: Tile,
        lhs: View<'_>,
        slab: View<'_>,
        sums: ViewMut<'_>,
        accumulate: bool,
    ) {
        // K is padded with −0 × 0, since adding +0 would turn a sum of −0 into +0.
        let padding = if self.ty.lhs().is_float() { 1 << (self.ty.lhs().bits() - 1) } else { 0 };
        let packed = lhs.pack_signed(job.cpu, tile.of(Operand::Lhs), job.rooms.lhs, padding);
        let (m, n, k) = (packed.size()[0], slab.size()[0], lhs.size()[1].div_ceil(tile.k0));
        let (slab, sums) =
            (slab.columns(0, k * tile.n0 * tile.k0), sums.part([0, 0], [m, n * tile.m0 * tile.n0]));
        let inputs =
            [packed.read_only(), slab].map(|it| panels(it.pointer().cast_const(), it.strides()));
        let done = Kernel::new(job.cpu, self.ty, tile, self.rounding).and_then(|kernel| {
            let (op, out) = (Mmt4d { m, n, k, accumulate }, panels(sums.pointer(), sums.strides()));
            // SAFETY: each view was just cut to its panels.
            unsafe { kernel.within(self.stack).run_unchecked(op, inputs[0], inputs[1], out) }
        });
        debug_assert_eq!(done, Ok(()));
    }
}

fn panels<B>(data: B, [stride, _]: [usize; 2]) -> Panels<B> {
    Panels { data, offset: 0, strides: [stride as isize] }
}
