//! How the results are cut into pieces, and those are dealt out to tasks.

use crate::{LhsForm, Problem, RhsLayout};
use core::ops::Range;
use tilewright_spec::Tile;
use tilewright_ukernels::cache::{divide, even};

/// The least work that is worth waking a thread for, in multiply-adds: some tens of microseconds.
const TASK_WORK: usize = 1 << 21;
/// What it costs to read an element of an operand, in multiply-adds.
const READ_COST: usize = 8;
/// The same for an activation that has to be quantized.
const QUANTIZING_COST: usize = 32;
/// The fewest columns in a piece that quantizes its rows, which is then a quarter more work.
const QUANTIZED_FOR: usize = 4 * QUANTIZING_COST;

/// A rectangle of one result of the batch.
pub struct Piece {
    pub batch: usize,
    pub origin: [usize; 2],
    pub size: [usize; 2],
}

/// The pieces of a whole batch. Every pair is (rows, columns).
#[derive(Clone, Copy, Debug)]
pub struct Pieces {
    /// The size of all but those at an edge, and that of a result.
    pub size: [usize; 2],
    pub whole: [usize; 2],
    /// How many there are in a result.
    grid: [usize; 2],
    /// And in one batch. The axes that repeat it repeat its pieces.
    pub each: usize,
    pub tasks: usize,
    /// How many each task has, and how many tasks have one more.
    share: (usize, usize),
}

impl Pieces {
    /// Pieces of whole tiles, for at most `threads` tasks. No side is longer than `longest`.
    pub fn new(
        problem: &Problem,
        repeats: usize,
        tile: Tile,
        threads: usize,
        longest: usize,
    ) -> Self {
        let all = Problem { batch: problem.batch * repeats, ..*problem };
        let ((size, tasks), whole) = (share(&all, tile, threads), [problem.m, problem.n]);
        let bounded =
            |len: usize, grain| if len > longest { even(len, longest, grain) } else { len };
        let size = [bounded(size[0], tile.m0), bounded(size[1], tile.n0)];
        let grid = [0, 1].map(|side| whole[side].div_ceil(size[side]));
        let each = grid[0] * grid[1] * problem.batch;
        let count = each * repeats;
        let tasks = tasks.min(count).max(1);
        Self { size, whole, grid, each, tasks, share: (count / tasks, count % tasks) }
    }

    /// The numbers of some tasks' pieces.
    #[inline]
    pub fn of(&self, tasks: &Range<usize>) -> Range<usize> {
        let first = |task: usize| task * self.share.0 + task.min(self.share.1);
        first(tasks.start)..first(tasks.end)
    }

    /// One of those of a batch. No two overlap.
    pub fn get(&self, number: usize) -> Piece {
        let (rest, column) = divide(number, self.grid[1]);
        let (batch, row) = divide(rest, self.grid[0]);
        let origin = [row * self.size[0], column * self.size[1]];
        Piece {
            batch,
            origin,
            size: [0, 1].map(|side| self.size[side].min(self.whole[side] - origin[side])),
        }
    }
}

/// The size of a piece, in whole tiles, and the number of tasks that the work is worth.
fn share(problem: &Problem, tile: Tile, threads: usize) -> ([usize; 2], usize) {
    let [batch, m, n, k] = [problem.batch, problem.m, problem.n, problem.k].map(|size| size.max(1));
    // Each piece reads, and perhaps packs, its own rows of the LHS and columns of the RHS.
    let quantizes =
        matches!(problem.rhs, RhsLayout::Quantized(_)) && problem.lhs_form != LhsForm::Quantized;
    let (lhs_cost, experts) =
        (if quantizes { QUANTIZING_COST } else { READ_COST }, problem.extras.experts);
    let work = |[rows, columns]: [usize; 2]| {
        // Each row may name other weights.
        let rhs_cost =
            READ_COST * if experts.choices > 0 { rows.min(experts.count as usize) } else { 1 };
        let reading =
            rows.saturating_mul(lhs_cost).saturating_add(columns.saturating_mul(rhs_cost));
        rows.saturating_mul(columns).saturating_add(reading)
    };
    let tasks = threads.min(work([m, n]).saturating_mul(k).saturating_mul(batch) / TASK_WORK);
    if tasks <= 1 {
        return ([m, n], 1);
    }
    let cut = |len: usize, count: usize, grain: usize| {
        len.div_ceil(count).next_multiple_of(grain).min(len)
    };
    let grids = (0..=tasks.ilog2())
        .map(|log| 1 << log)
        .chain([3, tasks])
        .flat_map(|down: usize| [[down, 1], [down, (tasks / down).max(1)]]);
    let most_across = if quantizes { (n / QUANTIZED_FOR).max(1) } else { n };
    let pieces = grids
        .map(|[down, across]| [cut(m, down, tile.m0), cut(n, across.min(most_across), tile.n0)]);
    let longest_task = |&piece: &[usize; 2]| {
        let count = batch.saturating_mul(m.div_ceil(piece[0])).saturating_mul(n.div_ceil(piece[1]));
        work(piece).saturating_mul(count.div_ceil(tasks))
    };
    (pieces.min_by_key(longest_task).unwrap_or([m, n]), tasks)
}
