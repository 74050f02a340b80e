//! `tensor.pad`, with one value for all of the padding.

use super::{Definition, op};
use crate::error::{Result, ensure, error};
use crate::ir::Value;
use crate::ir::{AffineExpr, AffineMap, Builder, Draft, Ir, Mixed, Op, OpKind, TensorType, Type};

/// A typed view of `tensor.pad`.
pub(crate) struct Pad {
    pub source: Value,
    pub low: Vec<Mixed>,
    pub high: Vec<Mixed>,
    pub padding: Value,
}

const LISTS: [&str; 2] = ["static_low", "static_high"];
const TEMPLATE: &str = " {0}{flag nofold} low{list static_low} high{list static_high} {region}{attributes} : {type 0} to {result}";

impl Pad {
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let [low, high] = op.mixed(1, LISTS);
        let body = &ir[op.regions[0]];
        match body.ops.first().map(|&first| &ir[first].operands[..]) {
            Some(&[padding]) if body.ops.len() == 1 && !body.arguments.contains(&padding) => {
                Ok(Self { source: op.operands[0], low, high, padding })
            }
            _ => Err(error!("is supported only with a body that yields a value from outside it")),
        }
    }

    /// The map from the low padding, the high padding and a size to the padded size.
    pub fn size_map() -> Result<AffineMap> {
        let [low, high, size] = [0, 1, 2].map(AffineExpr::symbol);
        Ok(AffineMap::of_symbols(3, size.plus(1, low)?.plus(1, high)?))
    }
}

pub(super) fn define(kind: OpKind) -> Option<Definition> {
    (kind == OpKind::Pad).then(|| op("tensor index* {} -> tensor", TEMPLATE).verify(verify))
}

fn verify(ir: &Ir, op: &Op) -> Result<()> {
    let Pad { source, low, high, padding } = Pad::of(ir, op)?;
    let (source, result) = (ir.tensor(source)?, ir.tensor(op.results[0])?);
    let complete = low.len() == source.rank() && high.len() == source.rank();
    ensure!(complete, "needs low and high padding for each dimension of {source:#}");
    ensure!(*ir.ty(padding) == source.element.into(), "must pad with {}", source.element);
    let size = |i: usize| source.shape[i]?.checked_add(low[i].dimension()? + high[i].dimension()?);
    let expected = TensorType::new((0..source.rank()).map(size), source.element);
    ensure!(result.is_compatible(&expected), "gives {expected:#}, not {result:#}");
    Ok(())
}

impl Builder<'_> {
    /// The sizes of what `pad` makes.
    pub fn padded_sizes(&mut self, pad: &Pad) -> Result<Vec<Mixed>> {
        let (map, sizes) = (Pad::size_map()?, self.sizes(pad.source)?);
        (0..sizes.len()).map(|i| self.apply(&map, &[pad.low[i], pad.high[i], sizes[i]])).collect()
    }

    /// `source` with `high` zeros after its end along each dimension.
    pub fn pad_with_zeros(&mut self, source: Value, high: &[Mixed]) -> Value {
        let element = self.element(source);
        let zero = self.zero(element);
        let body =
            self.region(vec![Type::INDEX; high.len()], |_, _| Draft::new(OpKind::Yield, [zero]));
        let op = Draft::new(OpKind::Pad, [source])
            .with_region(body)
            .with_mixed(LISTS[0], &vec![Mixed::Static(0); high.len()])
            .with_mixed(LISTS[1], high);
        self.add(op.returning(TensorType::new(vec![None; high.len()], element)))
    }
}
