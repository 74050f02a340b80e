//! `tensor.pack` and `tensor.unpack`. Their operands are the source, the destination, for a
//! pack perhaps a padding value, and the sizes of any tiles that are dynamic.

use super::{Definition, Extent, OpKind, USUAL, are_distinct_dimensions};
use crate::{
    Scalar,
    data::Tiling,
    error::{Result, ensure},
    ir::{AffineExpr, AffineMap, Attribute, Builder, Draft, Ir, Mixed, Op, Operator, Type, Value},
    syntax::{Parser, Printer, commas, emit},
};

const LISTS: [&str; 2] = ["outer_dims_perm", "inner_dims_pos"];
const TILES: &str = "static_inner_tiles";

const EITHER: Definition = Definition {
    inherent: &[LISTS[0], LISTS[1], TILES],
    signature: "tensor tensor scalar* -> tensor",
    parse,
    print,
    verify,
    equal_sizes: |ir, op| {
        let (packed, tiles) = (usize::from(op.kind == OpKind::Pack), op.tiles());
        let rank = ir.tensor(op.operands[packed]).map_or(0, |ty| ty.rank());
        let pair =
            |(i, &tile)| Some([Extent { operand: packed, dimension: Some(i) }, op.extent(tile)?]);
        (rank - tiles.len()..).zip(&tiles).filter_map(pair).collect()
    },
    shaped_like: |op| Some(op.operands[1]),
    ..USUAL
};

pub(super) static PACK: Definition = Definition {
    name: "tensor.pack",
    result_name: |_| Some("pack".into()),
    evaluate: |frame, op| {
        frame.update(op.operands[1], |packed| {
            let padding = op.padding_value().map(|value| frame.scalar(value));
            let padding = padding.unwrap_or(Scalar::zero(packed.element()));
            Tiling::of(frame.ir, op)?.pack(frame.tensor(op.operands[0]), packed, padding)
        })
    },
    ..EITHER
};

pub(super) static UNPACK: Definition = Definition {
    name: "tensor.unpack",
    result_name: |_| Some("unpack".into()),
    evaluate: |frame, op| {
        frame.update(op.operands[1], |flat| {
            Tiling::of(frame.ir, op)?.unpack(frame.tensor(op.operands[0]), flat)
        })
    },
    ..EITHER
};

fn parse(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let source = p.value()?;
    op.operands.push(source);
    if op.kind == OpKind::Pack && p.at("padding_value") {
        op.operands.extend(p.clause::<1>("padding_value")?);
    }
    for name in LISTS {
        if name != LISTS[0] || p.at(name) {
            op = op.with(name, Attribute::from_sizes(&p.named_sizes(name)?));
        }
    }
    p.expect("inner_tiles")?;
    p.expect("=")?;
    op = op.with_mixed(TILES, &p.mixed_list()?);
    p.expect("into")?;
    op.operands.insert(1, p.value()?);
    p.conversion(op, "->")
}

fn print(p: &mut Printer, op: &Op) {
    emit!(p, " ", op.operands[0]);
    op.padding_value().inspect(|&value| p.clause("padding_value", &[value]));
    for name in
        LISTS.into_iter().filter(|&name| name != LISTS[0] || op.attributes.get(name).is_some())
    {
        emit!(p, " ", name, " = [", commas(op.attributes.integers(name)), "]");
    }
    emit!(p, " inner_tiles = [", commas(op.tiles()), "] into ", op.operands[1]);
    p.conversion(op, "->");
}

fn verify(ir: &Ir, op: &Op) -> Result<()> {
    ensure!(ir.ty(op.results[0]) == ir.ty(op.operands[1]), "must have the type of its destination");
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
    let has_tile = |(tile, size): (&Mixed, &Option<usize>)| {
        tile.fixed().is_none() || tile.dimension() == *size
    };
    ensure!(
        tiles.iter().zip(&packed.shape[flat.rank()..]).all(has_tile),
        "has other tiles than {packed:#}"
    );
    Ok(())
}

impl Op {
    /// What a `tensor.pack` pads with, if it says.
    pub fn padding_value(&self) -> Option<Value> {
        let dynamic = self.attributes.integers(TILES).iter().filter(|&&i| i == Mixed::DYNAMIC);
        self.operands.get(2).copied().filter(|_| self.operands.len() > 2 + dynamic.count())
    }

    /// The `inner_tiles` of a `tensor.pack` or `tensor.unpack`.
    pub fn tiles(&self) -> Vec<Mixed> {
        let [tiles] = self.mixed_after(2 + usize::from(self.padding_value().is_some()), [TILES]);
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
        self.add(op.with_mixed(TILES, tiles))
    }
}
