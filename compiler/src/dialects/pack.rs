//! `tensor.pack` and `tensor.unpack`. Their operands are the source, the destination, for a
//! pack perhaps a padding value, and the sizes of any tiles that are dynamic.

use super::{Definition, Extent, are_distinct_dimensions, op};
use crate::data::Tiling;
use crate::error::{Result, ensure};
use crate::ir::{AffineExpr, AffineMap, Attribute, Builder, Draft, Ir, Mixed, Op, OpKind};
use crate::ir::{Operator, TensorType, Type, Value};

const LISTS: [&str; 2] = ["outer_dims_perm", "inner_dims_pos"];
const TILES: &str = "static_inner_tiles";
const TEMPLATE: &str = " {0}| padding_value({typed <padding>})|| outer_dims_perm = {sizes outer_dims_perm}| \
    inner_dims_pos = {sizes inner_dims_pos} inner_tiles = {list static_inner_tiles} \
    into {1}{attributes} : {type 0} -> {result}";

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    matches!(kind, OpKind::Pack | OpKind::Unpack).then(|| {
        op("tensor tensor scalar* -> tensor", TEMPLATE)
            .finish(|_, op| Ok(noting_padding(op)))
            .verify(verify)
            .equal_sizes(equal_sizes)
            .shaped_like(|op| Some(op.operands[1]))
    })
}

/// The generic form says only by the count of its operands that it has a padding value.
fn noting_padding(mut op: Draft) -> Draft {
    let dynamic = op.attributes.integers(TILES).iter().filter(|&&i| i == Mixed::DYNAMIC).count();
    op.attributes.remove("<padding>");
    if op.operands.len() > 2 + dynamic { op.with("<padding>", Attribute::Unit) } else { op }
}

fn equal_sizes(ir: &Ir, op: &Op) -> Vec<[Extent; 2]> {
    let (packed, tiles) = (usize::from(op.kind == OpKind::Pack), op.tiles());
    let rank = ir.tensor(op.operands[packed]).map_or(0, |ty| ty.rank());
    let pair =
        |(i, &tile)| Some([Extent { operand: packed, dimension: Some(i) }, op.extent(tile)?]);
    (rank - tiles.len()..).zip(&tiles).filter_map(pair).collect()
}

fn verify(ir: &Ir, op: &Op) -> Result<()> {
    op.check_destination(ir, 1)?;
    let packs = op.kind == OpKind::Pack;
    let flat = ir.tensor(op.operands[usize::from(!packs)])?;
    let packed = ir.tensor(op.operands[usize::from(packs)])?;
    let (tiling, tiles) = (Tiling::of(ir, op)?, op.tiles());
    let Tiling { outer, inner } = &tiling;
    let permutes = outer.len() == flat.rank() && are_distinct_dimensions(outer, flat.rank());
    ensure!(permutes, "needs `outer_dims_perm` to permute the dimensions of {flat:#}");
    let distinct = are_distinct_dimensions(inner, flat.rank());
    ensure!(distinct, "needs `inner_dims_pos` to be distinct dimensions of {flat:#}");
    let is_size =
        |tile: &Mixed| tile.value().map_or(tile.fixed() > Some(0), |v| *ir.ty(v) == Type::INDEX);
    let sized = tiles.len() == inner.len() && tiles.iter().all(is_size);
    ensure!(sized, "needs a positive tile size for each of `inner_dims_pos`");
    let pads_well =
        op.padding_value().is_none_or(|value| packs && *ir.ty(value) == flat.element.into());
    ensure!(pads_well, "must pad with {}", flat.element);
    tiling.check(flat, packed)?;
    let mut inner = tiles.iter().zip(&packed.shape[flat.rank()..]);
    let has_tiles = inner.all(|(tile, size)| tile.fixed().is_none() || tile.dimension() == *size);
    ensure!(has_tiles, "has other tiles than {packed:#}");
    Ok(())
}

impl Op {
    /// What a `tensor.pack` pads with, if it says.
    pub fn padding_value(&self) -> Option<Value> {
        self.attributes.has("<padding>").then(|| self.operands[2])
    }

    /// The `inner_tiles` of a `tensor.pack` or `tensor.unpack`.
    pub fn tiles(&self) -> Vec<Mixed> {
        let [tiles] = self.mixed(2 + usize::from(self.padding_value().is_some()), [TILES]);
        tiles
    }
}

impl Tiling {
    /// The tiling of a `tensor.pack` or `tensor.unpack`.
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let [mut outer, inner] = LISTS.map(|name| op.attributes.sizes(name));
        if outer.is_empty() {
            let flat = op.operands[usize::from(op.kind == OpKind::Unpack)];
            outer.extend(0..ir.tensor(flat)?.rank());
        }
        Ok(Self { outer, inner })
    }

    /// Checks that `packed` has enough tiles, as far as its sizes are known.
    pub fn check(&self, flat: &TensorType, packed: &TensorType) -> Result<()> {
        let holds = |(&i, count): (&usize, &Option<usize>)| {
            let (tile, known) =
                (self.tile(i, &packed.shape).unwrap_or(Some(1)), flat.shape[i].zip(*count));
            tile != Some(0)
                && known.zip(tile).is_none_or(|((size, count), tile)| size.div_ceil(tile) <= count)
        };
        let is_alike =
            packed.element == flat.element && packed.rank() == flat.rank() + self.inner.len();
        let fits = is_alike && self.outer.iter().zip(&packed.shape).all(holds);
        ensure!(fits, "{packed:#} does not hold {flat:#} in tiles");
        Ok(())
    }
}

impl Builder<'_> {
    /// The sizes of the smallest packed tensor that holds a flat one of `sizes`.
    pub fn packed_sizes(
        &mut self,
        sizes: &[Mixed],
        tiling: &Tiling,
        tiles: &[Mixed],
    ) -> Result<Vec<Mixed>> {
        let [size, tile] = [0, 1].map(AffineExpr::symbol);
        let map = AffineMap::of_symbols(2, size.binary(Operator::CeilDiv, tile)?);
        let count = |&i: &usize| match tiling.tile(i, tiles) {
            Some(tile) => self.apply(&map, &[sizes[i], tile]),
            None => Ok(sizes[i]),
        };
        tiling.outer.iter().map(count).chain(tiles.iter().copied().map(Ok)).collect()
    }

    /// A `tensor.pack` or `tensor.unpack`.
    pub fn retile(
        &mut self,
        kind: OpKind,
        operands: &[Value],
        tiling: &Tiling,
        tiles: &[Mixed],
    ) -> Value {
        let op = Draft::new(kind, operands.iter().copied()).returning(self.ty(operands[1]).clone());
        let lists = LISTS.into_iter().zip([&tiling.outer, &tiling.inner]);
        let op = lists.fold(op, |op, (name, list)| op.with(name, Attribute::from_sizes(list)));
        self.add(noting_padding(op.with_mixed(TILES, tiles)))
    }
}
