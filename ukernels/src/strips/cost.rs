//! Roughly how long a family's kernels take, to compare it with others.
//!
//! The model is a core that does two multiplies, two loads and two shuffles of vectors in a cycle.

use super::Strips;
use crate::cache::{covering, divide};
use tilewright_spec::catalog::Rhs;

/// The cycles from one multiply-add of floats to the next of its chain.
const LATENCY: f32 = 4.0;
/// The steps that a core looks ahead. The chains of shorter blocks overlap.
const WINDOW: f32 = 24.0;
/// The cycles to start and end a block, besides storing its sums.
const BLOCK: f32 = 10.0;

impl Strips {
    /// The cycles for some rows and columns, with operands in the nearest cache.
    pub fn cycles(&self, [rows, columns]: [usize; 2], steps: usize) -> f32 {
        let (n0, strips) = (self.tile.n0, covering(rows, self.tile.m0).max(1));
        let height = rows as f32 / strips as f32;
        let widest = self.widest(height as usize);
        let (wide, rest) = divide(columns, widest);
        let (panels, edge) = divide(rest, n0);
        let last = if self.strided.halves && 2 * edge <= n0 { n0 / 2 } else { n0 };
        let blocks = [(wide, widest), (panels, n0), (edge.min(1), last)];
        let each = |(count, width)| count as f32 * self.block_cycles(height, width, steps);
        strips as f32 * blocks.into_iter().filter(|it| it.0 > 0).map(each).sum::<f32>()
    }

    fn block_cycles(&self, rows: f32, columns: usize, steps: usize) -> f32 {
        let [lhs, rhs, sum] = self.reads;
        let lanes = self.family.tier.isa.vector_bytes(self.cpu.target()) / sum.bytes(1);
        let vectors = divide(columns, lanes).0 as f32;
        let (sums, is_narrow) = (rows * vectors, rhs.bits() * self.tile.k0 < 32);
        // Integers are mostly added by an instruction of their own, which takes no time to wait for.
        let (multiplying, latency) = match lhs.is_float() {
            true => (sums / 2.0, LATENCY * (steps as f32 / WINDOW).min(1.0)),
            false if self.tile.k0 == 1 => (sums / 2.0 + rows / 6.0, 0.0),
            false => (sums * 0.6, 0.0),
        };
        let widening = if is_narrow { vectors / 2.0 } else { 0.0 };
        // A step that is gathered takes a load for each column.
        let gathered = (columns as f32 * 0.7 + multiplying).max(latency);
        let (at_once, step, joining) = match self.strided.rhs {
            Rhs::Panels => (1, (multiplying + widening / 2.0).max((rows + vectors) / 2.0), 0.0),
            Rhs::Turned => (16 / sum.bytes(1), multiplying * 0.8 + vectors * 1.5 + widening, 0.0),
            Rhs::Split => {
                let loading = (rows + columns as f32 * if is_narrow { 2.0 } else { 1.3 }) / 2.0;
                let at_once = 32 / sum.bytes(1);
                (
                    at_once,
                    (5.0 * multiplying).max(loading).max(latency) / at_once as f32,
                    10.0 * sums,
                )
            }
        };
        let step = if self.strided.rhs == Rhs::Split { step } else { step.max(latency) };
        let left = steps % at_once;
        (steps - left) as f32 * step + left as f32 * gathered + joining + BLOCK + 1.5 * sums
    }
}
