//! The kernels for quantized weights: a strip of activations times a few panels.
//!
//! A panel holds N0 columns, group after group. A group is its N0 scales, then any N0 offsets, and
//! then its codes as `[K / K0][N0][K0]`. An 8-bit code has its top bit flipped. With four bits each
//! two tiles share their bytes, and the first has the low nibbles.

mod activations;
mod portable;

pub use activations::Activations;

use crate::Cpu;
use tilewright_spec::Tile;
use tilewright_spec::catalog::Block;
use tilewright_spec::quantization::{Quantization, RUN};

/// The most panels in a block.
pub const MOST_PANELS: usize = 4;

/// What one block is computed from.
#[derive(Clone, Copy, Debug)]
pub struct Operands {
    /// A strip that [`Kernels::quantize`] wrote.
    pub strip: *const u8,
    /// The block's panels. Any beyond its own are not read.
    pub panels: [*const u8; MOST_PANELS],
    /// The first row of the result, whose columns are contiguous.
    pub out: *mut u8,
    /// The bytes from one row of it to the next.
    pub out_row: usize,
    /// Whether the sums start from the result.
    pub accumulate: bool,
    /// [`Kernels::room_bytes`] for the kernel's own use, aligned for f32.
    pub room: *mut u8,
}

/// The best kernels that a CPU has for weights of one format and one K.
#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    cpu: Cpu,
    format: Quantization,
    groups: usize,
    tile: Tile,
}

impl Kernels {
    /// The kernels for `groups` groups along K. The size of a group must be a multiple of [`RUN`].
    pub fn new(cpu: Cpu, format: Quantization, groups: usize) -> Self {
        Self { cpu, format, groups, tile: portable::TILE }
    }

    /// The most rows in a strip, and the tile of the weights.
    pub fn tile(&self) -> Tile {
        self.tile
    }

    /// The lowest block with as many rows, or else the tallest.
    pub fn block(&self, rows: usize) -> Block {
        Block { rows: rows.min(self.tile.m0), panels: 1 }
    }

    /// The size of [`Operands::room`].
    pub fn room_bytes(&self) -> usize {
        2 * MOST_PANELS * self.tile.n0 * size_of::<f32>()
    }

    fn runs(&self) -> usize {
        self.groups * (self.format.group / RUN)
    }

    /// Computes the [`block`](Self::block) for `rows`.
    ///
    /// # Safety
    /// The operands must hold all of that block, and be aligned for f32.
    #[inline]
    pub unsafe fn run(&self, rows: usize, operands: &Operands) {
        // SAFETY: the caller vouches for the block.
        unsafe { portable::run(self, self.block(rows).rows, operands) }
    }

    fn start(&self, sum: i32) -> i32 {
        -i32::from(tilewright_spec::quantization::fixed_zero(self.format)) * sum
    }
}
