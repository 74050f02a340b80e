//! The loops around each form of kernel. A driver blocks one piece of a plan for the caches.

mod quantized;
mod strips;
mod tiles;

use crate::memory::{Room, Rooms};
use crate::select::Kernels;
use crate::sink::Sink;
use crate::view::View;
use crate::{Caches, Problem};
use quantized::Quantized;
use strips::InStrips;
pub use strips::Small;
use tiles::InTiles;
use tilewright_spec::Tile;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::cache::{covering, divide};

/// Rows and columns of the result, and products in each sum: a size, or where something starts.
#[derive(Clone, Copy, Debug)]
pub struct Dims {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

/// One piece of a plan, as a matmul of its own.
pub struct Job<'a> {
    pub cpu: Cpu,
    pub size: Dims,
    pub lhs: View<'a>,
    /// K×N, or if it is packed a row for each panel.
    pub rhs: View<'a>,
    pub is_packed: bool,
    pub sink: Sink<'a>,
    pub rooms: Rooms<Room<'a>>,
}

impl<'a> Job<'a> {
    /// The slab of the RHS for a part of the job, with a row for each panel. It is packed now,
    /// unless it has been. The part must start a tile.
    #[inline(always)]
    fn slab(&self, origin: Dims, size: Dims, Tile { n0, k0, .. }: Tile) -> View<'a> {
        if self.is_packed {
            let size = [covering(size.n, n0), covering(size.k, k0) * k0 * n0];
            return self.rhs.part([divide(origin.n, n0).0, origin.k * n0], size);
        }
        let columns = self.rhs.part([origin.k, origin.n], [size.k, size.n]).transposed();
        columns.pack(self.cpu, [n0, k0], self.rooms.rhs, 0).read_only()
    }
}

/// A driver, with its blocking for one problem.
#[derive(Clone, Copy, Debug)]
pub enum Driver {
    Strips(InStrips),
    Tiles(InTiles),
    Quantized(Quantized),
}

/// A driver, and the bytes of workspace that it needs.
type Blocked = (Driver, Rooms<usize>);

impl Driver {
    /// The driver for pieces of this size.
    pub fn new(kernels: Kernels, caches: Caches, problem: &Problem, piece: Dims) -> Blocked {
        match kernels {
            Kernels::Strips(strips) => InStrips::block(strips, caches, problem, piece),
            Kernels::Tiles(tile) => InTiles::block(tile, caches, problem, piece),
            Kernels::Quantized(kernels) => Quantized::block(kernels, caches, problem, piece),
        }
    }

    /// A shortcut for a problem that is one piece, if it is small.
    pub fn small(&self, caches: Caches, problem: &Problem) -> Option<Small> {
        if let Self::Strips(driver) = self { driver.small(caches, problem) } else { None }
    }

    /// Computes a piece of the problem that it was made for.
    pub fn run(&self, job: &Job<'_>) {
        match self {
            Self::Strips(driver) => driver.run(job),
            Self::Tiles(driver) => driver.run(job),
            Self::Quantized(driver) => driver.run(job),
        }
    }
}
