//! The choice of kernels. Packing and planning both ask here, and so cannot disagree.

use crate::{Error, PackedLayout, Problem, QuantizedLayout, RhsLayout};
use tilewright_spec::catalog::{Block, Family, Form};
use tilewright_spec::quantization::Quantization;
use tilewright_spec::{Element, MatmulType, Operand, Rounding, Tile, choice};
use tilewright_ukernels::strips::Strips;
use tilewright_ukernels::{Cpu, quantized};

const ONLY_F32: &str = "quantized weights take f32 activations, and give f32";

/// A family of kernels that a CPU runs.
#[derive(Clone, Copy)]
pub enum Kernels {
    Strips(Strips),
    /// mmt4d, in tiles of at most this height.
    Tiles(Tile),
    Quantized(quantized::Kernels),
}

impl Kernels {
    /// The best that read the problem's RHS as it is given.
    pub fn of(cpu: Cpu, problem: &Problem) -> Result<Self, Error> {
        let Problem { ty, n, k, rounding, .. } = *problem;
        let best = Self::dense(cpu, ty, rounding);
        match problem.rhs {
            RhsLayout::Strided(_) => Ok(best),
            RhsLayout::Packed(found) => {
                let tile = |kernels: &Self| kernels.grain().of(Operand::Rhs);
                let reads_it =
                    |it: &Self| PackedLayout::with_tile(ty.rhs(), k, n, tile(it)) == Some(found);
                // The first release packed most types in the tiles of mmt4d.
                let released =
                    Self::Tiles(choice::tuned(cpu.target(), ty.with_wide_result(), None));
                let others = (ty.lhs() != Element::F32).then_some(released);
                let refusal = Error::Packing { needed: tile(&best), found: found.tile() };
                [best].into_iter().chain(others).find(reads_it).ok_or(refusal)
            }
            RhsLayout::Quantized(found) => match QuantizedLayout::new(cpu, found.format(), k, n)? {
                _ if ty != MatmulType::F32F32F32 => Err(Error::Unsupported(ONLY_F32)),
                needed if needed != found => {
                    Err(Error::Packing { needed: needed.tile(), found: found.tile() })
                }
                _ => Ok(Self::Quantized(for_weights(cpu, found.format(), found.groups()))),
            },
        }
    }

    /// The best for an RHS that is not quantized. The sink makes any narrow result.
    pub fn dense(cpu: Cpu, ty: MatmulType, rounding: Rounding) -> Self {
        let built = |(place, family): (usize, &Family)| match family.form {
            _ if !family.rounds(rounding) => None,
            Form::Tiles { .. } => Some(Self::Tiles(family.tile_on(cpu.target()))),
            Form::Strips(_) | Form::Quantized(_) => Strips::of(cpu, place).map(Self::Strips),
        };
        let mut ranked = choice::ranked(cpu.target(), ty.with_wide_result());
        ranked.find_map(built).unwrap_or(Self::Tiles(choice::PORTABLE))
    }

    /// What a piece had best be a multiple of. For a dense RHS, it is also the tile to pack it in.
    pub fn grain(&self) -> Tile {
        match self {
            Self::Strips(strips) => strips.tile(),
            Self::Tiles(tile) => *tile,
            Self::Quantized(it) => Tile { n0: Block::MOST_PANELS * it.tile().n0, ..it.tile() },
        }
    }
}

/// The best for quantized weights with so many groups along K.
pub fn for_weights(cpu: Cpu, format: Quantization, groups: usize) -> quantized::Kernels {
    let portable = quantized::Kernels::portable(cpu, format, groups);
    let mut ranked = choice::ranked(cpu.target(), MatmulType::S8S8S32);
    ranked.find_map(|(place, _)| portable.generated(place)).unwrap_or(portable)
}
