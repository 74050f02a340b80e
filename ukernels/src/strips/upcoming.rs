//! Spreads the prefetching of what comes next over the blocks before it.

use super::Call;
use crate::cache::LINE;

/// Memory that a strip prefetches while it computes: a share of one of these runs for each block.
/// The default is nothing.
#[derive(Clone, Copy, Debug, Default)]
pub struct Upcoming {
    run: *const u8,
    runs: usize,
    stride: usize,
    /// How many blocks have had their share of the run, and how many it takes.
    given: usize,
    blocks_per_run: usize,
    /// The bytes in a share, and those at every second step.
    share: usize,
    pace: usize,
}

impl Upcoming {
    /// `runs` runs of `len` bytes, for blocks of `steps`. They need not be valid.
    #[inline]
    pub fn new(run: *const u8, runs: usize, len: usize, stride: usize, steps: usize) -> Self {
        let turns = (steps / 2).max(1);
        let blocks_per_run = len.div_ceil(turns * LINE).max(1);
        let share = len.div_ceil(blocks_per_run);
        Self { run, runs, stride, given: 0, blocks_per_run, share, pace: share.div_ceil(turns) }
    }

    /// The same, so many times more slowly.
    #[inline]
    pub fn slowed(self, times: usize) -> Self {
        let (share, pace) = (self.share.div_ceil(times), self.pace.div_ceil(times));
        Self { blocks_per_run: self.blocks_per_run * times, share, pace, ..self }
    }

    /// How many blocks it takes to prefetch all that is left.
    #[inline]
    pub fn blocks(&self) -> usize {
        self.runs * self.blocks_per_run
    }

    /// Gives the next shares to a call, and says to how many of `most` blocks.
    #[inline(always)]
    pub(super) fn give(&mut self, call: &mut Call, most: usize) -> usize {
        if self.runs == 0 {
            (call.upcoming, call.pace) = (call.lhs, 0);
            return most;
        }
        let blocks = most.min(self.blocks_per_run - self.given);
        (call.upcoming, call.pace) = (self.run.wrapping_add(self.given * self.share), self.pace);
        self.given += blocks;
        if self.given == self.blocks_per_run {
            (self.run, self.runs, self.given) =
                (self.run.wrapping_add(self.stride), self.runs - 1, 0);
        }
        blocks
    }
}

/// What the strips of a rectangle prefetch: the first ones the LHS of the next, and the rest one thing
/// together.
#[derive(Clone, Copy, Debug, Default)]
pub struct Prefetch {
    /// The rows of any one strip.
    pub lhs: Upcoming,
    /// The row at which the rest start.
    pub rest_from: usize,
    /// What they prefetch.
    pub rest: Upcoming,
    /// What is left of the next strip's rows.
    pub next_lhs: Upcoming,
}

impl Prefetch {
    #[inline(always)]
    pub(super) fn is_idle(&self) -> bool {
        self.lhs.runs == 0 && self.rest.runs == 0
    }

    /// What the strip at `row` prefetches, given where the next one's LHS is.
    #[inline(always)]
    pub(super) fn for_strip(&mut self, row: usize, below: *const u8) -> &mut Upcoming {
        if row >= self.rest_from && self.rest.runs > 0 {
            return &mut self.rest;
        }
        self.next_lhs = Upcoming { run: below, ..self.lhs };
        &mut self.next_lhs
    }
}
