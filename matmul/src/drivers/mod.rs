//! The loops around each form of kernel. A driver blocks one piece of a plan for the caches.

mod cost;
mod experts;
mod offsets;
mod quantized;
mod sections;
mod strips;
mod tiles;

use crate::memory::{Room, Rooms};
use crate::select::Kernels;
use crate::sink::Sink;
use crate::view::View;
use crate::{Caches, Problem};
pub use experts::Routing;
pub use offsets::Offsets;
use quantized::Quantized;
pub use sections::Sections;
use strips::InStrips;
pub use strips::Small;
use tiles::InTiles;
use tilewright_spec::Tile;
use tilewright_ukernels::Cpu;
use tilewright_ukernels::cache::{covering, divide};
use tilewright_ukernels::units::Mode;

/// Rows and columns of the result, and products in each sum: a size, or where something starts.
#[derive(Clone, Copy, Debug)]
pub struct Dims {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

/// One product, or some of one.
#[derive(Clone, Copy)]
pub struct Job<'a> {
    pub cpu: Cpu,
    pub size: Dims,
    /// M×K, or if it is quantized or packed a row for each strip.
    pub lhs: View<'a>,
    /// K×N, or if it is packed a row for each panel.
    pub rhs: View<'a>,
    /// The rows in such a strip, and the tile of such a panel.
    pub strip: Option<usize>,
    pub panel: Option<[usize; 2]>,
    pub sink: Sink<'a>,
    pub rooms: Rooms<Room<'a>>,
}

impl<'a> Job<'a> {
    /// The rectangle of `size` that starts at `origin`, as a job of its own. It must start a tile.
    #[inline(always)]
    pub fn piece(self, origin @ [i, j]: [usize; 2], size @ [m, n]: [usize; 2]) -> Self {
        let m0 = self.strip.unwrap_or(1);
        let rhs = match self.panel {
            Some([n0, _]) => self.rhs.rows(divide(j, n0).0, covering(n, n0)),
            None => self.rhs.columns(j, n),
        };
        let (lhs, sink) =
            (self.lhs.rows(divide(i, m0).0, covering(m, m0)), self.sink.part(origin, size));
        Self { size: Dims { m, n, ..self.size }, lhs, rhs, sink, ..self }
    }

    /// The slab of the RHS for a part of the job, with a row for each panel. It is packed now,
    /// unless it has been. The part must start a tile.
    #[inline(always)]
    fn slab(&self, origin: Dims, size: Dims, Tile { n0, k0, .. }: Tile) -> View<'a> {
        if self.panel.is_some() {
            let size = [covering(size.n, n0), covering(size.k, k0) * k0 * n0];
            return self.rhs.part([divide(origin.n, n0).0, origin.k * n0], size);
        }
        let columns = self.rhs.part([origin.k, origin.n], [size.k, size.n]).transposed();
        columns.pack_signed(self.cpu, [n0, k0], 1, self.rooms.rhs, 0).read_only()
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
    /// Roughly how many cycles one product of `problem` takes on `kernels`. It does not depend on the
    /// caches or the threads, and so neither does the choice of kernels.
    pub fn cycles(kernels: &Kernels, problem: &Problem) -> f32 {
        match kernels {
            Kernels::Strips(strips) => InStrips::cycles(strips, problem),
            Kernels::Tiles(tile) => InTiles::cycles(*tile, false, problem),
            Kernels::Unit(unit, _) => InTiles::cycles(unit.tile(), true, problem),
            Kernels::Quantized(_) => 0.0,
        }
    }

    /// The driver for pieces of this size.
    pub fn new(kernels: Kernels, caches: Caches, problem: &Problem, piece: Dims) -> Blocked {
        match kernels {
            Kernels::Strips(strips) => InStrips::block(strips, caches, problem, piece),
            Kernels::Tiles(tile) => InTiles::block(tile, None, caches, problem, piece),
            Kernels::Unit(unit, grain) => InTiles::block(grain, Some(unit), caches, problem, piece),
            Kernels::Quantized(kernels) => Quantized::block(kernels, caches, problem, piece),
        }
    }

    /// A shortcut for a problem that is one piece, if it is small, and the workspace that it needs.
    pub fn small(&self, caches: Caches, problem: &Problem) -> Option<(Small, Rooms<usize>)> {
        if let Self::Strips(driver) = self { driver.small(caches, problem) } else { None }
    }

    /// Readies any matrix unit that it uses, which must stay so while it runs.
    #[inline]
    pub fn enter(&self) -> Option<Mode> {
        if let Self::Tiles(driver) = self { driver.enter() } else { None }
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
