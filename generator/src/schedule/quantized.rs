//! The loops for quantized weights: mmt4d's steps, with a scaling step after each run of them.

use super::layout::{Layout, Streams};
use super::mmt4d::{Schedule, new_sums, of_panel};
use super::prefetch::CACHE_LINE;
use super::walk;
use crate::asm::{Address, Asm, Class, Reg, Stride};
use crate::recipe::{Results, Shape, Sums};
use crate::scaling::{Nibbles, Scalable, Scaling};
use tilewright_spec::Element;
use tilewright_spec::catalog::Block;
use tilewright_spec::quantization::{Bits, RUN, code_bytes};

/// How far ahead each panel is prefetched.
const PREFETCH_DISTANCE: usize = 1024;

/// Writes the kernel that computes `shape`'s block from weights of `bits`, with the recipe for
/// s8 × s8 that `recipe` sets up.
pub fn kernel<R: Scalable>(
    asm: &mut Asm,
    shape: &Shape,
    bits: Bits,
    results: &dyn Results,
    scaling: &dyn Scaling,
    recipe: impl FnOnce(&mut Asm, &Shape) -> R,
) {
    let (recipe, layout) = (&recipe(asm, shape), Layout::quantized(asm, shape, bits));
    let mask = (bits == Bits::Four).then(|| scaling.nibble_mask(asm));
    let totals = &new_sums(asm, shape, results);

    asm.comment("Start from the result, or from zero.");
    let accumulate = asm.machine.argument(asm, "accumulate");
    asm.if_else(
        accumulate,
        |asm| each_result(asm, totals, |asm, total, at| results.load(asm, shape, total, at)),
        |asm| totals.iter().flatten().for_each(|total| results.zero(asm, total[0])),
    );

    let mut streams = layout.streams(asm, shape);
    let (scales, vector) = (asm.field("room").into(), shape.per_column(asm, 4));
    let offsets = (0..shape.block.panels).fold(scales, |at, _| asm.past(at, vector));
    let factors = asm.field("factors");
    let loops = Loops { shape, bits, layout, results, scaling, scales, offsets, factors };

    let groups = asm.field("groups");
    asm.repeat(groups, 1, |asm| {
        loops.begin_group(asm, &streams.panels());
        let (runs, count) = (asm.machine.argument(asm, "runs"), asm.reg(Class::GENERAL, ""));
        asm.machine.add(asm, count, runs, Stride::Fixed(0));
        asm.repeat(count, 1, |asm| {
            let sums = loops.sum_run(asm, recipe, mask, &mut streams);
            loops.scale(asm, &sums, totals);
        });
    });

    asm.comment("Store the result.");
    each_result(asm, totals, |asm, total, at| results.store(asm, shape, total, at));
}

/// Visits each total with its place in the result. Strides are fetched at each use, for x86 has no
/// registers to keep them in.
fn each_result(asm: &mut Asm, totals: &Sums, visit: impl Fn(&mut Asm, &[Reg], Address)) {
    let past = |asm: &mut Asm, last: Option<Address>, first: Address, field| {
        last.map_or(first, |last| {
            let stride = asm.machine.argument(asm, field);
            asm.past(last, Stride::Held(stride))
        })
    };
    let (out, mut last_row) = (asm.machine.argument(asm, "out").into(), None);
    for panels in totals {
        let (row, mut last) = (past(asm, last_row, out, "out_row"), None);
        last_row = Some(row);
        for total in panels {
            let at = past(asm, last, row, "out_panel");
            visit(asm, total, *last.insert(at));
        }
    }
}

/// What each row of a strip has for a run, in this order.
#[derive(Clone, Copy)]
enum Factor {
    Start,
    Sum,
    Scale,
}

struct Loops<'a> {
    shape: &'a Shape,
    bits: Bits,
    layout: Layout,
    results: &'a dyn Results,
    scaling: &'a dyn Scaling,
    /// Where the scales and the offsets of the current group are, as f32, panel after panel.
    scales: Address,
    offsets: Address,
    /// The pointer to the rows' factors for the current run.
    factors: Reg,
}

impl Loops<'_> {
    fn begin_group(&self, asm: &mut Asm, panels: &[Address]) {
        let take = |asm: &mut Asm, element: Element, to: Address| {
            let bytes = self.shape.per_column(asm, element.bytes(1));
            self.each_vector(asm, to, |asm, panel, place| {
                let floats = self.scaling.load_floats(asm, element, panels[panel]);
                self.results.store(asm, self.shape, &[floats], place);
                asm.add(panels[panel].base, bytes);
            });
        };
        let take_both = |asm: &mut Asm, element| {
            take(asm, element, self.scales);
            when(asm, "offsets", |asm| take(asm, element, self.offsets));
        };
        asm.comment("Set the group's scales and offsets aside, as f32.");
        let wide = asm.machine.argument(asm, "wide");
        asm.if_else(wide, |asm| take_both(asm, Element::F32), |asm| take_both(asm, Element::F16));
    }

    /// The exact sums of one run.
    fn sum_run<R: Scalable>(
        &self,
        asm: &mut Asm,
        recipe: &R,
        mask: Option<Reg>,
        streams: &mut Streams,
    ) -> Vec<Vec<Vec<Reg>>> {
        let (&Self { shape, layout, .. }, group) = (self, recipe.group());
        let sums = new_sums(asm, shape, self.results);
        asm.comment("Sum a run as integers.");
        self.prefetch(asm, streams);
        for (index, rows) in sums.chunks(group).enumerate() {
            for panel in 0..shape.block.panels {
                let at = self.factor(Factor::Start, index * group);
                recipe.start(asm, &of_panel(rows, panel), rows.len(), at);
            }
        }
        recipe.enter(asm);
        let schedule = Schedule { shape, layout, recipe, sums: &sums };
        for _ in 0..code_bytes(self.bits, RUN) / shape.tile.k0 {
            if let Some(mask) = mask {
                let recipe = &Nibbles { bytes: recipe, mask, lhs_step: layout.lhs_step / 2 };
                Schedule { shape, layout, recipe, sums: &sums }.step(asm, streams, None);
            } else {
                schedule.step(asm, streams, None);
            }
        }
        streams.settle(asm);
        schedule.each_group(|sums| recipe.finish(asm, sums));
        sums
    }

    /// Adds the sums of a run to the totals. This sequence is what defines a result's bits.
    fn scale(&self, asm: &mut Asm, sums: &Sums, totals: &Sums) {
        let scaling = self.scaling;
        let load = |asm: &mut Asm, first| {
            let mut vectors = Vec::new();
            self.each_vector(asm, first, |asm, _, at| {
                vectors.push(scaling.load_floats(asm, Element::F32, at))
            });
            vectors
        };
        let add_offsets = |asm: &mut Asm| {
            let offsets = load(asm, self.offsets);
            self.add_products(asm, sums, Factor::Sum, |_, panel| offsets[panel]);
        };
        asm.comment("Scale them into the totals.");
        sums.iter().flatten().for_each(|sum| scaling.convert_sums(asm, sum[0]));
        when(asm, "zero_points", add_offsets);
        for (panel, scales) in load(asm, self.scales).into_iter().enumerate() {
            sums.iter().for_each(|row| scaling.multiply(asm, row[panel][0], scales));
        }
        when(asm, "minimums", add_offsets);
        self.add_products(asm, totals, Factor::Scale, |row, panel| sums[row][panel][0]);
        asm.add(self.factors, Stride::Fixed(self.factor(Factor::Scale, sums.len()).offset));
    }

    /// Adds a vector times its row's `factor` to each row of each panel.
    fn add_products(
        &self,
        asm: &mut Asm,
        sums: &Sums,
        factor: Factor,
        vector: impl Fn(usize, usize) -> Reg,
    ) {
        for (row, sums) in sums.iter().enumerate() {
            let factor = self.scaling.load_factor(asm, self.factor(factor, row));
            for (panel, sum) in sums.iter().enumerate() {
                self.scaling.add_product(asm, sum[0], vector(row, panel), factor);
            }
        }
    }

    /// Visits the place of each panel's f32, from `first` on.
    fn each_vector(
        &self,
        asm: &mut Asm,
        first: Address,
        visit: impl FnMut(&mut Asm, usize, Address),
    ) {
        let vector = self.shape.per_column(asm, 4);
        walk(asm, first, vector, self.shape.block.panels, visit);
    }

    fn factor(&self, factor: Factor, row: usize) -> Address {
        Address::from(self.factors) + 4 * (factor as usize * self.shape.block.rows + row)
    }

    /// Prefetches as much of each panel as a run and its scales take, if that is known now. The
    /// widest blocks wait for memory, and are faster when their streams are left to the hardware.
    fn prefetch(&self, asm: &mut Asm, streams: &Streams) {
        let Shape { tier, tile, block, .. } = self.shape;
        if tier.isa.is_scalable() || block.panels == Block::MOST_PANELS {
            return;
        }
        let bytes = tile.n0 * (code_bytes(self.bits, RUN) + 2);
        for at in streams.panels() {
            for line in (0..bytes).step_by(CACHE_LINE) {
                asm.machine.prefetch(asm, at + PREFETCH_DISTANCE + line);
            }
        }
    }
}

/// Runs `body` if a field of the call is set.
fn when(asm: &mut Asm, field: &str, body: impl FnOnce(&mut Asm)) {
    let flag = asm.machine.argument(asm, field);
    asm.if_set(flag, body);
}
