//! What a kernel prefetches: its own RHS, and what the blocks after it need.

use super::layout::Streams;
use super::mmt4d::Schedule;
use crate::asm::{Asm, Stride};
use crate::recipe::{Recipe, Shape};
use tilewright_spec::catalog::Rhs;

/// How far ahead the RHS is prefetched from L2, in bytes over all the panels of a block.
const PREFETCH_DISTANCE: usize = 2048;
pub(super) const CACHE_LINE: usize = 64;

impl<R: Recipe> Schedule<'_, R> {
    /// Prefetches each RHS panel, once for each cache line that this step begins.
    pub fn prefetch_rhs(&self, asm: &mut Asm, streams: &Streams) {
        let (Shape { ty, tile, block, .. }, mut ahead) = (self.shape, Vec::new());
        for at in streams.panels() {
            match self.layout.rhs_step {
                Stride::Fixed(step) if !self.layout.rhs_is_near => {
                    let lines = (0..step).filter(|byte| (at.offset + byte) % CACHE_LINE == 0);
                    ahead.extend(lines.map(|byte| {
                        at + byte + PREFETCH_DISTANCE / block.panels.next_power_of_two()
                    }));
                }
                // A strip that packs is the first to read its row-major RHS. Strips that only
                // stream one are faster when left to the hardware.
                _ if self.layout.copier.is_some() => {
                    let lines = (0..ty.rhs().bytes(tile.n0)).step_by(CACHE_LINE);
                    let distance = Stride::Held(asm.machine.argument(asm, "packing_ahead"));
                    let at = asm.past(at, distance);
                    ahead.extend(lines.map(|byte| at + byte));
                }
                _ => {}
            }
        }
        ahead.into_iter().for_each(|at| asm.machine.prefetch(asm, at));
    }

    /// Prefetches a little of what the caller will need after this block, before step `index` of
    /// the unrolled loop. A strided call sets the pace itself, for every second step.
    pub fn prefetch_upcoming(&self, asm: &mut Asm, index: usize) {
        let due = if self.shape.strided { index.is_multiple_of(2) } else { index == 0 };
        // A kernel that packs has no register to spare, and waits for memory already.
        if due && self.has_neighbours() && self.layout.copier.is_none() {
            let upcoming = asm.field("upcoming");
            asm.machine.prefetch(asm, upcoming.into());
            let usual = if self.layout.rhs_is_near { CACHE_LINE } else { CACHE_LINE / 2 };
            match self.shape.strided {
                true => asm.machine.add_argument(asm, upcoming, "pace"),
                false => asm.add(upcoming, Stride::Fixed(usual)),
            }
        }
    }

    /// Prefetches the result of a later block, which would otherwise wait for it before starting.
    pub fn prefetch_next_result(&self, asm: &mut Asm) {
        if self.has_neighbours() {
            let next = if self.shape.strided {
                let (out, ahead) = (asm.field("out"), asm.machine.argument(asm, "ahead"));
                asm.past(out.into(), Stride::Held(ahead)).base
            } else {
                asm.field("next_out")
            };
            self.each_result(asm, next, |asm, _, at| {
                if at.offset % CACHE_LINE == 0 {
                    asm.machine.prefetch(asm, at);
                }
            });
        }
    }

    /// Whether the kernel is one of many blocks of a call, which knows what comes next. The
    /// lowest strips, and those that read columns, stream their operands and have no time for more.
    fn has_neighbours(&self) -> bool {
        let Shape { strided, rhs, block, .. } = *self.shape;
        if strided { rhs == Rhs::Panels && block.rows > 2 } else { block.panels > 1 }
    }
}
