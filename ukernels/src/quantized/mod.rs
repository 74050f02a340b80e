//! The kernels for quantized weights: a strip of activations times a few panels.
//!
//! A panel holds N0 columns, group after group. A group is its N0 scales, any N0 offsets, and then its
//! runs. A run is tiles of `[N0][K0]` bytes, in which its codes lie as their bundle says. Any N0
//! multipliers of the scales follow those, and then any of the offsets.

mod activations;
mod portable;

pub use activations::Activations;

use crate::Cpu;
use crate::cache::divide;
use tilewright_spec::catalog::{self, Block, Form, Products};
use tilewright_spec::quantization::{GgufType, Offset, Scale, ScaleType, Scheme, WeightFormat};
use tilewright_spec::{Arch, Tile};

#[allow(unused_imports, dead_code, reason = "which names are used depends on the architecture")]
mod generated {
    use super::*;
    use crate::cache::Aligned;
    use core::arch::asm;
    use core::mem::offset_of;

    include!(concat!(env!("OUT_DIR"), "/quantized.rs"));
}

const MOST_PANELS: usize = Block::MOST_PANELS;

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
    /// The bytes from one panel's columns to the next one's.
    pub out_panel: usize,
    /// Whether the sums start from the result.
    pub accumulate: bool,
    /// [`Kernels::room_bytes`] for the kernel's own use, aligned for f32.
    pub room: *mut u8,
}

/// The arguments of a generated kernel. A flag is 0 or 1.
#[allow(dead_code, reason = "which fields are read depends on the architecture")]
struct Call {
    lhs: *const u8,
    factors: *const u8,
    rhs: *const u8,
    panels: [*const u8; MOST_PANELS],
    out: *mut u8,
    out_row: usize,
    out_panel: usize,
    accumulate: usize,
    room: *mut u8,
    groups: usize,
    /// The runs in a group.
    runs: usize,
    /// Whether scales and offsets are f32.
    wide: usize,
    offsets: usize,
    zero_points: usize,
    minimums: usize,
    n0: usize,
}

impl Call {
    #[allow(dead_code, reason = "some architectures have no generated kernels")]
    fn panel(&self, index: usize) -> *const u8 {
        self.panels[index]
    }
}

/// The generated code of one member of a family.
#[derive(Debug)]
struct Entry {
    block: Block,
    run: unsafe fn(&Call),
}

/// The kernels of one family, for weights of one format and one K.
#[derive(Clone, Copy, Debug)]
pub struct Kernels {
    cpu: Cpu,
    scheme: Scheme,
    groups: usize,
    tile: Tile,
    products: Products,
    /// Without any, the portable kernel runs.
    entries: &'static [Entry],
}

impl Kernels {
    /// The tile of the portable kernel.
    pub const PORTABLE: Tile = portable::TILE;

    /// No strip is taller.
    pub const MOST_ROWS: usize = 12;

    /// Whether this build has kernels for `format` at this place in its own architecture's catalog.
    pub fn is_built(family: usize, format: WeightFormat) -> bool {
        !generated::entries(family, GgufType::serving(format).number).is_empty()
    }

    /// The kernels for `groups` groups along K, each of whole runs. They are those of the family at this
    /// place in the catalog, if it has any for the format and runs on the CPU. Or else they are portable.
    pub fn new(cpu: Cpu, family: Option<usize>, format: WeightFormat, groups: usize) -> Self {
        let (scheme, target) = (Scheme::of(format), cpu.target());
        let portable = Self {
            cpu,
            scheme,
            groups,
            tile: portable::TILE,
            products: Products::PLAIN,
            entries: &[],
        };
        let generated = family.and_then(|family| {
            let line = &catalog::families(Arch::HOST)[family];
            let Form::Quantized(bytes) = line.form else { return None };
            let entries = generated::entries(family, GgufType::serving(format).number);
            let (tile, products) = (line.tile_on(target), Products::of(bytes, &scheme));
            (line.tier.runs_on(target) && !entries.is_empty()).then_some(Self {
                tile,
                products,
                entries,
                ..portable
            })
        });
        generated.unwrap_or(portable)
    }

    /// The most rows in a strip, and the tile of the weights.
    #[inline]
    pub fn tile(&self) -> Tile {
        self.tile
    }

    /// The lowest block with as many rows, or else the tallest.
    #[inline]
    pub fn block(&self, rows: usize) -> Block {
        let portable = Block { rows: rows.clamp(1, self.tile.m0), panels: 1 };
        self.entry(rows).map_or(portable, |entry| entry.block)
    }

    /// The size of [`Operands::room`].
    pub fn room_bytes(&self) -> usize {
        2 * MOST_PANELS * self.tile.n0 * size_of::<f32>()
    }

    /// Computes the [`block`](Self::block) for `rows`.
    ///
    /// # Safety
    /// The operands must hold all of that block, and be aligned for f32.
    #[inline]
    pub unsafe fn run(&self, rows: usize, operands: &Operands) {
        let Some(entry) = self.entry(rows) else {
            // SAFETY: the caller vouches for the block.
            return unsafe { portable::run(self, self.block(rows).rows, operands) };
        };
        let Operands { strip, panels, out, out_row, out_panel, accumulate, room } = *operands;
        let Scheme { run, group, scale, offset, .. } = self.scheme;
        let call = Call {
            lhs: strip,
            factors: self.factors(strip, entry.block.rows),
            rhs: panels[0],
            panels,
            out,
            out_row,
            out_panel,
            accumulate: accumulate.into(),
            room,
            groups: self.groups,
            runs: divide(group, run).0,
            wide: (scale == ScaleType::Float(Scale::F32)).into(),
            offsets: (offset != Offset::None).into(),
            zero_points: (offset == Offset::ZeroPoint).into(),
            minimums: (offset == Offset::Minimum).into(),
            n0: self.tile.n0,
        };
        // SAFETY: the kernel was chosen for this CPU, and the caller vouches for the block.
        unsafe { (entry.run)(&call) }
    }

    #[inline]
    fn entry(&self, rows: usize) -> Option<&'static Entry> {
        self.entries.iter().find(|entry| entry.block.rows >= rows.min(self.tile.m0))
    }

    /// K, padded to whole groups.
    fn depth(&self) -> usize {
        self.groups * self.scheme.group
    }
}
