//! The choice of kernels. Packing and planning both ask here, and so cannot disagree.

use crate::{Error, LhsForm, PackedLayout, Problem, QuantizedLayout, RhsLayout};
use core::iter;
use tilewright_spec::catalog::{Block, Family, Form, Rhs};
use tilewright_spec::quantization::{Scheme, WeightFormat};
use tilewright_spec::{Arch, Element, MatmulType, Operand, Rounding, Target, Tile, choice};
use tilewright_ukernels::strips::Strips;
use tilewright_ukernels::units::Unit;
use tilewright_ukernels::{Cpu, quantized};

const ONLY_F32: &str = "quantized weights take f32 activations, and give f32";

/// With a shorter side than this, the published figures show little or no gain from a matrix unit.
const UNIT_SIDE: usize = 64;

/// A family of kernels that a CPU runs.
#[derive(Clone, Copy)]
pub enum Kernels {
    Strips(Strips),
    /// mmt4d, in tiles of at most this height.
    Tiles(Tile),
    Quantized(quantized::Kernels),
    /// With its grain, which is whole blocks, and whole tiles of a packed RHS too.
    Unit(Unit, Tile),
}

impl Kernels {
    /// Offers each family that is worth comparing for `problem`: the best of each way to read its RHS.
    pub fn each(cpu: Cpu, problem: &Problem, mut offer: impl FnMut(Self)) -> Result<(), Error> {
        let Problem { ty, n, k, rounding, .. } = *problem;
        if rounding == Rounding::EachStep && ty.has_narrow_result() {
            return Err(Error::EachStep);
        }
        match problem.rhs {
            RhsLayout::Quantized(found) => {
                match QuantizedLayout::new(
                    cpu.target(),
                    found.format(),
                    k,
                    problem.extras.experts.columns(n),
                )? {
                    _ if ty != MatmulType::F32F32F32 => return Err(Error::Unsupported(ONLY_F32)),
                    needed if needed != found => {
                        return Err(Error::Packing { needed: needed.tile(), found: found.tile() });
                    }
                    _ => offer(Self::Quantized(for_weights(cpu, found.format(), found.groups()))),
                }
            }
            _ if problem.lhs_form == LhsForm::Quantized => return Err(Error::Activations),
            RhsLayout::Packed(found) => {
                let (best, tile) =
                    (Self::for_packing(cpu, ty), |it: &Self| it.grain().of(Operand::Rhs));
                let reads_it =
                    |it: &Self| PackedLayout::with_tile(ty.rhs(), k, n, tile(it)) == Some(found);
                // The first release packed most types in the tiles of mmt4d.
                let released = || Self::Tiles(choice::tuned(cpu.target(), ty.of_kernels(), None));
                let others = iter::once_with(released).filter(|_| ty.lhs().bits() < 32);
                let refusal = Error::Packing { needed: tile(&best), found: found.tile() };
                offer([best].into_iter().chain(others).find(reads_it).ok_or(refusal)?);
            }
            RhsLayout::Strided(_) => Self::each_unpacked(cpu, problem, &mut offer),
        }
        Self::on_unit(cpu, problem).into_iter().for_each(offer);
        Ok(())
    }

    /// Those of a matrix unit, if there is one for the type and the problem is large enough.
    fn on_unit(cpu: Cpu, problem: &Problem) -> Option<Self> {
        let Problem { ty, m, n, k, rhs, lhs_form, rounding, .. } = *problem;
        let is_dense = lhs_form == LhsForm::Plain && !matches!(rhs, RhsLayout::Quantized(_));
        let stored = rhs.tile().map_or(1, |[n0, _]| n0);
        if !is_dense || m.min(n).min(k) < UNIT_SIDE || !stored.is_power_of_two() {
            return None;
        }
        let ty = if ty.lhs() == Element::U8 { MatmulType::U8S8S32 } else { ty.of_kernels() };
        let unit = Unit::of(cpu, ty, rounding)?;
        let (Tile { m0, n0, k0 }, Block { rows, panels }) = (unit.tile(), unit.family().block);
        Some(Self::Unit(unit, Tile::new(rows * m0, stored.max(panels * n0), k0)))
    }

    fn each_unpacked(cpu: Cpu, problem: &Problem, mut offer: impl FnMut(Self)) {
        let columns = problem.matrices()[1].transposed();
        // Only strips rewrite their LHS.
        let is_rewritten = problem.lhs_form != LhsForm::Plain;
        let is_mixed = matches!(problem.lhs_form, LhsForm::Narrower(_));
        // Whether the best has been found of all, and of those that read rows, turn and split.
        let [mut any, mut rows, mut turned, mut split] = [is_rewritten, false, false, false];
        let (mut widest, mut narrow) = (None::<&Family>, false);
        for (place, family) in choice::ranked(cpu.target(), problem.ty.of_kernels()) {
            // A result of few columns may fill the narrower panels of the same vectors better.
            let is_narrow = widest
                .is_some_and(|it| it.tier.isa == family.tier.isa && problem.n < 3 * it.tile.n0);
            // Unsigned weights are flipped as they are packed.
            let suits = columns.has_rows()
                && columns.element != Element::U8
                && problem.k.is_multiple_of(family.tile.k0);
            let is_found = match family.rhs() {
                // The products of a mixed type are fused on every CPU.
                _ if !family.rounds(problem.rounding) || is_mixed && family.is_unfused() => {
                    continue;
                }
                Rhs::Turned | Rhs::Split if !suits => continue,
                Rhs::Turned => &mut turned,
                Rhs::Split => &mut split,
                Rhs::Panels if family.takes_any_strides() && is_narrow => &mut narrow,
                Rhs::Panels if family.takes_any_strides() => {
                    widest.get_or_insert(family);
                    &mut rows
                }
                Rhs::Panels => &mut any,
            };
            if let Some(kernels) = (!*is_found).then(|| Self::built(cpu, place, family)).flatten() {
                *is_found = true;
                any |= rows;
                offer(kernels);
            }
        }
        if !any {
            offer(Self::Tiles(choice::PORTABLE));
        }
    }

    /// The best for an RHS that is packed, but not quantized.
    fn for_packing(cpu: Cpu, ty: MatmulType) -> Self {
        let best = for_packing(cpu.target(), ty)
            .and_then(|(place, family)| Self::built(cpu, place, family));
        best.unwrap_or(Self::Tiles(choice::PORTABLE))
    }

    /// A dense family, unless it was left out of the build. The sink makes any narrow result.
    fn built(cpu: Cpu, place: usize, family: &Family) -> Option<Self> {
        match family.form {
            Form::Tiles { .. } => Some(Self::Tiles(family.tile_on(cpu.target()))),
            Form::Strips(_) | Form::Quantized(_) | Form::Unit => {
                Strips::of(cpu, place).map(Self::Strips)
            }
        }
    }

    /// Faster ones that read the same panels, but are exact only for small weights.
    pub fn for_small_weights(&self, cpu: Cpu) -> Option<Self> {
        let Self::Strips(strips) = self else { return None };
        let (place, _) =
            choice::ranked(cpu.target(), strips.family().ty).find(|(_, it)| it.saturates())?;
        Strips::of(cpu, place).map(Self::Strips)
    }

    /// The element of the LHS that they read in a problem of type `ty`.
    pub fn lhs(&self, ty: MatmulType) -> Element {
        match self {
            Self::Strips(strips) => strips.reads()[0],
            Self::Unit(unit, _) => unit.family().ty.lhs(),
            _ => ty.of_kernels().lhs(),
        }
    }

    /// What a piece had best be a multiple of. For a dense RHS, it is also the tile to pack it in.
    pub fn grain(&self) -> Tile {
        match self {
            Self::Strips(strips) => strips.tile(),
            Self::Tiles(tile) | Self::Unit(_, tile) => *tile,
            Self::Quantized(it) => Tile { n0: Block::MOST_PANELS * it.tile().n0, ..it.tile() },
        }
    }
}

/// The best family for an RHS that is packed, but not quantized. It serves any rounding.
pub fn for_packing(target: Target, ty: MatmulType) -> Option<(usize, &'static Family)> {
    let serves = |&(place, it): &(usize, &Family)| {
        let is_built = it.has_tiles() || target.arch != Arch::HOST || Strips::is_built(place);
        it.rhs() == Rhs::Panels
            && it.rounds(Rounding::Reproducible)
            && !matches!(it.form, Form::Quantized(_))
            && !it.saturates()
            && is_built
    };
    let best =
        [ty.of_kernels(), ty.with_wide_result()].map(|ty| choice::ranked(target, ty).find(serves));
    best.into_iter().flatten().max_by_key(|&(place, _)| place)
}

/// The best family for quantized weights.
pub fn for_format(target: Target, format: WeightFormat) -> Option<(usize, &'static Family)> {
    choice::ranked(target, MatmulType::S8S8S32).find(|&(place, it)| {
        it.takes(&Scheme::of(format))
            && (target.arch != Arch::HOST || quantized::Kernels::is_built(place, format))
    })
}

/// Its kernels, for weights with so many groups along K.
pub fn for_weights(cpu: Cpu, format: WeightFormat, groups: usize) -> quantized::Kernels {
    quantized::Kernels::new(
        cpu,
        for_format(cpu.target(), format).map(|(place, _)| place),
        format,
        groups,
    )
}
