//! From an encoding to the layout that it has on a target.

use tilewright_encoding::{Materialized, Tiles};
use tilewright_spec::{Arch, Element, Operand};

use super::backend::Backend;
use crate::data::{ElementType, Role, Tiling, kernel_element};
use crate::dialects::{Linkage, Query};
use crate::error::Result;
use crate::ir::{Builder, Encoding, Mixed, OpKind, TensorType};

/// How a contraction becomes an mmt4d.
pub(super) struct Choice {
    pub matmul: Materialized,
    /// Whether the tile is asked for at run time instead.
    is_queried: bool,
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

impl Choice {
    /// The choice for the contraction that `encoding` describes, or `None` to leave it untiled.
    pub fn of(encoding: &Encoding, backend: &Backend, tiles: Tiles) -> Option<Self> {
        // IREE tiles inputs of any floating-point type as it does f32.
        let input = |element: ElementType| {
            kernel_element(element)
                .or((tiles == Tiles::Iree && element.is_float()).then_some(Element::F32))
        };
        let ([lhs, rhs, out], roles) =
            (encoding.element_types, encoding.roles().unwrap_or_default());
        let is_vmvx = backend.linkage == Linkage::Vmvx;
        let is_queried = is_vmvx && backend.has_ukernels() && !roles[0].contains(&Role::Batch);
        let (elements, narrow) =
            ([input(lhs), input(rhs), kernel_element(out)], encoding.narrow_sizes());
        let multiples = encoding.round_dims_to;
        let matmul = tilewright_encoding::Encoding::recorded(elements, roles, narrow, multiples);
        let matmul = match (backend.target.arch, tiles) {
            _ if is_vmvx => matmul.materialize_portably(tiles),
            (Arch::Riscv32, Tiles::Iree) if !backend.has_ukernels() => return None,
            _ => matmul.materialize(backend.target, tiles),
        };
        Some(Self { matmul: matmul.ok()?, is_queried })
    }

    /// Whether two operands can go into one mmt4d.
    pub fn agrees(&self, other: &Self) -> bool {
        let key =
            |it: &Self| ((!it.is_queried).then(|| it.matmul.tile()), it.matmul.is_transposed());
        key(self) == key(other)
    }

    /// How a tensor of type `ty`, whose encoding is `encoding`, is packed.
    pub fn layout(&self, ty: &TensorType, encoding: &Encoding) -> Result<Layout> {
        let layout = ty.roles().map(|_| self.matmul.operand(encoding.operand))?;
        let (outer, inner) = (layout.outer_dims_perm(), layout.inner_dims_pos());
        let tiles = (!self.is_queried).then(|| layout.inner_tiles());
        let is_swapped = self.matmul.is_transposed() && Query::about(encoding).is_some();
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
