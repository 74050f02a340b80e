//! Roughly how long a product takes in strips: the kernels' own time, and that of any copies.

use super::access::{RhsAccess, reads_lhs_in_place};
use super::{InStrips, small};
use crate::drivers::Dims;
use crate::drivers::cost::{Mover, SETUP};
use crate::problem::Matrix;
use crate::{Caches, Problem, Strides};
use tilewright_spec::Tile;
use tilewright_ukernels::cache::{covering, divide};
use tilewright_ukernels::strips::Strips;

impl InStrips {
    pub fn cycles(strips: &Strips, problem: &Problem) -> f32 {
        let (Problem { batch, m, n, k, .. }, Tile { n0, k0, .. }) = (*problem, strips.tile());
        let (size, caches, [lhs, rhs, out]) =
            (Dims { m, n, k }, Caches::COMMON, problem.matrices());
        let access = RhsAccess::of(strips, caches, problem, size);
        let lhs = match problem.lhs_panel() {
            Some(column) => {
                let strides = Strides { batch: 0, row: 1, column };
                Some(Mover::Pack.cycles(Matrix { size: [m, k], strides, ..lhs }))
            }
            None if reads_lhs_in_place(strips, caches, problem, size) => None,
            None if lhs.element == strips.reads()[0] => Some(Mover::Pack.cycles(lhs)),
            None if lhs.element.is_float() => Some(Mover::Sink.cycles(lhs)),
            None => Some(Mover::Bytes.cycles(lhs)),
        };
        let rhs = match access {
            RhsAccess::Interleaved | RhsAccess::Prepacked => None,
            RhsAccess::Packed if k0 > 1 => Some(Mover::Interleave.cycles(rhs)),
            RhsAccess::Packed => Some(Mover::Pack.cycles(rhs)),
            RhsAccess::PackedOnTheWay => Some(Mover::Sink.cycles(rhs)),
            _ if strips.reads_exactly(divide(n, n0).1) => None,
            _ => Some(6.0 * k as f32),
        };
        let is_in_place = out.strides.column == 1 && !problem.stages();
        let passes = if problem.accumulate { 2.0 } else { 1.0 };
        let out = (!is_in_place).then(|| passes * Mover::Sink.cycles(out));

        // The shortcut has no parts to go through, and sets up its copies once for many products.
        let (parts, setup) = match small::suits(strips, caches, problem, access) {
            true => (0.0, SETUP / batch.max(1) as f32),
            false => (SETUP, SETUP),
        };
        let copies = [lhs, rhs, out].into_iter().flatten().map(|moving| setup + moving);
        parts + strips.cycles([m, n], covering(k, k0)) + copies.sum::<f32>()
    }
}
