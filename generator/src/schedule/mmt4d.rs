//! The one schedule of mmt4d: start the sums, loop over K, store.

use super::layout::{Layout, Streams};
use crate::asm::{Address, Asm, Class, Reg, Stride};
use crate::recipe::{Recipe, Results, Shape, Sums};

/// A loop of about this many instructions hides its own upkeep.
const LOOP_LENGTH: usize = 130;
/// The most steps in a loop, which bounds those that are left to the slower one after it.
const MOST_UNROLLED: usize = 8;
/// The fewest steps between staging and use. With fewer, loads wait for the stores.
const LEAST_STAGED: usize = 4;

/// Writes the kernel that computes `shape`'s block with the recipe that `recipe` sets up.
pub fn kernel<R: Recipe>(
    asm: &mut Asm,
    shape: &Shape,
    layout: Layout,
    results: &dyn Results,
    recipe: impl FnOnce(&mut Asm, &Shape) -> R,
) {
    let recipe = &recipe(asm, shape);
    if layout.is_swept {
        return super::sweep::kernel(asm, shape, results, recipe);
    }
    block(asm, shape, layout, results, recipe, |schedule, asm, streams, steps| {
        schedule.sum_over_k(asm, streams, steps)
    });
}

/// Starts the sums, has `sum` add the steps to them as it counts those down, and stores them.
pub(super) fn block<R: Recipe>(
    asm: &mut Asm,
    shape: &Shape,
    layout: Layout,
    results: &dyn Results,
    recipe: &R,
    sum: impl FnOnce(&Schedule<'_, R>, &mut Asm, &mut Streams, Reg),
) {
    let sums = new_sums(asm, shape, results);
    let schedule = Schedule { shape, layout, recipe, sums: &sums };

    asm.comment("Start from the result, or from zero.");
    let (out, accumulate) = (asm.field("out"), shape.argument(asm, "accumulate"));
    asm.if_else(
        accumulate,
        |asm| {
            schedule.each_result(asm, out, |asm, sums, at| results.load(asm, shape, sums, at));
            schedule.each_group(|sums| recipe.tangle(asm, sums));
        },
        |asm| sums.iter().flatten().flatten().for_each(|&sum| results.zero(asm, sum)),
    );
    schedule.prefetch_next_result(asm);
    let mut streams = layout.streams(asm, shape);
    recipe.enter(asm);
    let mut steps = shape.argument(asm, "steps");
    if shape.strided {
        // The next block needs the count too.
        let given = std::mem::replace(&mut steps, asm.reg(Class::GENERAL, ""));
        asm.machine.add(asm, steps, given, Stride::Fixed(0));
    }
    sum(&schedule, asm, &mut streams, steps);
    asm.comment("Store the result.");
    schedule.each_group(|sums| recipe.untangle(asm, sums));
    recipe.correct(asm, &sums, &streams.rows(shape.block.rows, layout.lhs_row), &streams.panels());
    results.store_block(asm, shape, &|asm, visit| schedule.each_result(asm, out, visit));
}

/// Repeats the block of a strip that `block` writes, moving all three operands on each time. So one
/// call can go along a strip, down a panel, or through a batch.
pub fn blocks(asm: &mut Asm, block: impl FnOnce(&mut Asm)) {
    let pointers = ["lhs", "rhs", "out"].map(|field| (asm.field(field), format!("{field}_skip")));
    asm.repeat_until(pointers[2].0, "end", |asm| {
        block(asm);
        asm.comment("Go on to the next block.");
        pointers.iter().for_each(|(pointer, skip)| asm.machine.add_argument(asm, *pointer, skip));
    });
}

/// The steps of one kernel.
pub(super) struct Schedule<'a, R> {
    pub shape: &'a Shape,
    pub layout: Layout,
    pub recipe: &'a R,
    pub sums: &'a Sums,
}

impl<R: Recipe> Schedule<'_, R> {
    /// An unrolled loop, then one for the steps that are left.
    ///
    /// A staged LHS goes through a ring with a slot for each step of the unrolled loop. A slot is
    /// refilled as soon as it has been used, so its store is long done when it is read again.
    fn sum_over_k(&self, asm: &mut Asm, streams: &mut Streams, steps: Reg) {
        let (depth, unroll) = (self.layout.depth, self.unroll(asm, streams));
        let slot_bytes = self.recipe.staged_row_bytes().map(|bytes| bytes * self.shape.block.rows);
        let ring = slot_bytes.map(|bytes| (asm.scratch(unroll * bytes), bytes));
        let slot = |index| ring.map(|(ring, bytes)| ring + index * bytes);
        let stage = |asm: &mut Asm, from: Address, index| {
            slot(index).into_iter().for_each(|slot| self.recipe.stage(asm, from, slot));
        };
        let unrolled = |asm: &mut Asm, streams: &mut Streams, refill: bool| {
            if self.recipe.loads_ahead() {
                self.prefetch_upcoming(asm, 0);
                return self.overlapped_steps(asm, streams, unroll);
            }
            for index in 0..unroll {
                let ahead = streams.lhs() + unroll * self.layout.lhs_step;
                self.prefetch_upcoming(asm, index);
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
                    stage(asm, streams.lhs() + index * self.layout.lhs_step, index)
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
                stage(asm, streams.lhs(), 0);
                self.step(asm, streams, slot(0));
                streams.settle(asm);
            });
        }
    }

    /// How many steps make a loop long enough to hide its own upkeep.
    fn unroll(&self, asm: &Asm, streams: &Streams) -> usize {
        let mut trial = asm.clone();
        self.step(&mut trial, &mut streams.clone(), Some(streams.lhs()));
        let least = self.recipe.staged_row_bytes().map_or(1, |_| LEAST_STAGED);
        LOOP_LENGTH
            .div_ceil(trial.len() - asm.len())
            .next_power_of_two()
            .clamp(least, MOST_UNROLLED)
    }

    /// One step. Whichever operand has fewer parts is held in registers while the other passes.
    pub fn step(&self, asm: &mut Asm, streams: &mut Streams, staged: Option<Address>) {
        let recipe = self.recipe;
        let rows = match staged.zip(recipe.staged_row_bytes()) {
            Some((slot, bytes)) => {
                (0..self.shape.block.rows).map(|row| slot + row * bytes).collect()
            }
            None => streams.rows(self.shape.block.rows, self.layout.lhs_row),
        };
        let groups = rows.chunks(recipe.group()).zip(self.sums.chunks(recipe.group()));
        let panels = 0..self.shape.block.panels;
        let mut take = |asm: &mut Asm, panel| {
            streams.take_panel(asm, panel, |asm, at| recipe.load_rhs(asm, at))
        };

        if groups.len() >= panels.len() && !recipe.rhs_is_large() {
            let held: Vec<_> = panels.map(|panel| take(asm, panel)).collect();
            self.multiply_held(asm, &rows, &held);
        } else {
            let held: Vec<_> =
                groups.map(|(rows, sums)| (recipe.load_lhs(asm, rows), sums)).collect();
            for panel in panels {
                let rhs = take(asm, panel);
                for (lhs, sums) in &held {
                    recipe.multiply_add(asm, &of_panel(sums, panel), lhs, &rhs);
                }
            }
        }
        self.end_step(asm, streams);
    }

    /// Passes the rows over a step of every panel.
    pub fn multiply_held(&self, asm: &mut Asm, rows: &[Address], panels: &[R::Rhs]) {
        let recipe = self.recipe;
        for (rows, sums) in rows.chunks(recipe.group()).zip(self.sums.chunks(recipe.group())) {
            let lhs = recipe.load_lhs(asm, rows);
            let sums = Vec::from_iter((0..panels.len()).map(|panel| of_panel(sums, panel)));
            recipe.multiply_add_each(asm, &sums, &lhs, panels);
        }
    }

    /// `count` steps, each loaded among the multiply-adds of the one before.
    fn overlapped_steps(&self, asm: &mut Asm, streams: &mut Streams, count: usize) {
        let recipe = self.recipe;
        assert!(recipe.staged_row_bytes().is_none(), "a staged LHS is not loaded ahead");
        let mut multiplying = asm.len();
        for _ in 0..count {
            let loading = asm.len();
            let rhs: Vec<_> = (0..self.shape.block.panels)
                .map(|panel| streams.take_panel(asm, panel, |asm, at| recipe.load_rhs(asm, at)))
                .collect();
            let rows = streams.rows(self.shape.block.rows, self.layout.lhs_row);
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

    fn end_step(&self, asm: &mut Asm, streams: &mut Streams) {
        self.recipe.observe(asm, streams.lhs());
        streams.advance(asm);
    }

    /// Visits the sums of each group of rows in each panel.
    pub fn each_group(&self, mut visit: impl FnMut(&[Reg])) {
        for group in self.sums.chunks(self.recipe.group()) {
            (0..self.shape.block.panels).for_each(|panel| visit(&of_panel(group, panel)));
        }
    }

    /// Visits the sums of each row in each panel, with their address in the block at `out`.
    pub fn each_result(&self, asm: &mut Asm, out: Reg, visit: impl Fn(&mut Asm, &[Reg], Address)) {
        self.layout.each_result(asm, self.shape, out, |asm, [row, panel], at| {
            visit(asm, &self.sums[row][panel], at)
        });
    }
}

/// New registers for the [`Sums`] of a block.
pub(super) fn new_sums(asm: &mut Asm, shape: &Shape, results: &dyn Results) -> Vec<Vec<Vec<Reg>>> {
    let row = |row| (0..shape.block.panels).map(|_| results.sums(asm, shape, row)).collect();
    (0..shape.block.rows).map(row).collect()
}

/// The sums that some rows have in one panel.
pub(super) fn of_panel(rows: &Sums, panel: usize) -> Vec<Reg> {
    rows.iter().flat_map(|row| row[panel].clone()).collect()
}
