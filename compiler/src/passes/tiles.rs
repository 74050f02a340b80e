//! From an encoding to the layout that it has on a target.

use std::str::FromStr;

use tilewright_spec::{Element, Operand, Tile, choice};

use super::backend::Backend;
use crate::{
    ElementType, TensorType,
    data::{Role, Tiling, kernel_element, mmt4d_type},
    dialects::{Linkage, OpKind, Query},
    error::Result,
    ir::{Builder, Encoding, Mixed},
};

/// Whose tiles to use.
#[derive(Clone, Copy)]
pub(super) enum Policy {
    Iree,
    Tuned,
}

impl FromStr for Policy {
    type Err = ();

    fn from_str(name: &str) -> Result<Self, ()> {
        match name {
            "iree" => Ok(Self::Iree),
            "tuned" => Ok(Self::Tuned),
            _ => Err(()),
        }
    }
}

/// How a contraction becomes an mmt4d. Tiles narrow only along M, so a narrow N is served by
/// computing the transposed product, with the RHS on the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    /// The tile, or `None` to ask for it at run time.
    tile: Option<Tile>,
    pub transposed: bool,
}

/// How one encoded tensor is packed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    pub tiling: Tiling,
    /// The sizes of the inner dimensions, unless they are asked for at run time.
    pub tiles: Option<Vec<usize>>,
    /// The operand to ask about. In a transposed product the LHS has the tiles of an RHS.
    operand: Operand,
}

impl Policy {
    /// The choice for the contraction that `encoding` describes, or `None` to leave it untiled.
    pub fn choose(self, backend: &Backend, encoding: &Encoding) -> Option<Choice> {
        let [lhs, rhs, out] = encoding.element_types;
        // No kernel has its narrower operand on the left.
        let may_transpose = matches!(self, Self::Iree) || lhs == rhs;
        let [m, n] = encoding.narrow_sizes();
        let transposed = may_transpose && n.is_some_and(|n| m.is_none_or(|m| n < m));
        let rows = if transposed { n } else { m };
        let fits = |Tile { m0, n0, k0 }| {
            let sizes = if transposed { [n0, m0, k0] } else { [m0, n0, k0] };
            let bounds = encoding.round_dims_to.into_iter().flatten();
            bounds.zip(sizes).all(|(bound, size)| bound.is_multiple_of(size))
        };
        let tile = match self {
            _ if backend.linkage == Linkage::Vmvx => {
                let is_batched = encoding.roles().is_ok_and(|[lhs, ..]| lhs.contains(&Role::Batch));
                if backend.has_ukernels() && !is_batched {
                    return Some(Choice { tile: None, transposed });
                }
                choice::iree::narrowed(choice::PORTABLE, rows, fits)
            }
            Self::Iree => {
                // IREE tiles inputs of any floating-point type as it does f32.
                let input = |element: ElementType| {
                    kernel_element(element).or(element.is_float().then_some(Element::F32))
                };
                let elements = [input(lhs), input(rhs), kernel_element(out)];
                choice::iree::tile(backend.target, elements, backend.has_ukernels(), rows, fits)?
            }
            Self::Tuned => {
                let ty = mmt4d_type(encoding.element_types)?;
                let best = choice::tuned(backend.target, ty, rows);
                let narrower =
                    (1..best.m0).rev().map(|rows| choice::tuned(backend.target, ty, Some(rows)));
                [best].into_iter().chain(narrower).find(|&tile| fits(tile))?
            }
        };
        Some(Choice { tile: Some(tile), transposed })
    }
}

impl Choice {
    /// The roles in the order in which an mmt4d has them.
    pub fn order(self) -> [Role; 4] {
        match self.transposed {
            false => [Role::Batch, Role::M, Role::N, Role::K],
            true => [Role::Batch, Role::N, Role::M, Role::K],
        }
    }

    /// How a tensor of type `ty`, whose encoding is `encoding`, is packed.
    pub fn layout(self, ty: &TensorType, encoding: &Encoding) -> Result<Layout> {
        let roles = ty.roles()?;
        let dimension = |role: &Role| roles.iter().position(|found| found == role);
        let (order, tiled) = (self.order(), &self.order()[1..]);
        let tiles = self.tile.map(|Tile { m0, n0, k0 }| {
            let sizes = tiled.iter().zip([m0, n0, k0]);
            sizes.filter_map(|(role, size)| dimension(role).map(|_| size)).collect()
        });
        let [outer, inner] =
            [&order, tiled].map(|roles| roles.iter().filter_map(dimension).collect());
        let is_swapped = self.transposed && Query::about(encoding).is_some();
        let operand = match encoding.operand {
            Operand::Lhs if is_swapped => Operand::Rhs,
            Operand::Rhs if is_swapped => Operand::Lhs,
            operand => operand,
        };
        Ok(Layout { tiling: Tiling { outer, inner }, tiles, operand })
    }
}

impl Layout {
    /// The sizes of the inner dimensions of the encoded type `ty`.
    pub fn tiles(&self, b: &mut Builder, ty: &TensorType) -> Vec<Mixed> {
        match (&self.tiles, ty.encoding()) {
            (None, Some(encoding)) => {
                let asked = ty.encoded(Encoding { operand: self.operand, ..encoding.clone() });
                b.ask_about(OpKind::QueryTileSizes, asked).into_iter().map(Mixed::Dynamic).collect()
            }
            (tiles, _) => tiles.iter().flatten().copied().map(Mixed::from).collect(),
        }
    }
}
