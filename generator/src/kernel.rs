//! The kernels that the catalog calls for, and which recipe and schedule writes each.

use crate::asm::{Asm, OverBudget};
use crate::recipe::{Backend, Shape, Shuffles};
use crate::schedule::layout::Layout;
use crate::schedule::transpose;
use crate::x86::{X86, preparation};
use std::fmt;
use tilewright_spec::catalog::{self, Block, Quantized, Row, Strip, Transposer};
use tilewright_spec::{Isa, MatmulType, Operand, Recipe, Rounding, Tier, Tile};

/// One generated function.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    /// Computes one tile.
    Tile(Row),
    /// Computes a block that spans several tiles.
    Span(Row, Block),
    /// Computes a block from prepared operands.
    Prepared(Row, Recipe, Block),
    /// Prepares a panel of one operand.
    Prepare(Row, Recipe, Operand),
    /// Computes a strip of so many panels, from strided operands.
    Strip(Strip, usize),
    /// Computes a strip of half a panel.
    HalfStrip(Strip),
    /// Computes a strip of more than half a panel, under a mask.
    MaskedStrip(Strip),
    /// Computes a strip of one panel, and leaves a packed copy of that panel.
    PackingStrip(Strip),
    /// Adds a few steps to any number of panels of one row.
    Sweep(Strip),
    /// Computes a strip of a few panels of quantized weights.
    Quantized(Quantized),
    /// Interleaves rows.
    Pack(Transposer),
    /// Undoes that.
    Unpack(Transposer),
}

/// Every kernel of every architecture.
pub fn kernels() -> impl Iterator<Item = Kernel> {
    let transposes =
        catalog::transposers().flat_map(|pair| [Kernel::Pack(pair), Kernel::Unpack(pair)]);
    catalog::rows()
        .flat_map(Kernel::of_row)
        .chain(catalog::strips().flat_map(Kernel::of_strip))
        .chain(catalog::quantized().map(Kernel::Quantized))
        .chain(transposes)
}

impl Kernel {
    /// The kernels of one catalog row.
    pub fn of_row(row: Row) -> impl Iterator<Item = Self> {
        let prepared = row.prepared.into_iter().flat_map(move |(recipe, block)| {
            let prepare = |operand| Self::Prepare(row, recipe, operand);
            [Self::Prepared(row, recipe, block), prepare(Operand::Lhs), prepare(Operand::Rhs)]
        });
        [Self::Tile(row)]
            .into_iter()
            .chain(row.span.map(|block| Self::Span(row, block)))
            .chain(prepared)
    }

    /// The kernels of one of the catalog's strips.
    pub fn of_strip(strip: Strip) -> impl Iterator<Item = Self> {
        let wide = (strip.panels > 1).then_some(Self::Strip(strip, strip.panels));
        [Self::Strip(strip, 1)]
            .into_iter()
            .chain(wide)
            .chain(strip.has_half().then_some(Self::HalfStrip(strip)))
            .chain(strip.has_masks().then_some(Self::MaskedStrip(strip)))
            .chain(strip.has_packing().then_some(Self::PackingStrip(strip)))
            .chain(strip.has_sweep().then_some(Self::Sweep(strip)))
    }

    /// The catalog row that it belongs to, if it is part of mmt4d.
    pub fn row(&self) -> Option<Row> {
        match *self {
            Self::Tile(row)
            | Self::Span(row, _)
            | Self::Prepared(row, ..)
            | Self::Prepare(row, ..) => Some(row),
            _ => None,
        }
    }

    /// The CPUs that run it.
    pub fn tier(&self) -> Tier {
        match self {
            Self::Tile(row)
            | Self::Span(row, _)
            | Self::Prepared(row, ..)
            | Self::Prepare(row, ..) => row.tier,
            Self::Quantized(row) => row.tier,
            Self::Pack(transposer) | Self::Unpack(transposer) => transposer.tier,
            Self::Strip(strip, _)
            | Self::HalfStrip(strip)
            | Self::MaskedStrip(strip)
            | Self::PackingStrip(strip)
            | Self::Sweep(strip) => strip.tier,
        }
    }

    /// The function's source.
    pub fn source(&self) -> Result<String, OverBudget> {
        let isa = backend(self.tier().isa);
        let mut asm = Asm::new(isa);
        isa.begin(&mut asm, self.tier());
        let shape = |Row { tier, ty, tile, rounding, .. }, block| Shape {
            tier,
            ty,
            tile,
            block,
            rounding,
            strided: false,
            masked: false,
        };
        let one_tile = |row: Row| shape(row, Block { rows: row.tile.m0, panels: 1 });
        let packed = |asm: &mut Asm, row: Row, shape: Shape| {
            let layout = Layout::packed(asm, &shape);
            isa.mmt4d(asm, row.recipe, &shape, layout);
        };
        let strided = |asm: &mut Asm, strip @ Strip { tier, rows, .. }, n0, panels| {
            let (recipe, ty) = strip.recipe();
            let (tile, block) = (Tile::new(rows, n0, strip.k0()), Block { rows, panels });
            let masked =
                strip.has_masks() && matches!(self, Self::HalfStrip(_) | Self::MaskedStrip(_));
            let rounding = Rounding::Reproducible;
            let shape = Shape { tier, ty, tile, block, rounding, strided: true, masked };
            let copier = matches!(self, Self::PackingStrip(_)).then_some(isa as &dyn Shuffles);
            let layout = Layout::strided(asm, &shape, copier);
            let layout = if matches!(self, Self::Sweep(_)) { layout.swept() } else { layout };
            isa.mmt4d(asm, recipe, &shape, layout);
        };
        match *self {
            Self::Strip(strip, panels) => strided(&mut asm, strip, strip.n0, panels),
            Self::MaskedStrip(strip) | Self::PackingStrip(strip) | Self::Sweep(strip) => {
                strided(&mut asm, strip, strip.n0, 1)
            }
            Self::HalfStrip(strip) => strided(&mut asm, strip, strip.n0 / 2, 1),
            Self::Tile(row) => packed(&mut asm, row, one_tile(row)),
            Self::Span(row, block) => packed(&mut asm, row, shape(row, block)),
            Self::Prepared(row, recipe, block) => {
                (preparation(recipe, row.tile.k0).block)(&mut asm, &shape(row, block))
            }
            Self::Prepare(row, recipe, operand) => {
                (preparation(recipe, row.tile.k0).prepare)(&mut asm, &one_tile(row), operand)
            }
            Self::Quantized(row @ Quantized { tier, tile, .. }) => {
                let (ty, block, rounding) =
                    (MatmulType::S8S8S32, row.block(), Rounding::Reproducible);
                let shape =
                    Shape { tier, ty, tile, block, rounding, strided: false, masked: false };
                isa.quantized(&mut asm, row, &shape);
            }
            Self::Pack(transposer) => transpose::pack(&mut asm, isa, transposer),
            Self::Unpack(transposer) => transpose::unpack(&mut asm, isa, transposer),
        }
        asm.render(&self.to_string(), &self.describe())
    }

    fn describe(&self) -> String {
        let block =
            |Block { rows, panels }| format!("Computes {rows} rows of {panels} tiles side by side");
        match *self {
            Self::Tile(row) => format!("Computes one {} tile of {}.", row.tile, row.ty),
            Self::Span(_, size) => format!("{}.", block(size)),
            Self::Prepared(.., size) => format!("{}, from prepared operands.", block(size)),
            Self::Strip(Strip { rows, .. }, panels) => {
                format!("Computes {rows} rows of {panels} panels, from strided operands.")
            }
            Self::HalfStrip(Strip { rows, .. }) => {
                format!("Computes {rows} rows of half a panel, from strided operands.")
            }
            Self::MaskedStrip(Strip { rows, .. }) => {
                format!("Computes {rows} rows of most of a panel, from strided operands.")
            }
            Self::PackingStrip(Strip { rows, .. }) => format!(
                "Computes {rows} rows of a panel, from strided operands, and packs the panel."
            ),
            Self::Sweep(_) => {
                format!("Adds {} steps to a row, panel after panel.", Strip::SWEPT_STEPS)
            }
            Self::Prepare(.., operand) => format!("Prepares a panel of the {operand}."),
            Self::Quantized(row) => {
                format!("{}, of {}-bit weights.", block(row.block()), row.bits as u8)
            }
            Self::Pack(Transposer { rows, unit, .. }) => {
                format!("Interleaves {rows} rows in units of {unit} bytes.")
            }
            Self::Unpack(Transposer { rows, unit, .. }) => {
                format!("Separates {rows} rows, interleaved in units of {unit} bytes.")
            }
        }
    }
}

/// The function's name.
impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Tile(row) => write!(f, "{row}"),
            Self::Span(row, Block { rows, panels }) => write!(f, "{row}_block{rows}x{panels}"),
            Self::Prepared(row, _, Block { rows, panels }) => {
                write!(f, "{row}_prepared{rows}x{panels}")
            }
            Self::Prepare(row, _, operand) => {
                write!(f, "{row}_prepare_{}", operand.to_string().to_lowercase())
            }
            Self::Strip(strip, 1) => write!(f, "{strip}"),
            Self::Strip(strip, panels) => write!(f, "{strip}_block{}x{panels}", strip.rows),
            Self::PackingStrip(strip) => write!(f, "{strip}_packing"),
            Self::Sweep(strip) => write!(f, "{strip}_sweep"),
            Self::HalfStrip(strip) => write!(f, "{strip}_half"),
            Self::MaskedStrip(strip) => write!(f, "{strip}_masked"),
            Self::Quantized(row) => write!(f, "{row}"),
            Self::Pack(transposer) => write!(f, "{transposer}"),
            Self::Unpack(transposer) => write!(f, "un{transposer}"),
        }
    }
}

fn backend(isa: Isa) -> &'static dyn Backend {
    match isa {
        Isa::Sse | Isa::Avx128 | Isa::Avx | Isa::Avx512 => X86::of(isa),
        Isa::Neon | Isa::Sve => crate::aarch64::backend(isa),
        Isa::Rvv => crate::riscv::backend(),
    }
}
