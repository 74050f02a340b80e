//! How a problem is computed: by which driver, and in which pieces.

mod caches;
mod pieces;
mod tasks;

pub use caches::Caches;
pub use tasks::{Operands, Tasks};

use crate::drivers::{Dims, Driver, Small};
use crate::problem::Matrix;
use crate::select::Kernels;
use crate::{Error, Memory, Problem, RhsLayout, Rooms};
use pieces::Pieces;
use tilewright_spec::{Element, MatmulType, Tile};
use tilewright_ukernels::{Cpu, cache::LINE};

/// How to compute one [`Problem`]. It holds no data, and can be used from many threads at once.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    cpu: Cpu,
    ty: MatmulType,
    accumulate: bool,
    /// What is computed, which may be the transpose of what was asked.
    matrices: [Matrix; 3],
    /// The columns in a panel, if the RHS is packed.
    panel: Option<usize>,
    transposed: bool,
    /// The bytes that the user's LHS, RHS and result span.
    spans: [usize; 3],
    /// The user's columns, even if the result is empty.
    columns: usize,
    pieces: Pieces,
    driver: Driver,
    small: Option<Small>,
    rooms: Rooms<usize>,
}

impl Plan {
    /// Plans `problem` as at most `threads` tasks, and as one if there is little work.
    pub fn new(cpu: Cpu, caches: Caches, problem: &Problem, threads: usize) -> Result<Self, Error> {
        let (spans, kernels, columns) = (problem.spans()?, Kernels::of(cpu, problem)?, problem.n);
        // The sizes of an empty result can be too large to compute with.
        let nothing = Problem { batch: 0, m: 0, n: 0, k: 0, ..*problem };
        let asked = if spans[2] == 0 { nothing } else { problem.simplified() };
        let grain = kernels.grain();
        let other = asked.transposed().filter(|other| cost(other, grain) < cost(&asked, grain));

        let (problem, transposed) = (other.unwrap_or(asked), other.is_some());
        let (pieces, caches) = (Pieces::new(&problem, grain, threads), caches.within_reason());
        let piece = Dims { m: pieces.size[0], n: pieces.size[1], k: problem.k };
        let (matrices, (driver, rooms)) =
            (problem.matrices(), Driver::new(kernels, caches, &problem, piece));
        let small = driver.small(caches, &problem).filter(|_| pieces.size == pieces.whole);
        let (Problem { ty, accumulate, .. }, panel) =
            (problem, problem.rhs.tile().map(|[n0, _]| n0));
        Ok(Self {
            cpu,
            ty,
            accumulate,
            matrices,
            panel,
            transposed,
            spans,
            columns,
            pieces,
            driver,
            small,
            rooms,
        })
    }

    /// How many tasks there are: at least one. They may run in any order, or all at once.
    #[inline]
    pub fn tasks(&self) -> usize {
        self.pieces.tasks
    }

    /// The workspace that a task needs while it runs. It need not be aligned or initialized.
    #[inline]
    pub fn workspace_bytes(&self) -> usize {
        self.rooms.lhs + self.rooms.rhs + self.rooms.sums + 3 * LINE
    }

    /// Cuts a workspace into rooms that each start a cache line.
    #[inline]
    pub fn rooms(&self, workspace: Memory) -> Result<Rooms<Memory>, Error> {
        let mut rest = workspace.holding("workspace", self.workspace_bytes(), Element::S8)?;
        let mut take = |bytes| {
            let data = rest.map_addr(|address| address.next_multiple_of(LINE));
            rest = data.wrapping_add(bytes);
            Memory { data, bytes }
        };
        Ok(Rooms {
            lhs: take(self.rooms.lhs),
            rhs: take(self.rooms.rhs),
            sums: take(self.rooms.sums),
        })
    }
}

/// Roughly the time for one step along K, in multiply-adds, to compare a problem with its transpose.
fn cost(problem: &Problem, tile: Tile) -> u128 {
    let [m, n, k] = [problem.m, problem.n, problem.k.max(1)].map(|size| size as u128);
    // Transposing reads many rows at once, which is slow once they come from memory.
    let (copy, scatter, transposition) = (4, 24, if n * k <= 1 << 18 { 6 } else { 12 });
    let rhs = match problem.rhs {
        RhsLayout::Strided(strides) if strides.column != 1 => transposition,
        _ => copy,
    };
    let lhs = if problem.lhs.column == 1 { 0 } else { transposition };
    let out = if problem.out.column == 1 { 0 } else { scatter };
    let padded = n.next_multiple_of(tile.n0 as u128 / 2);
    (m * padded)
        .saturating_add(rhs * padded + lhs * m)
        .saturating_add((m * n / k.min(1024)).saturating_mul(out))
}
