//! Marks the operands of each contraction with encodings, before any target is known.

use tilewright_spec::Operand;

use super::fold;
use crate::data::{Contraction, ElementType, Role};
use crate::error::Result;
use crate::ir::{AffineExpr, AffineMap, BlockId, Builder, Draft, Encoding, Ir, Mixed, Op, OpKind};
use crate::ir::{Operator, Value};

/// How the IR says that operands will grow to whole tiles.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Padding {
    /// With `tensor.pad`, by amounts that a target resolves.
    Ops,
    /// Through the encoding alone, which may name a size that tiles must divide.
    Implied(Option<usize>),
}

pub(super) fn run(ir: &mut Ir, body: BlockId, padding: Padding) -> Result<()> {
    ir.rewrite(body, |b, op| {
        // Such an op has been told how to be compiled.
        let is_preset = op.attributes.get("compilation_info").is_some();
        let Some(sum) = b.plain_contraction(op).filter(|_| !is_preset) else { return Ok(None) };
        let Some([.., roles]) = sum.encodable() else { return Ok(None) };
        Ok(Some(vec![encode_matmul(b, op, &sum, &roles, padding)?]))
    })?;
    fold::run(ir, body, &[fold::DIM, fold::WHOLE_SLICE, fold::PAD_OF_FILL, fold::ENCODING_OF_FILL])
}

fn encode_matmul(
    b: &mut Builder,
    op: &Op,
    contraction: &Contraction,
    result_roles: &[Role],
    padding: Padding,
) -> Result<Value> {
    let out = op.operands[2];
    let element_types = contraction.element_types([0, 1, 2].map(|i| b.element(op.operands[i])));
    let shared = Encoding {
        operand: Operand::Lhs,
        index_type: ElementType::Index,
        element_types,
        original_type: None,
        narrow: Encoding::narrowest(result_roles, &b.tensor(out)?.shape),
        maps: Some(contraction.maps()),
        round_dims_to: if let Padding::Implied(to) = padding { to.map(|it| [it; 3]) } else { None },
    };
    let mut operands = Vec::new();
    for (operand, &value) in Operand::ALL.into_iter().zip(&op.operands) {
        operands.push(encode(b, value, Encoding { operand, ..shared.clone() }, padding)?);
    }
    let product = b.linalg(op.draft(operands));
    let plain = b.tensor(product)?.unencoded();
    let padded = b.add(Draft::new(OpKind::UnsetEncoding, [product]).returning(plain));
    let sizes = b.sizes(out)?;
    let ty = b.tensor(out)?.clone();
    Ok(b.prefix(padded, &sizes, ty))
}

fn encode(
    b: &mut Builder,
    mut value: Value,
    mut encoding: Encoding,
    padding: Padding,
) -> Result<Value> {
    let original = b.tensor(value)?.clone();
    if padding == Padding::Ops {
        let [tile, size] = [0, 1].map(AffineExpr::symbol);
        let tiles = size.clone().binary(Operator::CeilDiv, tile.clone())?;
        let shortfall =
            AffineMap::of_symbols(2, tiles.binary(Operator::Mul, tile)?.plus(-1, size)?);
        let mut high = Vec::new();
        let bounds = b.ask_about(OpKind::UpperBoundTileSize, original.encoded(encoding.clone()));
        for (i, tile) in bounds.into_iter().enumerate() {
            let size = b.size(value, i)?;
            let operands = vec![tile, b.index(size)];
            high.push(Mixed::Dynamic(b.raw_apply(shortfall.clone(), operands)));
        }
        value = b.pad_with_zeros(value, &high);
    }
    // IREE leaves the original type out where padding ops kept it as it was.
    if padding != Padding::Ops || *b.tensor(value)? != original {
        encoding.original_type = Some(original);
    }
    let encoded = b.tensor(value)?.encoded(encoding);
    Ok(b.add(Draft::new(OpKind::SetEncoding, [value]).returning(encoded)))
}
