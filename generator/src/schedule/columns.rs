//! The loop over K for an RHS whose columns are contiguous along it. Several steps are read at once,
//! and those that are left are gathered one by one.

use super::layout::{Layout, Streams};
use super::mmt4d::{Schedule, block};
use crate::asm::{Asm, Reg, Stride};
use crate::columns::{Columns, Turnable, column};
use crate::recipe::{Results, Shape};
use tilewright_spec::catalog::Rhs;

/// Writes the kernel that computes `shape`'s block with the recipe that `recipe` sets up.
pub fn kernel<R: Turnable>(
    asm: &mut Asm,
    shape: &Shape,
    layout: Layout,
    results: &dyn Results,
    isa: &dyn Columns,
    recipe: impl FnOnce(&mut Asm, &Shape) -> R,
) {
    let recipe = &recipe(asm, shape);
    block(asm, shape, layout, results, recipe, |schedule, asm, streams, steps| {
        asm.comment("The main loop.");
        let at_once = if shape.rhs == Rhs::Split {
            schedule.split(asm, streams, isa, steps)
        } else {
            let square = isa.turned_steps(shape);
            asm.repeat(steps, square, |asm| schedule.turned(asm, streams, isa, square));
            square
        };
        asm.comment("The steps that are left.");
        asm.add(steps, Stride::Fixed(at_once));
        asm.repeat(steps, 1, |asm| schedule.turned(asm, streams, isa, 1));
    });
}

impl<R: Turnable> Schedule<'_, R> {
    /// Turns some steps of every panel, and multiplies them in order.
    fn turned(&self, asm: &mut Asm, streams: &mut Streams, isa: &dyn Columns, steps: usize) {
        let turn = |at| isa.turn(asm, self.shape, at, steps);
        let panels = Vec::from_iter(streams.panels().into_iter().map(turn));
        for step in 0..steps {
            let held = Vec::from_iter(panels.iter().map(|steps| R::rhs(steps[step].clone())));
            let rows = streams.rows(self.shape.block.rows, 0);
            self.multiply_held(asm, &rows, &held);
            streams.advance(asm);
        }
        streams.advance_panels(asm, steps);
        streams.settle(asm);
    }

    /// The loop in which each sum has a whole vector. It gives the steps in a pass.
    fn split(&self, asm: &mut Asm, streams: &mut Streams, isa: &dyn Columns, steps: Reg) -> usize {
        let (Shape { lhs, ty, block, .. }, at_once) = (*self.shape, isa.split_steps(self.shape));
        asm.if_at_least(steps, at_once, |asm| {
            let mut split = |row: &Vec<Vec<Reg>>| {
                Vec::from_iter(row.iter().map(|sums| isa.split(asm, self.shape, sums[0])))
            };
            let sums = Vec::from_iter(self.sums.iter().map(&mut split));
            asm.repeat_at_least_once(steps, at_once, |asm| {
                let rows = streams.rows(block.rows, 0).into_iter();
                let rows = Vec::from_iter(rows.map(|at| isa.load_steps(asm, lhs, at)));
                for (panel, at) in streams.panels().into_iter().enumerate() {
                    for index in 0..self.shape.tile.n0 {
                        let at = column(asm, at, index);
                        let column = isa.load_steps(asm, ty.rhs(), at);
                        for (sums, &row) in sums.iter().zip(&rows) {
                            isa.multiply_add_lanes(
                                asm,
                                self.shape,
                                sums[panel][index],
                                [row, column],
                            );
                        }
                    }
                }
                (0..at_once).for_each(|_| streams.advance(asm));
                streams.advance_panels(asm, at_once);
                streams.settle(asm);
            });
            sums.into_iter().flatten().for_each(|sums| isa.join(asm, self.shape, sums));
        });
        at_once
    }
}
