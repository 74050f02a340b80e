//! Spreads the prefetching of what comes next over the blocks before it.

use super::Call;
use crate::cache::LINE;

/// Memory that a strip prefetches while it computes: a share of one of these runs for each block.
#[derive(Clone, Copy, Debug)]
pub struct Upcoming {
    run: *const u8,
    runs: usize,
    len: usize,
    stride: usize,
    /// The bytes of the run that have been taken, and that each block takes.
    taken: usize,
    share: usize,
    pace: usize,
    blocks_per_run: usize,
}

impl Upcoming {
    /// Nothing to prefetch.
    pub const NONE: Self = Self {
        run: core::ptr::null(),
        runs: 0,
        len: 0,
        stride: 0,
        taken: 0,
        share: 0,
        pace: 0,
        blocks_per_run: 0,
    };

    /// `runs` runs of `len` bytes, for blocks of `steps`. They need not be valid.
    #[inline]
    pub fn new(run: *const u8, runs: usize, len: usize, stride: usize, steps: usize) -> Self {
        let turns = (steps / 2).max(1);
        let blocks_per_run = len.div_ceil(turns * LINE).max(1);
        let share = len.div_ceil(blocks_per_run);
        Self {
            run,
            runs,
            len,
            stride,
            taken: 0,
            share,
            pace: share.div_ceil(turns),
            blocks_per_run,
        }
    }

    /// As many runs of the same kind, from elsewhere.
    #[inline]
    pub fn moved_to(self, run: *const u8) -> Self {
        Self { run, ..self }
    }

    /// How many blocks it takes to prefetch all that is left.
    #[inline]
    pub fn blocks(&self) -> usize {
        self.runs * self.blocks_per_run
    }

    /// Gives the next share to a block, or nothing new once there is none.
    #[inline(always)]
    pub(super) fn give(&mut self, call: &mut Call) {
        (call.upcoming, call.pace) = (call.lhs, 0);
        if self.runs > 0 {
            (call.upcoming, call.pace) = (self.run.wrapping_add(self.taken), self.pace);
            self.taken += self.share;
            if self.taken >= self.len {
                (self.run, self.runs, self.taken) =
                    (self.run.wrapping_add(self.stride), self.runs - 1, 0);
            }
        }
    }
}
