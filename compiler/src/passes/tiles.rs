//! From an encoding to the layout that it has on a target.

use std::str::FromStr;

use tilewright_spec::{Element, Operand, Tile, choice};

use super::backend::Backend;
use crate::{
    ElementType, TensorType,
    data::Tiling,
    dialects::{kernel_element, matmul_type},
    error::{Error, Result},
    ir::Encoding,
};

/// Whose tiles to use.
#[derive(Clone, Copy, Debug, Default)]
pub(super) enum Policy {
    #[default]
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

/// The tile of an mmt4d. Tiles narrow only along M, so a narrow N is served by computing the
/// transposed product, with the RHS on the left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Choice {
    tile: Tile,
    pub transposed: bool,
}

impl Policy {
    /// The tile for the matmul that `encoding` describes, or `None` to leave it untiled.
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
            Self::Iree => {
                // IREE tiles inputs of any floating-point type as it does f32.
                let input = |element: ElementType| {
                    kernel_element(element).or(element.is_float().then_some(Element::F32))
                };
                let elements = [input(lhs), input(rhs), kernel_element(out)];
                choice::iree::tile(backend.target, elements, backend.has_ukernels(), rows, fits)
            }
            Self::Tuned => {
                let ty = matmul_type(encoding.element_types)?;
                let best = choice::tuned(backend.target, ty, rows);
                let narrower =
                    (1..best.m0).rev().map(|rows| choice::tuned(backend.target, ty, Some(rows)));
                [best].into_iter().chain(narrower).find(|&tile| fits(tile))
            }
        };
        Some(Choice { tile: tile?, transposed })
    }
}

impl Choice {
    /// How a tensor of type `ty`, whose encoding is `encoding`, is packed.
    pub fn tiling(self, ty: &TensorType, encoding: &Encoding) -> Result<Tiling> {
        let unsupported =
            || Error::new("only the encoding of a matrix in a matmul can be materialized");
        let maps = encoding
            .maps
            .as_ref()
            .ok_or_else(|| Error::new("the encoding has no `user_indexing_maps`"))?;
        let loops = maps
            .each_ref()
            .map(|map| map.positions().and_then(|loops| <[usize; 2]>::try_from(loops).ok()));
        let ([Some(lhs), Some(rhs), Some(out)], 2) = (loops, ty.rank()) else {
            return Err(unsupported());
        };
        let shared = |a: [usize; 2], b: [usize; 2]| {
            a.into_iter().find(|i| b.contains(i)).ok_or_else(unsupported)
        };
        let (m, n, k) = (shared(lhs, out)?, shared(rhs, out)?, shared(lhs, rhs)?);
        if m == n || m == k || n == k {
            return Err(unsupported());
        }
        let (own, first, role) = match (encoding.operand, self.transposed) {
            (Operand::Lhs, false) => (lhs, m, Operand::Lhs),
            (Operand::Lhs, true) => (lhs, m, Operand::Rhs),
            (Operand::Rhs, false) => (rhs, n, Operand::Rhs),
            (Operand::Rhs, true) => (rhs, n, Operand::Lhs),
            (Operand::Result, false) => (out, m, Operand::Result),
            (Operand::Result, true) => (out, n, Operand::Result),
        };
        let order = if own[0] == first { vec![0, 1] } else { vec![1, 0] };
        Ok(Tiling { outer: order.clone(), inner: order, tiles: self.tile.of(role).into() })
    }
}
