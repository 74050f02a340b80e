//! The kernels that the catalog calls for, and which recipe and schedule writes each.

use crate::asm::{Asm, OverBudget};
use crate::recipe::{Backend, Shape, Shuffles};
use crate::scaling::Weights;
use crate::schedule::layout::Layout;
use crate::schedule::{mmt4d::blocks, transpose};
use crate::x86::{X86, preparation};
use std::fmt;
use tilewright_spec::catalog::{self, Block, Edge, Family, Form, Strided, Transposer, Variant};
use tilewright_spec::quantization::GgufType;
use tilewright_spec::{Isa, Operand, Recipe, Tier, Tile};

/// One generated function.
#[derive(Clone, Copy, Debug)]
pub enum Kernel {
    /// Computes one tile.
    Tile(Family),
    /// Computes a block that spans several tiles.
    Span(Family),
    /// Computes a block from prepared operands.
    Prepared(Family, Recipe, Block),
    /// Prepares a panel of one operand.
    Prepare(Family, Recipe, Operand),
    /// Computes a strip, from strided operands.
    Strip(Family, Variant),
    /// Computes a strip of a few panels of quantized weights.
    Quantized(Family, &'static GgufType),
    /// Computes blocks of tiles on a matrix unit.
    Unit(Family),
    /// Interleaves rows.
    Pack(Transposer),
    /// Undoes that.
    Unpack(Transposer),
}

/// Every kernel of every architecture.
pub fn kernels() -> impl Iterator<Item = Kernel> {
    let transposes =
        catalog::transposers().flat_map(|pair| [Kernel::Pack(pair), Kernel::Unpack(pair)]);
    catalog::members().flat_map(Kernel::of).chain(transposes)
}

impl Kernel {
    /// The kernels of one member of a family.
    pub fn of(member: Family) -> Vec<Self> {
        match member.form {
            Form::Tiles { prepared, .. } => {
                let span = (member.block.panels > 1).then_some(Self::Span(member));
                let prepared = prepared.into_iter().flat_map(|(recipe, block)| {
                    let prepare = |operand| Self::Prepare(member, recipe, operand);
                    [
                        Self::Prepared(member, recipe, block),
                        prepare(Operand::Lhs),
                        prepare(Operand::Rhs),
                    ]
                });
                [Self::Tile(member)].into_iter().chain(span).chain(prepared).collect()
            }
            Form::Strips(_) => member.variants().map(|it| Self::Strip(member, it)).collect(),
            Form::Unit => vec![Self::Unit(member)],
            Form::Quantized(_) => member.formats().map(|it| Self::Quantized(member, it)).collect(),
        }
    }

    /// The member of a family that it belongs to, unless it packs or unpacks.
    pub fn member(&self) -> Option<Family> {
        self.origin().ok()
    }

    /// The CPUs that run it.
    pub fn tier(&self) -> Tier {
        self.origin().map_or_else(|transposer| transposer.tier, |member| member.tier)
    }

    fn origin(&self) -> Result<Family, Transposer> {
        match *self {
            Self::Tile(member)
            | Self::Span(member)
            | Self::Prepared(member, ..)
            | Self::Prepare(member, ..)
            | Self::Strip(member, _)
            | Self::Unit(member)
            | Self::Quantized(member, _) => Ok(member),
            Self::Pack(transposer) | Self::Unpack(transposer) => Err(transposer),
        }
    }

    /// The function's source.
    pub fn source(&self) -> Result<String, OverBudget> {
        let isa = backend(self.tier().isa);
        let mut asm = Asm::new(isa);
        isa.begin(&mut asm, self.tier());
        let packed = |asm: &mut Asm, recipe, shape: Shape| {
            let layout = Layout::packed(asm, &shape);
            isa.mmt4d(asm, recipe, &shape, layout);
        };
        match *self {
            Self::Tile(member) => packed(&mut asm, member.recipe, one_panel(member)),
            Self::Span(member) => packed(&mut asm, member.recipe, Shape::of(member)),
            Self::Prepared(member, recipe, block) => {
                let shape = Shape { block, ..Shape::of(member) };
                (preparation(recipe, member.tile.k0).block)(&mut asm, &shape)
            }
            Self::Prepare(member, recipe, operand) => {
                (preparation(recipe, member.tile.k0).prepare)(&mut asm, &one_panel(member), operand)
            }
            Self::Strip(member, variant) => {
                let shape = strip(member, variant);
                let copier = (variant == Variant::Packing).then_some(isa as &dyn Shuffles);
                let layout = Layout::strided(&mut asm, &shape, copier);
                match variant {
                    Variant::Sweep => isa.mmt4d(&mut asm, member.recipe, &shape, layout.swept()),
                    _ => blocks(&mut asm, |asm| isa.mmt4d(asm, member.recipe, &shape, layout)),
                }
            }
            Self::Quantized(member, ty) => {
                isa.quantized(
                    &mut asm,
                    member.recipe,
                    &Weights::of(member, ty.format),
                    &Shape::of(member),
                );
            }
            Self::Unit(member) => {
                let shape = Shape::of(member);
                let layout = Layout::of_unit(&mut asm, &shape);
                isa.on_unit(&mut asm, &|asm| {
                    blocks(asm, |asm| isa.mmt4d(asm, member.recipe, &shape, layout))
                });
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
            Self::Tile(Family { tile, ty, .. }) => format!("Computes one {tile} tile of {ty}."),
            Self::Span(member) => format!("{}.", block(member.block)),
            Self::Prepared(.., size) => format!("{}, from prepared operands.", block(size)),
            Self::Prepare(.., operand) => format!("Prepares a panel of the {operand}."),
            Self::Strip(Family { block: Block { rows, panels }, .. }, variant) => {
                let part = match variant {
                    Variant::One => "a panel",
                    Variant::Wide => &format!("{panels} panels"),
                    Variant::Half => "half a panel",
                    Variant::Masked => "most of a panel",
                    Variant::Packing => "a panel that it also packs",
                    Variant::Sweep => {
                        let steps = Variant::SWEPT_STEPS;
                        return format!("Adds {steps} steps to a row, panel after panel.");
                    }
                };
                format!("Computes {rows} rows of {part}, from strided operands.")
            }
            Self::Quantized(member, _) => format!("{}, of quantized weights.", block(member.block)),
            Self::Unit(Family { block: Block { rows, panels }, .. }) => {
                format!("Computes blocks of {rows}×{panels} tiles on a matrix unit.")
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
            Self::Tile(member) | Self::Unit(member) | Self::Strip(member, Variant::One) => {
                write!(f, "{member}")
            }
            Self::Quantized(member, ty) => {
                let bits = ty.format.grouped().map(|it| format!("q{}", it.bits as u8));
                f.write_str(
                    &member
                        .to_string()
                        .replace("quantized", &bits.unwrap_or(ty.name.to_lowercase())),
                )
            }
            Self::Span(member) | Self::Strip(member, Variant::Wide) => {
                write!(f, "{member}_block{}x{}", member.block.rows, member.block.panels)
            }
            Self::Prepared(member, _, Block { rows, panels }) => {
                write!(f, "{member}_prepared{rows}x{panels}")
            }
            Self::Prepare(member, _, operand) => {
                write!(f, "{member}_prepare_{}", operand.to_string().to_lowercase())
            }
            Self::Strip(member, variant) => {
                write!(f, "{member}_{}", format!("{variant:?}").to_lowercase())
            }
            Self::Pack(transposer) => write!(f, "{transposer}"),
            Self::Unpack(transposer) => write!(f, "un{transposer}"),
        }
    }
}

fn one_panel(member: Family) -> Shape {
    Shape { block: Block { rows: member.tile.m0, panels: 1 }, ..Shape::of(member) }
}

fn strip(member: Family, variant: Variant) -> Shape {
    let shape = if variant == Variant::Wide { Shape::of(member) } else { one_panel(member) };
    let n0 = if variant == Variant::Half { member.tile.n0 / 2 } else { member.tile.n0 };
    let masked = match member.form {
        Form::Strips(Strided { edge: Edge::Clipped | Edge::Masked, .. }) => {
            matches!(variant, Variant::Half | Variant::Masked)
        }
        Form::Strips(Strided { edge: Edge::Any, .. }) => variant == Variant::One,
        _ => false,
    };
    Shape { tile: Tile { n0, ..member.tile }, masked, ..shape }
}

fn backend(isa: Isa) -> &'static dyn Backend {
    match isa {
        Isa::Sse | Isa::Avx128 | Isa::Avx | Isa::Avx512 => X86::of(isa),
        Isa::Neon | Isa::Sve => crate::aarch64::backend(isa),
        Isa::Rvv => crate::riscv::backend(),
    }
}
