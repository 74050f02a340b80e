//! One line of the catalog, and the kernels that follow from it.

use super::{Bytes, Edge, Form, Lhs, Rhs, Strided, Variant};
use crate::quantization::{GgufType, Scheme};
use crate::{Arch, Element, Isa, MatmulType, Recipe, Rounding, Target, Tier, Tile};
use core::fmt;

/// The part of the result that one kernel holds in registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block {
    /// Rows: all of a tile's, or an equal share of them.
    pub rows: usize,
    /// RHS panels side by side, each as wide as a tile.
    pub panels: usize,
}

impl Block {
    /// Enough streams of the RHS to hide a multiply-add's latency and keep memory busy, and few
    /// enough to have a pointer each.
    pub const MOST_PANELS: usize = 4;
}

/// Kernels that differ only in how much they compute at once. The catalog has the tallest
/// [member](Self::members) of each family, from which the others follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Family {
    /// The CPUs that run them.
    pub tier: Tier,
    /// The element types.
    pub ty: MatmulType,
    /// How a step is done.
    pub recipe: Recipe,
    /// The rows, and the layout of a packed RHS. With scalable vectors, N0 is that of 128 bits.
    pub tile: Tile,
    /// The widest block.
    pub block: Block,
    /// How sums are rounded.
    pub rounding: Rounding,
    /// How operands are addressed.
    pub form: Form,
}

/// Starts a line of the catalog. Unless it goes on to say otherwise, it is one of mmt4d.
pub(super) const fn family(tier: Tier, ty: MatmulType, recipe: Recipe) -> Family {
    let (tile, block) = (Tile::new(1, 1, 1), Block { rows: 1, panels: 1 });
    let form = Form::Tiles { queried: true, prepared: None };
    Family { tier, ty, recipe, tile, block, rounding: Rounding::Reproducible, form }
}

impl Family {
    pub(super) const fn tile(self, m0: usize, n0: usize, k0: usize) -> Self {
        Self { tile: Tile::new(m0, n0, k0), ..self }.block(m0, 1)
    }

    pub(super) const fn block(self, rows: usize, panels: usize) -> Self {
        Self { block: Block { rows, panels }, ..self }
    }

    pub(super) const fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding, ..self }
    }

    pub(super) const fn prepared(self, recipe: Recipe, rows: usize, panels: usize) -> Self {
        let prepared = Some((recipe, Block { rows, panels }));
        Self { form: Form::Tiles { queried: true, prepared }, ..self }
    }

    /// Keeps a tile that IREE does not expect for our own API. It ends the line.
    pub(super) const fn unqueried(self) -> Self {
        Self { form: Form::Tiles { queried: false, prepared: self.preparation() }, ..self }
    }

    pub(super) const fn strips(self, strided: Strided) -> Self {
        let is_split = matches!(strided.rhs, Rhs::Split);
        let rounding = if is_split { Rounding::Fast } else { self.rounding };
        Self { form: Form::Strips(strided), rounding, ..self }
    }

    pub(super) const fn quantized(self, bytes: Bytes) -> Self {
        Self { form: Form::Quantized(bytes), ..self }
    }

    pub(super) const fn unit(self) -> Self {
        Self { form: Form::Unit, ..self }
    }

    /// Whether it is one of mmt4d.
    #[inline]
    pub const fn has_tiles(&self) -> bool {
        matches!(self.form, Form::Tiles { .. })
    }

    /// The recipe and the block for prepared operands, if it has those.
    pub const fn preparation(&self) -> Option<(Recipe, Block)> {
        if let Form::Tiles { prepared, .. } = self.form { prepared } else { None }
    }

    /// The kernels of a strip.
    pub fn variants(self) -> impl Iterator<Item = Variant> {
        Variant::ALL.into_iter().filter(move |variant| {
            let Form::Strips(Strided { edge, halves, packs, sweeps, .. }) = self.form else {
                return false;
            };
            match variant {
                Variant::One => true,
                Variant::Wide => self.block.panels > 1,
                Variant::Half => halves,
                Variant::Masked => matches!(edge, Edge::Clipped | Edge::Masked),
                Variant::Packing => packs,
                Variant::Sweep => sweeps && self.tile.m0 == 1,
            }
        })
    }

    /// Whether it multiplies by weights of this scheme.
    pub const fn takes(&self, scheme: &Scheme) -> bool {
        matches!(self.form, Form::Quantized(_)) && scheme.suits(self.tile.k0)
    }

    /// The formats for each of which it has a kernel.
    pub fn formats(self) -> impl Iterator<Item = &'static GgufType> {
        let has_own = |it: &GgufType| GgufType::serving(it.format) == it;
        GgufType::ALL.iter().filter(move |it| has_own(it) && self.takes(&Scheme::of(it.format)))
    }

    /// The element of the LHS that its kernels read, which is not its type's if their caller widens it.
    #[inline]
    pub const fn lhs(&self) -> Element {
        match (self.form, self.ty.lhs().is_float()) {
            (Form::Strips(Strided { lhs: Lhs::Widened, .. }), true) => Element::F32,
            (Form::Strips(Strided { lhs: Lhs::Widened | Lhs::Dealt, .. }), false) => Element::S16,
            _ => self.ty.lhs(),
        }
    }

    /// How its kernels read the RHS.
    #[inline]
    pub const fn rhs(&self) -> Rhs {
        if let Form::Strips(strided) = self.form { strided.rhs } else { Rhs::Panels }
    }

    /// Whether it is exact only for small weights.
    pub const fn saturates(&self) -> bool {
        matches!(self.form, Form::Strips(Strided { saturates: true, .. }))
    }

    /// Whether its kernels read the LHS an element at a time, and so with any strides.
    #[inline]
    pub const fn takes_any_strides(&self) -> bool {
        self.tile.k0 == 1
            && matches!(self.form, Form::Strips(Strided { rhs: Rhs::Panels | Rhs::Turned, .. }))
    }

    /// Its kernels for each number of rows, lowest first. Strips have every number up to the
    /// tallest, and the others the powers of two.
    pub fn members(self) -> impl Iterator<Item = Self> {
        let (tallest, all) = (self.tile.m0, matches!(self.form, Form::Strips(_)));
        let heights = (1..=tallest).filter(move |&m0| all || m0 == tallest || m0.is_power_of_two());
        heights.map(move |m0| self.narrowed(m0))
    }

    /// Its member of `m0` rows. Registers freed by fewer rows go to more panels.
    pub const fn narrowed(self, m0: usize) -> Self {
        if m0 == self.tile.m0 {
            return self;
        }
        let Block { rows, panels } = self.block;
        let freed = rows * panels / m0;
        let (form, rows, panels) = match self.form {
            Form::Tiles { queried, .. } => {
                let form = Form::Tiles { queried, prepared: None };
                if m0 >= rows { (form, rows, panels) } else { (form, m0, freed) }
            }
            // Each column is a stream of its own, so there are more only where sums would wait.
            Form::Strips(Strided { rhs: Rhs::Turned | Rhs::Split, .. }) => {
                let waits = self.ty.lhs().is_float() && !self.tier.isa.is_scalable();
                (self.form, m0, if waits && freed > 1 { 2 } else { 1 })
            }
            // A strip needs only enough to hide a multiply-add's latency.
            Form::Strips(strided) => {
                let enough = rows * panels * 2 / (3 * m0);
                let form = Form::Strips(Strided { packs: false, ..strided });
                (form, m0, if enough < 2 { panels } else { 1 << enough.ilog2() })
            }
            Form::Quantized(_) | Form::Unit => (self.form, m0, 1 << freed.ilog2()),
        };
        let panels = if panels < Block::MOST_PANELS { panels } else { Block::MOST_PANELS };
        Self { tile: Tile { m0, ..self.tile }, form, ..self }.block(rows, panels)
    }

    /// Its tile on `target`.
    #[inline]
    pub fn tile_on(&self, target: Target) -> Tile {
        Tile { n0: self.tile.n0 * self.tier.isa.scale(target), ..self.tile }
    }

    /// Whether its mmt4d computes `tile` on `target`, rounding as asked.
    #[inline(always)]
    pub fn serves(&self, target: Target, tile: Tile, rounding: Rounding) -> bool {
        let widest = self.tile_on(target);
        // RVV's vector length register lets a kernel take fewer columns.
        let fewer = target.arch == Arch::Riscv64 && (1..widest.n0).contains(&tile.n0);
        self.tier.runs_on(target)
            && (widest == tile || fewer && widest == Tile { n0: widest.n0, ..tile })
            && self.rounds(rounding)
            && !self.is_outdone(target)
    }

    /// Whether `target` must not use it, since it can fuse, and the bits would depend on the tile.
    #[inline(always)]
    pub fn is_outdone(&self, target: Target) -> bool {
        self.is_unfused() && Tier::AVX2.runs_on(target)
    }

    /// Whether it rounds each product before it adds it, as SSE2 must.
    #[inline]
    pub fn is_unfused(&self) -> bool {
        self.tier.isa == Isa::Sse && self.ty.lhs().is_float()
    }

    /// Whether its own way of rounding is one that `asked` allows.
    #[inline]
    pub fn rounds(&self, asked: Rounding) -> bool {
        match asked {
            Rounding::Reproducible => self.rounding == asked,
            Rounding::EachStep if self.ty.has_narrow_result() => self.rounding == asked,
            Rounding::EachStep | Rounding::Fast => self.rounding != Rounding::EachStep,
        }
    }
}

/// The name of the kernel for one panel, which the names of the others extend.
impl fmt::Display for Family {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tier: Tier { name, isa, .. }, ty, tile: Tile { m0, n0, k0 }, .. } = *self;
        let (n0, unit) = isa.columns_in_names(n0);
        match self.form {
            Form::Tiles { .. } => write!(f, "mmt4d_{ty}_{m0}x{n0}{unit}x{k0}_{name}"),
            Form::Strips(_) => write!(f, "matmul_{ty}_{m0}x{n0}{unit}_{name}"),
            Form::Unit => write!(f, "matmul_{ty}_{name}"),
            Form::Quantized(_) => write!(f, "matmul_quantized_{m0}x{n0}{unit}x{k0}_{name}"),
        }?;
        f.write_str(match self.rhs() {
            Rhs::Turned => "_turned",
            Rhs::Split => "_split",
            Rhs::Panels if self.rounding == Rounding::EachStep => "_eachstep",
            Rhs::Panels if self.saturates() => "_small",
            Rhs::Panels => "",
        })
    }
}
