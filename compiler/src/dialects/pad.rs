//! `tensor.pad`, with one value for all of the padding.

use super::{Definition, OpKind, USUAL, func::terminator};
use crate::{
    Tensor, TensorType,
    error::{Error, Result, ensure},
    ir::{AffineExpr, AffineMap, Builder, Draft, Ir, Mixed, Op, Type, Value},
    syntax::{commas, emit},
};

/// A typed view of `tensor.pad`.
pub(crate) struct Pad {
    pub source: Value,
    pub low: Vec<Mixed>,
    pub high: Vec<Mixed>,
    pub padding: Value,
}

const LISTS: [&str; 2] = ["static_low", "static_high"];
const NOFOLD: &str = "nofold";

impl Pad {
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let [low, high] = op.mixed(LISTS);
        let body = &ir[op.regions[0]];
        match body.ops.first().map(|&first| &ir[first].operands[..]) {
            Some(&[padding]) if body.ops.len() == 1 && !body.arguments.contains(&padding) => {
                Ok(Self { source: op.operands[0], low, high, padding })
            }
            _ => {
                Err(Error::new("is supported only with a body that yields a value from outside it"))
            }
        }
    }

    /// The map from the low padding, the high padding and a size to the padded size.
    pub fn size_map() -> Result<AffineMap> {
        let [low, high, size] = [0, 1, 2].map(AffineExpr::symbol);
        Ok(AffineMap::of_symbols(3, size.plus(1, low)?.plus(1, high)?))
    }
}

pub(super) static PAD: Definition = Definition {
    name: "tensor.pad",
    inherent: &[LISTS[0], LISTS[1], NOFOLD],
    signature: "tensor index* {} -> tensor",
    parse: |p, mut op| {
        op.operands.push(p.value()?);
        op = p.flag(op, NOFOLD);
        for (keyword, name) in ["low", "high"].into_iter().zip(LISTS) {
            p.expect(keyword)?;
            op = op.with_mixed(name, &p.mixed_list()?);
        }
        op.regions.push(p.region(Vec::new())?);
        p.conversion(op, "to")
    },
    print: |p, op| {
        let [low, high] = op.mixed(LISTS);
        emit!(p, " ", op.operands[0]);
        p.flag(op, NOFOLD);
        emit!(p, " low[", commas(&low), "] high[", commas(&high), "]");
        p.labelled_body(op);
        p.conversion(op, "to");
    },
    result_name: |_| Some("padded".into()),
    verify: |ir, op| {
        let Pad { source, low, high, padding } = Pad::of(ir, op)?;
        let source = ir.tensor(source)?;
        let complete = low.len() == source.rank() && high.len() == source.rank();
        ensure!(complete, "needs low and high padding for each dimension of {source:#}");
        ensure!(*ir.ty(padding) == source.element.into(), "must pad with {}", source.element);
        let size =
            |i: usize| source.shape[i]?.checked_add(low[i].dimension()? + high[i].dimension()?);
        let expected = TensorType::new((0..source.rank()).map(size), source.element);
        let result = ir.tensor(op.results[0])?;
        ensure!(result.is_compatible(&expected), "gives {expected:#}, not {result:#}");
        Ok(())
    },
    evaluate: |frame, op| {
        let pad = Pad::of(frame.ir, op)?;
        let (source, low, high) =
            (frame.tensor(pad.source), frame.sizes(&pad.low)?, frame.sizes(&pad.high)?);
        let size = |i: usize| source.shape()[i].saturating_add(low[i] + high[i]);
        let mut out =
            Tensor::zeros(source.element(), &(0..low.len()).map(size).collect::<Vec<_>>())?;
        out.pad_from(source, &low, frame.scalar(pad.padding))?;
        Ok(vec![out.into()])
    },
    ..USUAL
};

pub(super) static YIELD: Definition = terminator("tensor.yield", &[OpKind::Pad]);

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
        let body = self.region(vec![Type::INDEX; high.len()], Draft::new(OpKind::Yield, [zero]));
        let op = Draft { regions: vec![body], ..Draft::new(OpKind::Pad, [source]) }
            .with_mixed(LISTS[0], &vec![Mixed::Static(0); high.len()])
            .with_mixed(LISTS[1], high);
        self.add(op.returning(TensorType::new(vec![None; high.len()], element)))
    }
}
