//! Marks the operands of each matmul with encodings, before any target is known.

use tilewright_spec::Operand;

use super::fold;
use crate::{
    ElementType, Scalar,
    data::Contraction,
    dialects::OpKind,
    error::Result,
    ir::{
        AffineExpr, AffineMap, BlockId, Builder, Draft, Encoding, Ir, Mixed, Op, Operator, Value,
    },
};

/// An M or N below this is recorded in the encoding, so that it can get a narrow tile.
const NARROW: usize = 16;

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
        let is_plain = |&operand: &Value| b.tensor(operand).is_ok_and(|ty| ty.layout.is_none());
        match Contraction::of(op) {
            Ok(contraction) if op.kind != OpKind::Mmt4d && op.operands.iter().all(is_plain) => {
                Ok(Some(vec![encode_matmul(b, op, &contraction, padding)?]))
            }
            _ => Ok(None),
        }
    })?;
    fold::run(ir, body, &[fold::DIM, fold::WHOLE_SLICE, fold::PAD_OF_FILL, fold::ENCODING_OF_FILL])
}

fn encode_matmul(
    b: &mut Builder,
    op: &Op,
    contraction: &Contraction,
    padding: Padding,
) -> Result<Value> {
    let out = op.operands[2];
    let mut element_types = [0, 1, 2].map(|i| b.element(op.operands[i]));
    if contraction.unsigned {
        element_types[..2].iter_mut().for_each(|input| *input = input.to_unsigned());
    }
    let shared = Encoding {
        operand: Operand::Lhs,
        index_type: ElementType::Index,
        element_types,
        original_type: None,
        narrow: narrow_size(&b.tensor(out)?.shape),
        maps: Some(contraction.maps()),
        round_dims_to: match padding {
            Padding::Implied(Some(factor)) => Some([factor; 3]),
            _ => None,
        },
    };
    let mut operands = Vec::new();
    for (operand, &value) in Operand::ALL.into_iter().zip(&op.operands) {
        operands.push(encode(b, value, Encoding { operand, ..shared.clone() }, padding)?);
    }
    let product =
        b.linalg(Draft { attributes: op.attributes.clone(), ..Draft::new(op.kind, operands) });
    let plain = b.tensor(product)?.unencoded();
    let padded = b.add(Draft::new(OpKind::UnsetEncoding, [product]).returning(plain));
    let sizes = b.sizes(out)?;
    let ty = b.tensor(out)?.clone();
    Ok(b.prefix(padded, &sizes, ty))
}

/// The smaller of M and N, if it is narrow. On a tie that is M, which needs no transposition.
fn narrow_size(result_shape: &[Option<usize>]) -> [Option<Scalar>; 2] {
    let narrow = |i: usize| result_shape[i].filter(|size| (1..NARROW).contains(size));
    let sizes = match (narrow(0), narrow(1)) {
        (Some(m), Some(n)) if n < m => [None, Some(n)],
        (Some(m), _) => [Some(m), None],
        (None, n) => [None, n],
    };
    sizes.map(|size| size.map(|size| Scalar::index(size as i64)))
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
        for (i, tile) in
            b.upper_bound_tile_size(original.encoded(encoding.clone())).into_iter().enumerate()
        {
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
