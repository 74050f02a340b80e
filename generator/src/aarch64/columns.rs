//! Reads columns that are contiguous along K, with NEON.

use super::Arm::{self, Neon};
use super::vector::{Lanes, SEGMENT};
use crate::asm::{Address, Asm, Reg};
use crate::columns::{Columns, SPLIT_COLUMNS, column};
use crate::recipe::Shape;
use crate::schedule::transpose::perfect_shuffle;
use tilewright_spec::Element;

/// The width of a column's step once it is widened: 16 bits for `smlal`, and else that of a sum.
fn step_lanes(shape: &Shape) -> Lanes {
    if shape.lhs.is_float() || shape.tile.k0 > 1 {
        Lanes::of_bytes(shape.sum_bytes())
    } else {
        Lanes::H
    }
}

/// Makes a whole register of the `bytes` at the bottom of `reg`.
fn widened(asm: &mut Asm, element: Element, reg: Reg, bytes: usize) -> Reg {
    match element {
        _ if bytes == SEGMENT => {}
        Element::S8 => emit!(asm, "sxtl {reg}.8h, {reg}.8b"),
        half => Neon.widen_segment(asm, half, reg),
    }
    reg
}

impl Columns for Arm {
    fn turned_steps(&self, shape: &Shape) -> usize {
        step_lanes(shape).count()
    }

    fn turn(&self, asm: &mut Asm, shape: &Shape, at: Address, steps: usize) -> Vec<Vec<Reg>> {
        let (element, lanes) = (shape.ty.rhs(), step_lanes(shape));
        let (side, step) = (lanes.count(), element.bytes(shape.tile.k0));
        let mut turned = vec![Vec::new(); steps];
        for first in (0..shape.tile.n0).step_by(side) {
            // Each register has all the steps of one column, or one step of each.
            let load = |index| {
                let (reg, start) = (Neon.vector(asm), column(asm, at, first + index));
                Neon.load_segment(asm, reg, start, steps * step);
                for lane in 1..side / steps {
                    let (letter, at) =
                        (Lanes::of_bytes(step).letter(), column(asm, at, first + lane));
                    emit!(asm, "ld1 {{{reg}.{letter}}}[{lane}], [{}]", at.base);
                }
                widened(asm, element, reg, side * step)
            };
            let loaded = (0..steps).map(load).collect();
            let zip = |a, b| Neon.permute(asm, "zip", lanes, [a, b]);
            let square = perfect_shuffle(loaded, steps.ilog2(), zip);
            turned.iter_mut().zip(square).for_each(|(step, columns)| step.push(columns));
        }
        turned
    }

    fn split_steps(&self, _: &Shape) -> usize {
        Lanes::S.count()
    }

    fn load_steps(&self, asm: &mut Asm, element: Element, at: Address) -> Reg {
        let (reg, bytes) = (Neon.vector(asm), element.bytes(Lanes::S.count()));
        Neon.load_segment(asm, reg, at, bytes);
        widened(asm, element, reg, bytes)
    }

    fn multiply_add_lanes(&self, asm: &mut Asm, _: &Shape, sum: Reg, [a, b]: [Reg; 2]) {
        Neon.set(asm, "fmla", Lanes::S, &[sum, a, b]);
    }

    /// Writing one element clears the rest of its register.
    fn split(&self, asm: &mut Asm, _: &Shape, sums: Reg) -> [Reg; SPLIT_COLUMNS] {
        let split = [sums, Neon.vector(asm), Neon.vector(asm), Neon.vector(asm)];
        for (lane, sum) in split.into_iter().enumerate().rev() {
            emit!(asm, "mov {}, {sums}.s[{lane}]", sum.view("s"));
        }
        split
    }

    fn join(&self, asm: &mut Asm, _: &Shape, [a, b, c, d]: [Reg; SPLIT_COLUMNS]) {
        for [to, other] in [[a, b], [c, d], [a, c]] {
            Neon.set(asm, "faddp", Lanes::S, &[to, to, other]);
        }
    }
}
