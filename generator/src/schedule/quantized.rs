//! The loops for quantized weights: mmt4d's steps, with a scaling step after each run of them.

use super::codes::Unpacker;
use super::layout::{Layout, Streams};
use super::mmt4d::{Schedule, new_sums, of_panel};
use super::prefetch::CACHE_LINE;
use super::walk;
use crate::asm::{Address, Asm, Class, Reg, Stride};
use crate::recipe::{Results, Shape, Sums};
use crate::scaling::{Scalable, Scaling, Weights};
use tilewright_spec::Element;
use tilewright_spec::catalog::Block;
use tilewright_spec::quantization::{Offset, Scale, ScaleType, Scheme};

/// How far ahead each panel is prefetched.
const PREFETCH_DISTANCE: usize = 1024;

/// Writes the kernel that computes `shape`'s block from `weights`, with the recipe for
/// s8 × s8 that `recipe` sets up.
pub fn kernel<R: Scalable>(
    asm: &mut Asm,
    shape: &Shape,
    weights: &Weights,
    results: &dyn Results,
    scaling: &dyn Scaling,
    recipe: impl FnOnce(&mut Asm, &Shape) -> R,
) {
    let (recipe, layout) = (&recipe(asm, shape), Layout::quantized(asm, shape));
    let unpacker = Unpacker::new(asm, shape, scaling, weights);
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
    let loops = Loops { shape, weights, layout, results, scaling, scales, offsets, factors };

    let groups = asm.field("groups");
    asm.repeat(groups, 1, |asm| {
        loops.begin_group(asm, &streams.panels());
        let (runs, count) = (asm.machine.argument(asm, "runs"), asm.reg(Class::GENERAL, ""));
        asm.machine.add(asm, count, runs, Stride::Fixed(0));
        asm.repeat(count, 1, |asm| {
            let sums = loops.sum_run(asm, recipe, &unpacker, &mut streams);
            loops.scale(asm, &sums, totals, &mut streams);
            streams.settle(asm);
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
    weights: &'a Weights,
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
        let take = |asm: &mut Asm, ty: ScaleType, to: Address| {
            let bytes = self.shape.per_column(asm, ty.bytes());
            self.each_vector(asm, to, |asm, panel, place| {
                let floats = match ty {
                    ScaleType::Float(it) => {
                        self.scaling.load_floats(asm, it.element(), panels[panel])
                    }
                    ScaleType::Power => self.scaling.load_powers(asm, panels[panel]),
                };
                self.results.store(asm, self.shape, &[floats], place);
                asm.add(panels[panel].base, bytes);
            });
        };
        let take_both = |asm: &mut Asm, ty| {
            take(asm, ty, self.scales);
            self.when(asm, "offsets", |it| it != Offset::None, |asm| take(asm, ty, self.offsets));
        };
        asm.comment("Set the group's scales and offsets aside, as f32.");
        if !self.weights.are_general {
            return take_both(asm, self.weights.scheme.scale);
        }
        let (wide, [f32, f16]) =
            (asm.machine.argument(asm, "wide"), [Scale::F32, Scale::F16].map(ScaleType::Float));
        asm.if_else(wide, |asm| take_both(asm, f32), |asm| take_both(asm, f16));
    }

    /// Runs `body` if the weights have such an offset. Where the call says, that is in `field`.
    fn when(
        &self,
        asm: &mut Asm,
        field: &str,
        is_such: fn(Offset) -> bool,
        body: impl FnOnce(&mut Asm),
    ) {
        if self.weights.are_general {
            let flag = asm.machine.argument(asm, field);
            asm.if_set(flag, body);
        } else if is_such(self.weights.scheme.offset) {
            body(asm);
        }
    }

    /// The exact sums of one run.
    fn sum_run<R: Scalable>(
        &self,
        asm: &mut Asm,
        recipe: &R,
        unpacker: &Unpacker<'_>,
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
        let Scheme { codes, run, .. } = self.weights.scheme;
        let products = codes.bundle().len() * shape.tile.k0;
        for _ in 0..run / products {
            for recipe in &Vec::from_iter(unpacker.recipes(recipe)) {
                streams.set_lhs_step(recipe.lhs_step());
                Schedule { shape, layout, recipe, sums: &sums }.step(asm, streams, None);
            }
            let bundle = shape.per_column(asm, codes.bytes(products));
            streams.skip(asm, bundle);
        }
        Schedule { shape, layout, recipe, sums: &sums }.each_group(|sums| recipe.finish(asm, sums));
        sums
    }

    /// Adds the sums of a run to the totals. This sequence is what defines a result's bits.
    fn scale(&self, asm: &mut Asm, sums: &Sums, totals: &Sums, streams: &mut Streams) {
        let (scaling, centre) = (self.scaling, self.weights.products.centre);
        let add_offsets = |asm: &mut Asm, streams: &mut Streams| {
            let offsets = self.of_run(asm, self.offsets, streams);
            self.add_products(asm, sums, Factor::Sum, |_, panel| offsets[panel]);
        };
        asm.comment("Scale them into the totals.");
        sums.iter().flatten().for_each(|sum| scaling.convert_sums(asm, sum[0]));
        if centre != 0 {
            let centres = asm.constant(vec![f32::from(centre).to_bits(); self.shape.tile.n0]);
            let centres = scaling.load_floats(asm, Element::F32, centres);
            self.add_products(asm, sums, Factor::Sum, |_, _| centres);
        }
        self.when(
            asm,
            "zero_points",
            |it| it == Offset::ZeroPoint,
            |asm| add_offsets(asm, streams),
        );
        for (panel, scales) in self.of_run(asm, self.scales, streams).into_iter().enumerate() {
            sums.iter().for_each(|row| scaling.multiply(asm, row[panel][0], scales));
        }
        self.when(asm, "minimums", |it| it == Offset::Minimum, |asm| add_offsets(asm, streams));
        self.add_products(asm, totals, Factor::Scale, |row, panel| sums[row][panel][0]);
        asm.add(self.factors, Stride::Fixed(self.factor(Factor::Scale, sums.len()).offset));
    }

    /// Each panel's scales or offsets, from `first` on, times any multipliers that come next in it.
    fn of_run(&self, asm: &mut Asm, first: Address, streams: &mut Streams) -> Vec<Reg> {
        let (scaling, has_multipliers, mut vectors) =
            (self.scaling, self.weights.scheme.has_multipliers, Vec::new());
        self.each_vector(asm, first, |asm, panel, at| {
            vectors.push(scaling.load_floats(asm, Element::F32, at));
            if has_multipliers {
                let multipliers = scaling.load_floats(asm, Element::S8, streams.panels()[panel]);
                scaling.multiply(asm, vectors[panel], multipliers);
            }
        });
        if has_multipliers {
            let bytes = self.shape.per_column(asm, 1);
            streams.skip(asm, bytes);
        }
        vectors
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
        let bytes = tile.n0 * (self.weights.scheme.run_bytes() + 2);
        for at in streams.panels() {
            for line in (0..bytes).step_by(CACHE_LINE) {
                asm.machine.prefetch(asm, at + PREFETCH_DISTANCE + line);
            }
        }
    }
}
