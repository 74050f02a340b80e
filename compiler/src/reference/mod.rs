//! The interpreter, which defines what a function means.

mod contraction;
mod loops;
mod ops;
mod workgroups;

use std::{cell::RefCell, collections::HashMap, rc::Rc, sync::Arc};

use crate::analysis::Signature;
use crate::data::{Scalar, Tensor, as_size};
use crate::dialects::{Function, Grid};
use crate::error::{Result, ensure};
use crate::ir::{BlockId, Ir, Mixed, Op, Value};

/// What a value holds at run time.
#[derive(Clone)]
enum Datum {
    Scalar(Scalar),
    Tensor(Arc<Tensor>),
    /// What a binding or a pointer refers to.
    Memory(Rc<RefCell<Tensor>>),
}

impl Datum {
    fn memory_of(tensor: Tensor) -> Self {
        Self::Memory(Rc::new(RefCell::new(tensor)))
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

type Workgroup = (Grid, [usize; 3]);

/// The values of one run of a block.
struct Frame<'a> {
    ir: &'a Ir,
    values: HashMap<Value, Datum>,
    /// That of the block around this one.
    outer: Option<&'a Frame<'a>>,
    /// The grid that it runs in, and its id there.
    workgroup: Option<Workgroup>,
}

impl Frame<'_> {
    fn datum(&self, value: Value) -> &Datum {
        let mut frames = std::iter::successors(Some(self), |frame| frame.outer);
        frames
            .find_map(|frame| frame.values.get(&value))
            .expect("a value is defined before its use")
    }

    /// Runs `block` inside this frame, and returns what its terminator gives.
    fn call(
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

    fn scalar(&self, value: Value) -> Scalar {
        let Datum::Scalar(scalar) = self.datum(value) else { unreachable!("it is verified") };
        *scalar
    }

    fn tensor(&self, value: Value) -> &Tensor {
        let Datum::Tensor(tensor) = self.datum(value) else { unreachable!("it is verified") };
        tensor
    }

    fn memory(&self, value: Value) -> &RefCell<Tensor> {
        let Datum::Memory(memory) = self.datum(value) else { unreachable!("it is verified") };
        memory
    }

    /// A tensor, or a scalar as a tensor of no dimensions.
    fn as_tensor(&self, value: Value) -> Result<Arc<Tensor>> {
        if let Datum::Tensor(tensor) = self.datum(value) {
            return Ok(tensor.clone());
        }
        Ok(Tensor::splat(self.scalar(value), &[])?.into())
    }

    fn sizes(&self, sizes: &[Mixed]) -> Result<Vec<usize>> {
        let evaluate = |size: &Mixed| match *size {
            Mixed::Static(size) => size,
            Mixed::Dynamic(value) => self.scalar(value).to_i64(),
        };
        sizes.iter().map(evaluate).map(as_size).collect()
    }

    /// Unlike `clone`, this makes an error of running out of memory.
    fn copy(&self, tensor: Value) -> Result<Tensor> {
        let old = self.tensor(tensor);
        Tensor::from_bytes(old.element(), old.shape(), old.bytes())
    }

    fn run(&mut self, op: &Op) -> Result<()> {
        op.check_sizes(self.ir, |value, dimension| match dimension {
            Some(i) => Some(self.tensor(value).shape()[i] as i64),
            None => Some(self.scalar(value).to_i64()),
        })?;
        for (&result, datum) in op.results.iter().zip(self.evaluate(op)?) {
            if let (Datum::Tensor(tensor), Ok(declared)) = (&datum, self.ir.tensor(result)) {
                let found = tensor.ty();
                ensure!(declared.is_compatible(&found), "gives {found:#}, not {declared:#}");
            }
            self.values.insert(result, datum);
        }
        Ok(())
    }
}

pub(crate) fn interpret(ir: &Ir, function: Function, arguments: &[&Tensor]) -> Result<Vec<Tensor>> {
    Signature::of(ir, function)?.check(arguments)?;
    let arguments: Vec<_> = arguments.iter().map(|&tensor| tensor.clone().into()).collect();
    let outermost = Frame { ir, values: HashMap::new(), outer: None, workgroup: None };
    let tensor =
        |result| if let Datum::Tensor(it) = result { Some(Arc::unwrap_or_clone(it)) } else { None };
    Ok(outermost.call(function.body, &arguments, None)?.into_iter().filter_map(tensor).collect())
}
