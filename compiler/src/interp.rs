//! The interpreter, which defines what a function means. Each op's case is in its definition.

use std::{cell::RefCell, collections::HashMap, rc::Rc, sync::Arc};

use crate::{
    Scalar, Tensor,
    dialects::{Function, Workgroup},
    error::{Error, Result, ensure},
    ir::{BlockId, Ir, Mixed, Op, Value},
    signature::Signature,
};

/// What a value holds at run time.
#[derive(Clone)]
pub(crate) enum Datum {
    Scalar(Scalar),
    Tensor(Arc<Tensor>),
    /// What a binding or a pointer refers to.
    Memory(Rc<RefCell<Tensor>>),
}

impl Datum {
    pub fn scalar(&self) -> Scalar {
        match self {
            Self::Scalar(scalar) => *scalar,
            _ => unreachable!("the verifier found a scalar here"),
        }
    }

    fn tensor(&self) -> &Tensor {
        match self {
            Self::Tensor(tensor) => tensor,
            _ => unreachable!("the verifier found a tensor here"),
        }
    }

    pub fn memory_of(tensor: Tensor) -> Self {
        Self::Memory(Rc::new(RefCell::new(tensor)))
    }

    pub fn memory(&self) -> &RefCell<Tensor> {
        match self {
            Self::Memory(memory) => memory,
            _ => unreachable!("the verifier found a binding or a pointer here"),
        }
    }
}

impl From<Scalar> for Datum {
    fn from(scalar: Scalar) -> Self {
        Self::Scalar(scalar)
    }
}

impl From<Tensor> for Datum {
    fn from(tensor: Tensor) -> Self {
        Self::Tensor(Arc::new(tensor))
    }
}

/// The values of one run of a block.
pub(crate) struct Frame<'a> {
    pub ir: &'a Ir,
    values: HashMap<Value, Datum>,
    /// That of the block around this one.
    outer: Option<&'a Frame<'a>>,
    pub workgroup: Option<Workgroup>,
}

impl Frame<'_> {
    pub fn datum(&self, value: Value) -> &Datum {
        let mut frames = std::iter::successors(Some(self), |frame| frame.outer);
        frames
            .find_map(|frame| frame.values.get(&value))
            .expect("a value is defined before its use")
    }

    /// Runs `block` inside this frame, and returns what its terminator gives.
    pub fn call(
        &self,
        block: BlockId,
        arguments: &[Datum],
        workgroup: Option<Workgroup>,
    ) -> Result<Vec<Datum>> {
        let values = self.ir[block].arguments.iter().copied().zip(arguments.iter().cloned());
        let mut frame =
            Frame { ir: self.ir, values: values.collect(), outer: Some(self), workgroup };
        let mut given = &[][..];
        for op in self.ir.ops(block) {
            frame.run(op).map_err(|error| op.blame(error))?;
            given = &op.operands;
        }
        Ok(given.iter().map(|&value| frame.datum(value).clone()).collect())
    }

    pub fn scalar(&self, value: Value) -> Scalar {
        self.datum(value).scalar()
    }

    pub fn tensor(&self, value: Value) -> &Tensor {
        self.datum(value).tensor()
    }

    /// A tensor, or a scalar as a tensor of no dimensions.
    pub fn as_tensor(&self, value: Value) -> Result<Arc<Tensor>> {
        if let Datum::Tensor(tensor) = self.datum(value) {
            return Ok(tensor.clone());
        }
        Ok(Tensor::splat(self.scalar(value), &[])?.into())
    }

    pub fn sizes(&self, sizes: &[Mixed]) -> Result<Vec<usize>> {
        let evaluate = |size: &Mixed| match *size {
            Mixed::Static(size) => size,
            Mixed::Dynamic(value) => self.scalar(value).to_i64(),
        };
        sizes.iter().map(evaluate).map(as_size).collect()
    }

    /// The result of an op that writes into a copy of `destination`.
    pub fn update(
        &self,
        destination: Value,
        write: impl FnOnce(&mut Tensor) -> Result<()>,
    ) -> Result<Vec<Datum>> {
        // Unlike `clone`, this makes an error of running out of memory.
        let old = self.tensor(destination);
        let mut tensor = Tensor::from_bytes(old.element(), old.shape(), old.bytes())?;
        write(&mut tensor)?;
        Ok(vec![tensor.into()])
    }

    fn run(&mut self, op: &Op) -> Result<()> {
        op.check_sizes(self.ir, |value, dimension| match dimension {
            Some(i) => Some(self.tensor(value).shape()[i] as i64),
            None => Some(self.scalar(value).to_i64()),
        })?;
        for (&result, datum) in op.results.iter().zip((op.kind.definition().evaluate)(self, op)?) {
            if let (Datum::Tensor(tensor), Ok(declared)) = (&datum, self.ir.tensor(result)) {
                let found = tensor.ty();
                ensure!(declared.is_compatible(&found), "gives {found:#}, not {declared:#}");
            }
            self.values.insert(result, datum);
        }
        Ok(())
    }
}

pub(crate) fn as_size(value: i64) -> Result<usize> {
    value.try_into().map_err(|_| Error::new(format!("{value} is not a valid size")))
}

pub(crate) fn interpret(ir: &Ir, function: Function, arguments: &[&Tensor]) -> Result<Vec<Tensor>> {
    Signature::of(ir, function)?.check(arguments)?;
    let arguments: Vec<_> = arguments.iter().map(|&tensor| tensor.clone().into()).collect();
    let outermost = Frame { ir, values: HashMap::new(), outer: None, workgroup: None };
    let results = outermost.call(function.body, &arguments, None)?;
    Ok(results.iter().map(|result| result.tensor().clone()).collect())
}
