//! The one schedule of mmt4d: start the sums, loop over K, store.

use super::{Cursor, walk};
use crate::asm::{Address, Asm, Reg, Stride};
use crate::recipe::{Preparation, Recipe, Results, Shape, Sums};

/// A loop of about this many instructions hides its own upkeep.
const LOOP_LENGTH: usize = 130;
/// The most steps in a loop, which bounds those that are left to the slower one after it.
const MOST_UNROLLED: usize = 8;
/// The fewest steps between staging and use. With fewer, loads wait for the stores.
const LEAST_STAGED: usize = 4;
/// How far ahead the RHS is prefetched from L2, in bytes over all the panels of a block.
const PREFETCH_DISTANCE: usize = 2048;
const CACHE_LINE: usize = 64;

/// Where a kernel finds its operands.
#[derive(Clone, Copy)]
pub struct Layout {
    /// How many steps the recipe takes at once. The strides of a step cover all of them.
    depth: usize,
    lhs_row: usize,
    lhs_step: usize,
    rhs_step: Stride,
    out_row: Stride,
    out_panel: Stride,
}

impl Layout {
    /// Tiles as mmt4d defines them.
    pub fn packed(asm: &mut Asm, shape: &Shape) -> Self {
        let (ty, tile) = (shape.ty, shape.tile);
        Self {
            depth: 1,
            lhs_row: shape.lhs_row_bytes(),
            lhs_step: tile.m0 * shape.lhs_row_bytes(),
            rhs_step: shape.per_column(asm, ty.rhs().bytes(tile.k0)),
            out_row: shape.per_column(asm, ty.out().bytes(1)),
            out_panel: shape.per_column(asm, ty.out().bytes(tile.m0)),
        }
    }

    /// Operands as `P` rewrites them, and a result in tiles.
    pub fn prepared<P: Preparation>(asm: &mut Asm, shape: &Shape) -> Self {
        Self {
            depth: P::DEPTH,
            lhs_row: P::ROW_BYTES,
            lhs_step: P::DEPTH * P::ROW_BYTES * shape.tile.m0,
            rhs_step: Stride::Fixed(P::DEPTH * P::ROW_BYTES * shape.tile.n0),
            ..Self::packed(asm, shape)
        }
    }
}

/// Writes the kernel that computes `shape`'s block with the recipe that `recipe` sets up.
pub fn kernel<R: Recipe>(
    asm: &mut Asm,
    shape: &Shape,
    layout: Layout,
    results: &dyn Results,
    recipe: impl FnOnce(&mut Asm, &Shape) -> R,
) {
    let recipe = &recipe(asm, shape);
    let mut row = || (0..shape.block.panels).map(|_| results.sums(asm, shape)).collect();
    let sums: Vec<Vec<_>> = (0..shape.block.rows).map(|_| row()).collect();
    let schedule = Schedule { shape, layout, recipe, sums: &sums };
    let mut streams = schedule.streams(asm);

    asm.comment("Start from the result, or from zero.");
    let accumulate = asm.input("accumulate", "usize::from(call.accumulate)");
    asm.if_else(
        accumulate,
        |asm| {
            schedule.each_result(asm, "out", |asm, sums, at| results.load(asm, shape, sums, at));
            schedule.each_group(|sums| recipe.tangle(asm, sums));
        },
        |asm| sums.iter().flatten().flatten().for_each(|&sum| results.zero(asm, sum)),
    );
    schedule.prefetch_next_result(asm);
    recipe.enter(asm);
    schedule.sum_over_k(asm, &mut streams);
    asm.comment("Store the result.");
    schedule.each_group(|sums| recipe.untangle(asm, sums));
    let rhs: Vec<_> = streams.rhs.iter().map(|panel| panel.at).collect();
    recipe.correct(asm, &sums, streams.lhs.at, &rhs);
    schedule.each_result(asm, "out", |asm, sums, at| results.store(asm, shape, sums, at));
}

/// The pointers that move along K.
#[derive(Clone)]
struct Streams {
    lhs: Cursor,
    rhs: Vec<Cursor>,
}

impl Streams {
    fn each(&mut self) -> impl Iterator<Item = &mut Cursor> {
        [&mut self.lhs].into_iter().chain(&mut self.rhs)
    }

    fn settle(&mut self, asm: &mut Asm) {
        self.each().for_each(|cursor| cursor.settle(asm));
    }
}

struct Schedule<'a, R> {
    shape: &'a Shape,
    layout: Layout,
    recipe: &'a R,
    sums: &'a Sums,
}

impl<R: Recipe> Schedule<'_, R> {
    fn streams(&self, asm: &mut Asm) -> Streams {
        let lhs = Cursor::new(asm.input("lhs", "call.lhs"), Stride::Fixed(self.layout.lhs_step));
        let panel = |index| {
            let pointer = match index {
                0 => asm.input("rhs", "call.rhs"),
                _ => asm.input(&format!("rhs{index}"), &format!("call.panel({index})")),
            };
            Cursor::new(pointer, self.layout.rhs_step)
        };
        Streams { lhs, rhs: (0..self.shape.block.panels).map(panel).collect() }
    }

    /// An unrolled loop, then one for the steps that are left.
    ///
    /// A staged LHS goes through a ring with a slot for each step of the unrolled loop. A slot is
    /// refilled as soon as it has been used, so its store is long done when it is read again.
    fn sum_over_k(&self, asm: &mut Asm, streams: &mut Streams) {
        let (depth, unroll) = (self.layout.depth, self.unroll(asm, streams));
        let steps = asm.input("steps", "call.steps");
        let slot_bytes = self.recipe.staged_row_bytes().map(|bytes| bytes * self.shape.block.rows);
        let ring = slot_bytes.map(|bytes| (asm.scratch(unroll * bytes), bytes));
        let slot = |index| ring.map(|(ring, bytes)| ring + index * bytes);
        let stage = |asm: &mut Asm, from: Address, index| {
            slot(index).into_iter().for_each(|slot| self.recipe.stage(asm, from, slot));
        };
        let unrolled = |asm: &mut Asm, streams: &mut Streams, refill: bool| {
            self.prefetch_upcoming(asm);
            if self.recipe.loads_ahead() {
                return self.overlapped_steps(asm, streams, unroll);
            }
            for index in 0..unroll {
                let ahead = streams.lhs.at + unroll * self.layout.lhs_step;
                self.prefetch_rhs(asm, streams);
                self.step(asm, streams, slot(index));
                if refill {
                    stage(asm, ahead, index);
                }
            }
            streams.settle(asm);
        };

        if ring.is_some() {
            asm.if_at_least(steps, unroll * depth, |asm| {
                asm.comment("Stage the first steps of the LHS.");
                (0..unroll).for_each(|index| {
                    stage(asm, streams.lhs.at + index * self.layout.lhs_step, index)
                });
                asm.comment("The main loop.");
                asm.repeat(steps, unroll * depth, |asm| unrolled(asm, streams, true));
                asm.comment("Use what is still staged.");
                unrolled(asm, streams, false);
            });
        } else {
            asm.comment("The main loop.");
            asm.repeat(steps, unroll * depth, |asm| unrolled(asm, streams, false));
        }
        if unroll > 1 {
            asm.comment("The steps that are left.");
            asm.add(steps, Stride::Fixed(unroll * depth));
            asm.repeat(steps, depth, |asm| {
                stage(asm, streams.lhs.at, 0);
                self.step(asm, streams, slot(0));
                streams.settle(asm);
            });
        }
    }

    /// How many steps make a loop long enough to hide its own upkeep.
    fn unroll(&self, asm: &Asm, streams: &Streams) -> usize {
        let mut trial = asm.clone();
        self.step(&mut trial, &mut streams.clone(), Some(streams.lhs.at));
        let least = self.recipe.staged_row_bytes().map_or(1, |_| LEAST_STAGED);
        LOOP_LENGTH
            .div_ceil(trial.len() - asm.len())
            .next_power_of_two()
            .clamp(least, MOST_UNROLLED)
    }

    /// One step. Whichever operand has fewer parts is held in registers while the other passes.
    fn step(&self, asm: &mut Asm, streams: &mut Streams, staged: Option<Address>) {
        let recipe = self.recipe;
        let (first, row_bytes) =
            staged.zip(recipe.staged_row_bytes()).unwrap_or((streams.lhs.at, self.layout.lhs_row));
        let rows = self.rows(first, row_bytes);
        let groups = rows.chunks(recipe.group()).zip(self.sums.chunks(recipe.group()));
        let panels = streams.rhs.iter().map(|panel| panel.at);

        if groups.len() >= panels.len() && !recipe.rhs_is_large() {
            let held: Vec<_> = panels.map(|at| recipe.load_rhs(asm, at)).collect();
            for (rows, sums) in groups {
                let lhs = recipe.load_lhs(asm, rows);
                for (panel, rhs) in held.iter().enumerate() {
                    recipe.multiply_add(asm, &of_panel(sums, panel), &lhs, rhs);
                }
            }
        } else {
            let held: Vec<_> =
                groups.map(|(rows, sums)| (recipe.load_lhs(asm, rows), sums)).collect();
            for (panel, at) in panels.enumerate() {
                let rhs = recipe.load_rhs(asm, at);
                for (lhs, sums) in &held {
                    recipe.multiply_add(asm, &of_panel(sums, panel), lhs, &rhs);
                }
            }
        }
        self.end_step(asm, streams);
    }

    /// `count` steps, each loaded among the multiply-adds of the one before.
    fn overlapped_steps(&self, asm: &mut Asm, streams: &mut Streams, count: usize) {
        let recipe = self.recipe;
        assert!(recipe.staged_row_bytes().is_none(), "a staged LHS is not loaded ahead");
        let mut multiplying = asm.len();
        for _ in 0..count {
            let loading = asm.len();
            let rhs: Vec<_> =
                streams.rhs.iter().map(|panel| recipe.load_rhs(asm, panel.at)).collect();
            let rows = self.rows(streams.lhs.at, self.layout.lhs_row);
            let lhs: Vec<_> =
                rows.chunks(recipe.group()).map(|rows| recipe.load_lhs(asm, rows)).collect();
            self.prefetch_rhs(asm, streams);
            self.end_step(asm, streams);
            asm.weave(multiplying, loading);

            multiplying = asm.len();
            for (lhs, sums) in lhs.iter().zip(self.sums.chunks(recipe.group())) {
                for (panel, rhs) in rhs.iter().enumerate() {
                    recipe.multiply_add(asm, &of_panel(sums, panel), lhs, rhs);
                }
            }
        }
        streams.settle(asm);
    }

    /// Where each row of the block has its part of a step.
    fn rows(&self, first: Address, row_bytes: usize) -> Vec<Address> {
        (0..self.shape.block.rows).map(|row| first + row * row_bytes).collect()
    }

    fn end_step(&self, asm: &mut Asm, streams: &mut Streams) {
        self.recipe.observe(asm, streams.lhs.at);
        streams.each().for_each(|cursor| cursor.advance(asm));
    }

    /// Prefetches each RHS panel, once for each cache line that this step begins.
    fn prefetch_rhs(&self, asm: &mut Asm, streams: &Streams) {
        let Stride::Fixed(step) = self.layout.rhs_step else { return };
        // The hardware keeps up with steps that are longer than two lines.
        for panel in streams.rhs.iter().filter(|_| step <= 2 * CACHE_LINE) {
            for byte in (0..step).filter(|byte| (panel.at.offset + byte) % CACHE_LINE == 0) {
                asm.machine.prefetch(
                    asm,
                    panel.at + byte + PREFETCH_DISTANCE / streams.rhs.len().next_power_of_two(),
                );
            }
        }
    }

    /// Prefetches a little of what the caller will need after this block.
    fn prefetch_upcoming(&self, asm: &mut Asm) {
        if self.shape.block.panels > 1 {
            let upcoming = asm.input("upcoming", "call.upcoming");
            asm.machine.prefetch(asm, upcoming.into());
            asm.add(upcoming, Stride::Fixed(CACHE_LINE / 2));
        }
    }

    /// Prefetches the result of a later block, which would otherwise wait for it before starting.
    fn prefetch_next_result(&self, asm: &mut Asm) {
        if self.shape.block.panels > 1 {
            self.each_result(asm, "next_out", |asm, _, at| {
                if at.offset % CACHE_LINE == 0 {
                    asm.machine.prefetch(asm, at);
                }
            });
        }
    }

    /// Visits the sums of each group of rows in each panel.
    fn each_group(&self, mut visit: impl FnMut(&[Reg])) {
        for group in self.sums.chunks(self.recipe.group()) {
            (0..self.shape.block.panels).for_each(|panel| visit(&of_panel(group, panel)));
        }
    }

    /// Visits the sums of each row in each panel, with their address in the block at `field`.
    fn each_result(&self, asm: &mut Asm, field: &str, visit: impl Fn(&mut Asm, &[Reg], Address)) {
        let out = asm.input(field, &format!("call.{field}")).into();
        walk(asm, out, self.layout.out_row, self.shape.block.rows, |asm, row, at| {
            walk(asm, at, self.layout.out_panel, self.shape.block.panels, |asm, panel, at| {
                visit(asm, &self.sums[row][panel], at);
            });
        });
    }
}

fn of_panel(rows: &Sums, panel: usize) -> Vec<Reg> {
    rows.iter().flat_map(|row| row[panel].clone()).collect()
}
