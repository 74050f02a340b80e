//! The choice of how to compute a problem, and of how to share it among tasks.

use crate::in_place::InPlace;
use crate::quantized::Quantized;
use crate::tiled::Tiled;
use crate::{Caches, Error, PackedLayout, Problem, RhsLayout};
use core::ops::Range;
use tilewright_spec::Tile;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::cache::LINE;
use tilewright_ukernels::strips::Strips;

/// The least work that is worth waking a thread for, in multiply-adds: some tens of microseconds.
const TASK_WORK: usize = 1 << 21;
/// What it costs to read an element of an operand, in multiply-adds.
const READ_COST: usize = 8;

/// How to compute one [`Problem`]. It holds no data, and can be used from many threads at once.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub(crate) cpu: Cpu,
    /// What is computed, which may be the transpose of what was asked.
    pub(crate) problem: Problem,
    pub(crate) transposed: bool,
    /// The bytes that the user's LHS, RHS and result span.
    pub(crate) spans: [usize; 3],
    pub(crate) method: Method,
    /// The rows and columns of the pieces that each result is cut into.
    piece: [usize; 2],
    /// How many pieces there are down and across a result.
    grid: [usize; 2],
    tasks: usize,
}

/// The way that each piece is computed, with its blocking.
#[derive(Clone, Copy, Debug)]
pub enum Method {
    InPlace(InPlace),
    Tiled(Tiled),
    Quantized(Quantized),
}

impl Method {
    /// The bytes in each part of its workspace.
    #[inline]
    pub fn workspace(&self) -> [usize; 3] {
        match self {
            Self::InPlace(method) => method.workspace,
            Self::Tiled(method) => method.workspace,
            Self::Quantized(method) => method.workspace,
        }
    }
}

/// A rectangle of one result of the batch.
pub struct Piece {
    pub batch: usize,
    pub origin: [usize; 2],
    pub size: [usize; 2],
}

impl Plan {
    /// Plans `problem` as at most `threads` tasks, and as one if there is little work.
    pub fn new(cpu: Cpu, caches: Caches, problem: &Problem, threads: usize) -> Result<Self, Error> {
        let spans = problem.spans()?;
        // The sizes of an empty result can be too large to compute with.
        let nothing = Problem { batch: 0, m: 0, n: 0, k: 0, ..*problem };
        let asked = if spans[2] == 0 { nothing } else { problem.simplified() };
        let caches = caches.within_reason();
        match problem.rhs {
            RhsLayout::Strided(_) => {}
            RhsLayout::Packed(found) => {
                let needed = PackedLayout::new(cpu, problem.ty, problem.k, problem.n)?;
                if found != needed {
                    return Err(Error::PackedLayout { needed, found });
                }
            }
            RhsLayout::Quantized(layout) => {
                let kernels = layout.kernels(cpu, problem)?;
                let method =
                    |piece| Method::Quantized(Quantized::new(kernels, layout, caches, piece));
                return Ok(Self::cut(
                    cpu,
                    asked,
                    spans,
                    Quantized::grain(kernels),
                    threads,
                    method,
                ));
            }
        }

        let strips = Strips::new(cpu, problem.ty);
        let tile = strips.map_or_else(|| Tiled::widest_tile(cpu, asked.ty), |strips| strips.tile());
        let better = |other: &Problem| match strips {
            Some(_) => InPlace::cost(other, tile) < InPlace::cost(&asked, tile),
            None => Tiled::cost(other, tile) < Tiled::cost(&asked, tile),
        };
        let transposed = asked.transposed().filter(better);
        let problem = transposed.unwrap_or(asked);

        let method = |piece| match strips {
            Some(strips) => Method::InPlace(InPlace::new(strips, caches, &problem, piece)),
            None => Method::Tiled(Tiled::new(cpu, caches, &problem, piece)),
        };
        let plan = Self::cut(cpu, problem, spans, tile, threads, method);
        Ok(Self { transposed: transposed.is_some(), ..plan })
    }

    /// Cuts the result into pieces of whole tiles, for the `method` that suits their size.
    fn cut(
        cpu: Cpu,
        problem: Problem,
        spans: [usize; 3],
        tile: Tile,
        threads: usize,
        method: impl FnOnce([usize; 2]) -> Method,
    ) -> Self {
        let (piece, tasks) = share(&problem, tile, threads);
        let grid = [problem.m.div_ceil(piece[0]), problem.n.div_ceil(piece[1])];
        let tasks = tasks.min(grid[0] * grid[1] * problem.batch).max(1);
        Self { cpu, problem, transposed: false, spans, method: method(piece), piece, grid, tasks }
    }

    /// How many tasks there are: at least one. They may run in any order, or all at once.
    #[inline]
    pub fn tasks(&self) -> usize {
        self.tasks
    }

    /// The workspace that a task needs while it runs. It need not be aligned or initialized.
    #[inline]
    pub fn workspace_bytes(&self) -> usize {
        self.method.workspace().iter().map(|bytes| bytes + LINE).sum()
    }

    /// The pieces of some tasks. No two pieces overlap.
    pub(crate) fn pieces(&self, tasks: Range<usize>) -> impl Iterator<Item = Piece> {
        let ([down, across], [height, width], Problem { batch, m, n, .. }) =
            (self.grid, self.piece, self.problem);
        let count = down * across * batch;
        // A small matmul would notice a division.
        let (each, more) =
            if count == self.tasks { (1, 0) } else { (count / self.tasks, count % self.tasks) };
        let first = |task: usize| task * each + task.min(more);
        (first(tasks.start)..first(tasks.end)).map(move |index| {
            if down * across == 1 {
                return Piece { batch: index, origin: [0, 0], size: [m, n] };
            }
            let origin = [index / across % down * height, index % across * width];
            Piece {
                batch: index / (down * across),
                origin,
                size: [height.min(m - origin[0]), width.min(n - origin[1])],
            }
        })
    }
}

/// The size of a piece, in whole tiles, and the number of tasks that the work is worth.
fn share(problem: &Problem, tile: Tile, threads: usize) -> ([usize; 2], usize) {
    let [batch, m, n, k] = [problem.batch, problem.m, problem.n, problem.k].map(|size| size.max(1));
    // Each piece reads, and perhaps packs, its own rows of the LHS and columns of the RHS.
    let work = |[rows, columns]: [usize; 2]| {
        rows.saturating_mul(columns)
            .saturating_add(rows.saturating_add(columns).saturating_mul(READ_COST))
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
    let pieces = grids.map(|[down, across]| [cut(m, down, tile.m0), cut(n, across, tile.n0)]);
    let longest_task = |&piece: &[usize; 2]| {
        let count = batch.saturating_mul(m.div_ceil(piece[0])).saturating_mul(n.div_ceil(piece[1]));
        work(piece).saturating_mul(count.div_ceil(tasks))
    };
    (pieces.min_by_key(longest_task).unwrap_or([m, n]), tasks)
}
