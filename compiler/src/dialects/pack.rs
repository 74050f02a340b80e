//! `tensor.pack` and `tensor.unpack`. Their operands are the source, the destination and, for a
//! pack, perhaps a padding value.

use super::{Definition, OpKind, USUAL, are_distinct_dimensions};
use crate::{
    Scalar,
    data::Tiling,
    error::{Result, ensure},
    ir::{AffineExpr, AffineMap, Attribute, Builder, Draft, Ir, Mixed, Op, Operator, Value},
    syntax::{Parser, Printer, commas, emit},
};

const LISTS: [&str; 3] = ["outer_dims_perm", "inner_dims_pos", "inner_tiles"];

const EITHER: Definition =
    Definition { inherent: &LISTS, parse, print, shaped_like: |op| Some(op.operands[1]), ..USUAL };

pub(super) static PACK: Definition = Definition {
    name: "tensor.pack",
    result_name: |_| Some("pack".into()),
    verify: |ir, op| verify(ir, op, op.operands[0], op.operands[1]),
    evaluate: |frame, op| {
        frame.update(op.operands[1], |packed| {
            let padding = op.operands.get(2).map(|&value| frame.scalar(value));
            let padding = padding.unwrap_or(Scalar::from_bits(packed.element(), 0));
            Tiling::of(frame.ir, op)?.pack(frame.tensor(op.operands[0]), packed, padding)
        })
    },
    ..EITHER
};

pub(super) static UNPACK: Definition = Definition {
    name: "tensor.unpack",
    result_name: |_| Some("unpack".into()),
    verify: |ir, op| verify(ir, op, op.operands[1], op.operands[0]),
    evaluate: |frame, op| {
        frame.update(op.operands[1], |flat| {
            Tiling::of(frame.ir, op)?.unpack(frame.tensor(op.operands[0]), flat)
        })
    },
    ..EITHER
};

fn parse(p: &mut Parser, mut op: Draft) -> Result<Draft> {
    let source = p.value()?;
    let is_padded = op.kind == OpKind::Pack && p.at("padding_value");
    let padding = if is_padded { Some(p.clause::<1>("padding_value")?[0]) } else { None };
    for name in LISTS {
        if name != LISTS[0] || p.at(name) {
            op = op.with(name, Attribute::from_sizes(&p.named_sizes(name)?));
        }
    }
    p.expect("into")?;
    op.operands = [source, p.value()?].into_iter().chain(padding).collect();
    p.conversion(op, "->")
}

fn print(p: &mut Printer, op: &Op) {
    emit!(p, " ", op.operands[0]);
    if op.operands.len() > 2 {
        p.clause("padding_value", &op.operands[2..]);
    }
    for name in LISTS.into_iter().filter(|name| op.attributes.get(name).is_some()) {
        emit!(p, " ", name, " = [", commas(op.attributes.integers(name)), "]");
    }
    emit!(p, " into ", op.operands[1]);
    p.conversion(op, "->");
}

fn verify(ir: &Ir, op: &Op, flat: Value, packed: Value) -> Result<()> {
    ensure!(ir.ty(op.results[0]) == ir.ty(op.operands[1]), "must have the type of its destination");
    let (flat, packed, tiling) = (ir.tensor(flat)?, ir.tensor(packed)?, Tiling::of(ir, op)?);
    let Tiling { outer, inner, tiles } = &tiling;
    let permutes = outer.len() == flat.rank() && are_distinct_dimensions(outer, flat.rank());
    ensure!(permutes, "needs `outer_dims_perm` to permute the dimensions of {flat:#}");
    let distinct = are_distinct_dimensions(inner, flat.rank());
    ensure!(distinct, "needs `inner_dims_pos` to be distinct dimensions of {flat:#}");
    let sized = tiles.len() == inner.len() && !tiles.contains(&0);
    ensure!(sized, "needs a positive tile size for each of `inner_dims_pos`");
    let pads_well = op.operands.get(2).is_none_or(|&value| *ir.ty(value) == flat.element.into());
    ensure!(pads_well, "must pad with {}", flat.element);
    tiling.check(flat, packed)
}

impl Tiling {
    /// The tiling of a `tensor.pack` or `tensor.unpack`.
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let [mut outer, inner, tiles] = LISTS.map(|name| op.attributes.sizes(name));
        if outer.is_empty() {
            let flat = op.operands[usize::from(op.kind == OpKind::Unpack)];
            outer.extend(0..ir.tensor(flat)?.rank());
        }
        Ok(Self { outer, inner, tiles })
    }
}

impl Builder<'_> {
    /// The sizes of the smallest packed tensor that holds a flat one of `sizes`.
    pub fn packed_sizes(&mut self, sizes: &[Mixed], tiling: &Tiling) -> Result<Vec<Mixed>> {
        let [size, tile] = [0, 1].map(AffineExpr::symbol);
        let map = AffineMap::of_symbols(2, size.binary(Operator::CeilDiv, tile)?);
        let counts =
            tiling.outer.iter().map(|&i| self.apply(&map, &[sizes[i], tiling.tile(i).into()]));
        counts.chain(tiling.tiles.iter().map(|&tile| Ok(tile.into()))).collect()
    }

    /// A `tensor.pack` or `tensor.unpack`.
    pub fn retile(&mut self, kind: OpKind, operands: &[Value], tiling: &Tiling) -> Value {
        let op = Draft::new(kind, operands.iter().copied()).returning(self.ty(operands[1]).clone());
        let lists = LISTS.into_iter().zip([&tiling.outer, &tiling.inner, &tiling.tiles]);
        self.add(lists.fold(op, |op, (name, list)| op.with(name, Attribute::from_sizes(list))))
    }
}
