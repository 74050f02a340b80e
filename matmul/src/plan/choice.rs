//! The ways to compute a problem: as it is or transposed, and on one family or another.

use crate::drivers::Driver;
use crate::select::Kernels;
use crate::{Error, Problem};
use core::fmt;
use tilewright_ukernels::Cpu;

/// One way to compute a problem.
#[derive(Clone, Copy)]
pub struct Choice {
    /// What was asked in its simplest terms, or the transpose of that.
    pub(super) problem: Problem,
    pub(super) transposed: bool,
    pub(super) kernels: Kernels,
}

impl Choice {
    /// Offers each way that is worth comparing. There is at least one, unless the problem is refused.
    pub fn each(cpu: Cpu, asked: &Problem, mut offer: impl FnMut(Self)) -> Result<(), Error> {
        // The sizes of an empty result can be too large to compute with.
        let is_empty = asked.spans()?[2] == 0;
        let nothing = Problem { batch: 0, m: 0, n: 0, k: 0, ..asked.split().0 };
        let problem = if is_empty { nothing } else { asked.split().0.simplified() };
        let selected = if is_empty { asked } else { &problem };
        Kernels::each(cpu, selected, |kernels| {
            offer(Self { problem, transposed: false, kernels })
        })?;
        problem.transposed().filter(|_| !is_empty).map_or(Ok(()), |problem| {
            Kernels::each(cpu, &problem, |kernels| {
                offer(Self { problem, transposed: true, kernels })
            })
        })
    }

    /// Roughly how long one product takes.
    pub fn cycles(&self) -> f32 {
        Driver::cycles(&self.kernels, &self.problem)
    }
}

impl fmt::Debug for Choice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.transposed { "transposed, " } else { "" })?;
        match &self.kernels {
            Kernels::Strips(strips) => write!(f, "{}", strips.family()),
            Kernels::Unit(unit, _) => write!(f, "{}", unit.family()),
            other => write!(f, "in tiles of {}", other.grain()),
        }
    }
}
