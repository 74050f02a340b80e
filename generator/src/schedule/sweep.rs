//! The schedule of a sweep: a few steps of one row are held in registers, and the loop goes along N.

use super::walk;
use crate::asm::{Asm, Stride};
use crate::recipe::{Recipe, Results, Shape};
use tilewright_spec::catalog::Variant;

/// Writes the kernel that adds [`Variant::SWEPT_STEPS`] steps to `call.panels` panels of one row.
pub fn kernel(asm: &mut Asm, shape: &Shape, results: &dyn Results, recipe: &impl Recipe) {
    let ([lhs, lhs_step], steps) =
        (["lhs", "lhs_step"].map(|field| shape.argument(asm, field)), Variant::SWEPT_STEPS);
    let mut held = Vec::new();
    walk(asm, lhs.into(), Stride::Held(lhs_step), steps, |asm, _, at| {
        held.push(recipe.load_lhs(asm, &[at]))
    });

    let [rhs, rhs_step] = ["rhs", "rhs_step"].map(|field| shape.argument(asm, field));
    let mut rows = Vec::new();
    walk(asm, rhs.into(), Stride::Held(rhs_step), steps, |_, _, at| rows.push(at));
    let [out, panels] = ["out", "panels"].map(|field| shape.argument(asm, field));
    let [rhs_panel, out_panel] =
        [shape.ty.rhs(), shape.ty.out()].map(|element| match element.bits() {
            4 => Stride::Fixed(element.bytes(shape.tile.n0)),
            _ => shape.per_column(asm, element.bytes(1)),
        });

    asm.comment("The main loop.");
    asm.repeat(panels, 1, |asm| {
        let sums = results.sums(asm, shape, 0);
        results.load(asm, shape, &sums, out.into());
        for (lhs, &row) in held.iter().zip(&rows) {
            recipe.multiply_add_once(asm, &sums, lhs, row);
            asm.add(row.base, rhs_panel);
        }
        results.store(asm, shape, &sums, out.into());
        asm.add(out, out_panel);
    });
}
