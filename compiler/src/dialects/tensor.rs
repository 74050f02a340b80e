//! The `tensor` ops that make a tensor, pad it, retype it or ask for its size.

use super::{Definition, OpKind, Reshape, Slice, USUAL, encoding::RETYPE, func::terminator};
use crate::{
    Scalar, Tensor, TensorType,
    error::{Error, Result, ensure},
    ir::{AffineExpr, AffineMap, Builder, Draft, Ir, Mixed, Op, Type, Value},
    syntax::{commas, emit},
};

pub(super) static EMPTY: Definition = Definition {
    name: "tensor.empty",
    signature: "index* -> tensor",
    parse: |p, op| {
        let op = Draft { operands: p.list("()", |p| p.index())?, ..op };
        let op = p.extra_attributes(op)?;
        p.expect(":")?;
        Ok(op.returning(p.tensor_type()?))
    },
    print: |p, op| {
        emit!(p, "(", commas(&op.operands), ")");
        p.extra_attributes(" ", op);
        emit!(p, " : ", p.ir.ty(op.results[0]));
    },
    verify: |ir, op| ir.empty_sizes(op).map(drop),
    // MLIR leaves the contents undefined. Zeros make every run repeatable.
    evaluate: |frame, op| {
        let shape = frame.sizes(&frame.ir.empty_sizes(op)?)?;
        Ok(vec![Tensor::zeros(frame.ir.element(op.results[0]), &shape)?.into()])
    },
    ..USUAL
};

pub(super) static DIM: Definition = Definition {
    name: "tensor.dim",
    signature: "tensor index -> index",
    parse: |p, op| {
        let mut op = p.extra_attributes(op)?;
        op.operands.push(p.value()?);
        p.expect(",")?;
        op.operands.push(p.index()?);
        p.expect(":")?;
        p.type_of(op.operands[0])?;
        Ok(op.returning(Type::INDEX))
    },
    print: |p, op| {
        p.extra_attributes(" ", op);
        emit!(p, " ", commas(&op.operands), " : ", p.ir.ty(op.operands[0]));
    },
    result_name: |_| Some("dim".into()),
    verify: |ir, op| ir.queried_dimension(op).map(drop),
    evaluate: |frame, op| {
        let size = frame.tensor(op.operands[0]).shape()[frame.ir.queried_dimension(op)?];
        Ok(vec![Scalar::index(size as i64).into()])
    },
    ..USUAL
};

pub(super) static CAST: Definition = Definition {
    name: "tensor.cast",
    parse: |p, op| {
        let op = Draft { operands: vec![p.value()?], ..op };
        p.conversion(op, "to")
    },
    print: |p, op| {
        emit!(p, " ", op.operands[0]);
        p.conversion(op, "to");
    },
    result_name: |_| Some("cast".into()),
    verify: |ir, op| {
        let (from, to) = (ir.tensor(op.operands[0])?, ir.tensor(op.results[0])?);
        ensure!(from.is_compatible(to) && from.layout == to.layout, "cannot cast {from} to {to}");
        Ok(())
    },
    ..RETYPE
};

/// A typed view of `tensor.pad`.
pub(crate) struct Pad {
    pub source: Value,
    pub low: Vec<Mixed>,
    pub high: Vec<Mixed>,
    pub padding: Value,
}

const PAD_LISTS: [&str; 2] = ["static_low", "static_high"];

impl Pad {
    pub fn of(ir: &Ir, op: &Op) -> Result<Self> {
        let [low, high] = op.mixed(PAD_LISTS);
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
    inherent: &PAD_LISTS,
    signature: "tensor index* {} -> tensor",
    parse: |p, mut op| {
        op.operands.push(p.value()?);
        for (keyword, name) in ["low", "high"].into_iter().zip(PAD_LISTS) {
            p.expect(keyword)?;
            op = op.with_mixed(name, &p.mixed_list()?);
        }
        op.regions.push(p.region(Vec::new())?);
        p.conversion(op, "to")
    },
    print: |p, op| {
        let [low, high] = op.mixed(PAD_LISTS);
        emit!(p, " ", op.operands[0], " low[", commas(&low), "] high[", commas(&high), "]");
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

impl Ir {
    /// Every size of a `tensor.empty`, static or not.
    pub fn empty_sizes(&self, op: &Op) -> Result<Vec<Mixed>> {
        self.tensor(op.results[0])?.with_dims(&op.operands)
    }

    /// The dimension that a `tensor.dim` asks about.
    pub fn queried_dimension(&self, op: &Op) -> Result<usize> {
        let ty = self.tensor(op.operands[0])?;
        let index = self.as_constant(op.operands[1]).map(Scalar::to_i64);
        let index = index.ok_or_else(|| Error::new("is supported only with a constant index"))?;
        ensure!((0..ty.rank() as i64).contains(&index), "asks for dimension {index} of {ty:#}");
        Ok(index as usize)
    }

    /// Whether two sizes are known to be equal.
    pub fn is_same_size(&self, a: Mixed, b: Mixed) -> bool {
        a == b || self.as_static(a).is_some_and(|a| Some(a) == self.as_static(b))
    }

    /// The first tensor in the chain of ops that hand `tensor` its size along `dimension`. Looking
    /// only so far back keeps a long chain from costing the square of its length.
    fn origin_of_size(&self, tensor: Value, dimension: usize) -> Value {
        let earlier = |&tensor: &Value| {
            let is_dynamic = self.tensor(tensor).ok()?.shape[dimension].is_none();
            let op = self.definition(tensor).filter(|_| is_dynamic)?;
            (op.kind.definition().shaped_like)(op)
        };
        std::iter::successors(Some(tensor), earlier).take(64).last().unwrap_or(tensor)
    }
}

impl Builder<'_> {
    /// A `tensor.empty` of type `ty`, whose dynamic sizes come from `sizes`.
    pub fn empty_of(&mut self, ty: TensorType, sizes: &[Mixed]) -> Result<Value> {
        let mut operands = Vec::new();
        for (dimension, &size) in ty.shape.iter().zip(sizes) {
            ensure!(size.fixed().is_none_or(|size| size >= 0), "a size is negative");
            operands.extend(dimension.is_none().then(|| self.index(size)));
        }
        Ok(self.add(Draft::new(OpKind::Empty, operands).returning(ty)))
    }

    /// A size of `tensor`, from where it is first known: so asking keeps no computation alive.
    pub fn size(&mut self, tensor: Value, dimension: usize) -> Result<Mixed> {
        let tensor = self.origin_of_size(tensor, dimension);
        if let Some(size) = self.tensor(tensor)?.shape[dimension] {
            return Ok(size.into());
        }
        match self.definition(tensor) {
            Some(op) if op.kind == OpKind::Empty => Ok(self.empty_sizes(op)?[dimension]),
            Some(op) if op.kind == OpKind::ExtractSlice => {
                let slice = Slice::of(op);
                Ok(slice.sizes[slice.kept(self)?[dimension]])
            }
            Some(op) if op.kind == OpKind::ExpandShape => {
                self.reshaped_size(&Reshape::of(op), dimension)
            }
            _ => {
                let index = self.index(dimension);
                let op = Draft::new(OpKind::Dim, [tensor, index]).returning(Type::INDEX);
                Ok(Mixed::Dynamic(self.add(op)))
            }
        }
    }

    pub fn sizes(&mut self, tensor: Value) -> Result<Vec<Mixed>> {
        (0..self.tensor(tensor)?.rank()).map(|dimension| self.size(tensor, dimension)).collect()
    }

    /// The sizes of what `pad` makes.
    pub fn padded_sizes(&mut self, pad: &Pad) -> Result<Vec<Mixed>> {
        let (map, sizes) = (Pad::size_map()?, self.sizes(pad.source)?);
        (0..sizes.len()).map(|i| self.apply(&map, &[pad.low[i], pad.high[i], sizes[i]])).collect()
    }

    /// `tensor` as a value of type `ty`.
    pub fn cast(&mut self, tensor: Value, ty: TensorType) -> Value {
        if self.tensor(tensor).ok() == Some(&ty) {
            return tensor;
        }
        self.add(Draft::new(OpKind::Cast, [tensor]).returning(ty))
    }

    /// `source` with `high` zeros after its end along each dimension.
    pub fn pad_with_zeros(&mut self, source: Value, high: &[Mixed]) -> Value {
        let element = self.element(source);
        let zero = self.zero(element);
        let body = self.region(vec![Type::INDEX; high.len()], Draft::new(OpKind::Yield, [zero]));
        let op = Draft { regions: vec![body], ..Draft::new(OpKind::Pad, [source]) }
            .with_mixed(PAD_LISTS[0], &vec![Mixed::Static(0); high.len()])
            .with_mixed(PAD_LISTS[1], high);
        self.add(op.returning(TensorType::new(vec![None; high.len()], element)))
    }
}
