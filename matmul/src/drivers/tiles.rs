//! Matmuls on the mmt4d kernels or on a matrix unit. A part of the result is summed in the workspace,
//! in tiles, from parts of the operands that are packed on the way.

use super::cost::{Mover, SETUP};
use super::{Blocked, Dims, Driver, Job};
use crate::view::{View, ViewMut};
use crate::{Caches, Problem, RhsLayout, Rooms};
use tilewright_spec::{Element, MatmulType, Operand, Rounding, Tile};
use tilewright_ukernels::cache::{LINE, even, parts};
use tilewright_ukernels::units::{Mode, Unit};
use tilewright_ukernels::{Kernel, Mmt4d, Panels, Stack};

/// The blocking of one problem.
#[derive(Clone, Copy, Debug)]
pub struct InTiles {
    /// That of the kernels.
    ty: MatmulType,
    rounding: Rounding,
    stack: Stack,
    unit: Option<Unit>,
    /// What a part is a multiple of. Without a unit, that is the kernels' tile.
    grain: Tile,
    /// The most that is worked on together.
    part: Dims,
}

impl InTiles {
    /// Both operands are packed, and the sums unpacked.
    pub fn cycles(tile @ Tile { n0, k0, .. }: Tile, is_unit: bool, problem: &Problem) -> f32 {
        let ([lhs, rhs, out], Problem { m, n, k, .. }) = (problem.matrices(), *problem);
        let rows = m.next_multiple_of(tile.lowered_to(m).m0);
        // A panel is a vector or two, and a step of several products mostly takes several instructions.
        let step = match k0 {
            // A unit adds to 256 sums in a cycle, from four bytes of each row and column.
            _ if is_unit => (n0 * lhs.element.bytes(k0)) as f32 / 1024.0,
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

    pub fn block(
        grain: Tile,
        unit: Option<Unit>,
        caches: Caches,
        problem: &Problem,
        piece: Dims,
    ) -> Blocked {
        let ty = unit.map_or(problem.ty.of_kernels(), |unit| unit.family().ty);
        let is_packed = problem.rhs.tile().is_some();
        // Each room takes about half of L2. Each part packs its operands anew, so it is square,
        // unless the RHS needs no packing.
        let (budget, [lhs, rhs, sum]) = (caches.l2 / 2, ty.elements());
        let m = even(piece.m, (budget / sum.bytes(1)).isqrt() >> u8::from(is_packed), grain.m0);
        let n = even(piece.n, budget / sum.bytes(m), grain.n0);
        // A unit may have to unpack a slab before it packs it.
        let copies = if is_packed { 2 * usize::from(unit.is_some()) } else { 1 };
        let (lhs, rhs) = (lhs.bytes(m), copies * rhs.bytes(n.next_multiple_of(2)));
        let k = even(piece.k, budget / lhs.max(rhs), 8 * grain.k0);
        let (rounding, stack) = (problem.rounding, problem.extras.stack);
        let driver = Self { ty, rounding, stack, unit, grain, part: Dims { m, n, k } };
        (Driver::Tiles(driver), Rooms { lhs: lhs * k, rhs: rhs * k, sums: sum.bytes(m * n) })
    }

    pub fn enter(&self) -> Option<Mode> {
        self.unit.as_ref().map(Unit::enter)
    }

    pub fn run(&self, job: &Job<'_>) {
        let (Tile { m0, n0, k0 }, tile) =
            (self.grain, self.unit.map_or(self.grain, |it| it.tile()));
        for (j, n) in parts(job.size.n, self.part.n, n0) {
            for (i, m) in parts(job.size.m, self.part.m, m0) {
                // Rows that would leave half a tile empty are a band of their own, in a lower one.
                let lower = if self.unit.is_some() { tile } else { tile.lowered_to(m % m0) };
                let upper = if lower == tile { m } else { m - m % m0 };
                let below =
                    job.rooms.sums.after(self.ty.out().bytes(upper * n.next_multiple_of(tile.n0)));
                let bands =
                    [(i, upper, tile, job.rooms.sums), (i + upper, m - upper, lower, below)];
                let bands = bands.map(|(top, rows, tile, room)| {
                    let sink = job.sink.part([top, j], [rows, n]);
                    let sums =
                        (rows > 0).then(|| sink.load_tiles(tile.of(Operand::Result), room))?;
                    Some((job.lhs.rows(top, rows), tile, sink, room, sums))
                });
                for (p, k) in parts(job.size.k, self.part.k, 8 * k0) {
                    let (origin, size) = (Dims { m: i, n: j, k: p }, Dims { m, n, k });
                    let slab = match &self.unit {
                        Some(unit) => slab_for(unit, job, origin, size),
                        None => job.slab(origin, size, tile),
                    };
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
        let pack =
            if self.ty.lhs() == Element::U8 { View::pack_in_steps } else { View::pack_signed };
        let packed = pack(lhs, job.cpu, tile.of(Operand::Lhs), 1, job.rooms.lhs, padding);
        let (m, n, k) = (packed.size()[0], slab.size()[0], lhs.size()[1].div_ceil(tile.k0));
        let (slab, sums) =
            (slab.columns(0, k * tile.n0 * tile.k0), sums.part([0, 0], [m, n * tile.m0 * tile.n0]));
        let inputs =
            [packed.read_only(), slab].map(|it| panels(it.pointer().cast_const(), it.strides()));
        let (op, out) = (Mmt4d { m, n, k, accumulate }, panels(sums.pointer(), sums.strides()));
        if let Some(unit) = &self.unit {
            // SAFETY: each view was just cut to its panels, and the task has entered the mode.
            return unsafe { unit.run(op, inputs, out) };
        }
        let done = Kernel::new(job.cpu, self.ty, tile, self.rounding).and_then(|kernel| {
            // SAFETY: each view was just cut to its panels.
            unsafe { kernel.within(self.stack).run_unchecked(op, inputs[0], inputs[1], out) }
        });
        debug_assert_eq!(done, Ok(()));
    }
}

/// A slab as a unit reads it. Weights are packed for the vectors, and often in other tiles.
fn slab_for<'a>(unit: &Unit, job: &Job<'a>, origin: Dims, size: Dims) -> View<'a> {
    let (tile, depth, room) = (unit.rhs_tile(), unit.tile().k0, job.rooms.rhs);
    let Some(found @ [n0, k0]) = job.panel else {
        let columns = job.rhs.part([origin.k, origin.n], [size.k, size.n]).transposed();
        return columns.pack_signed(job.cpu, tile, depth / tile[1], room, 0).read_only();
    };
    let stored = job.slab(origin, size, Tile::new(1, n0, k0));
    if found == tile && size.k.next_multiple_of(k0).is_multiple_of(depth) {
        return stored;
    }
    let element = stored.element();
    let columns = match k0 {
        1 => room.matrix(element, [size.k, size.n]).transposed(),
        _ => room.matrix(element, [size.n, size.k]),
    };
    columns.unpack(job.cpu, found, stored);
    let room = room.after(element.bytes(size.n * size.k).next_multiple_of(LINE));
    columns.pack_in_steps(job.cpu, tile, depth / tile[1], room, 0).read_only()
}

fn panels<B>(data: B, [stride, _]: [usize; 2]) -> Panels<B> {
    Panels { data, offset: 0, strides: [stride as isize] }
}
