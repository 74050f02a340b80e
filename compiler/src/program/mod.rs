//! The last stage: a function as a list of steps on buffers, with no IR left in it.

mod execute;
mod plan;

use std::sync::Arc;

pub use execute::Kernels;
use tilewright_spec::Target;

use crate::{
    ElementType, Mmt4d, Module, Scalar, TensorType,
    data::{Contraction, Tiling},
    error::{Result, Source, Span},
    interp::tensor_types,
    ir::AffineMap,
    passes,
};

/// A function lowered to microkernel calls for one target.
#[derive(Clone, Debug)]
pub struct Program {
    name: String,
    inputs: Vec<TensorType>,
    outputs: Vec<TensorType>,
    /// Each depends only on the arguments' shapes and on earlier ones.
    sizes: Vec<Size>,
    requirements: Vec<Requirement>,
    /// The first are the arguments, and each of the others is made by one step.
    buffers: Vec<Buffer>,
    steps: Vec<Step>,
    results: Vec<BufferId>,
    source: Arc<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct SizeId(usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct BufferId(usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Size {
    Fixed(i64),
    OfArgument { argument: usize, dimension: usize },
    Apply(AffineMap, Vec<SizeId>),
}

/// Two sizes that an op needs to be equal.
#[derive(Clone, Debug)]
struct Requirement {
    sizes: [SizeId; 2],
    op: &'static str,
    span: Span,
}

#[derive(Clone, Debug)]
struct Buffer {
    element: ElementType,
    shape: Vec<SizeId>,
}

#[derive(Clone, Debug)]
struct Step {
    action: Action,
    inputs: Vec<BufferId>,
    /// What the output holds before the action, if not zeros.
    initial: Option<BufferId>,
    output: BufferId,
    /// The buffers that nothing needs after this step.
    last_uses: Vec<BufferId>,
    span: Span,
}

#[derive(Clone, Debug)]
enum Action {
    Nothing,
    Fill(Scalar),
    Broadcast {
        added: Vec<usize>,
    },
    Slice {
        offsets: Vec<SizeId>,
        strides: Vec<SizeId>,
    },
    Pad {
        low: Vec<SizeId>,
        padding: Scalar,
    },
    Pack(Tiling, Scalar),
    Unpack(Tiling),
    Mmt4d(Mmt4d),
    /// A matmul whose types have no kernel.
    Loops(Contraction),
}

impl Program {
    /// Lowers the function called `name`, or the only one, with the fastest tiles for `target`.
    /// Any `hal.executable.target` in the module is ignored.
    pub fn compile(module: &Module, name: Option<&str>, target: Target) -> Result<Self> {
        let path = module.find(name)?;
        let function = module.function(&path);
        let mut planner = plan::Planner::new(Self {
            name: function.name.into(),
            inputs: tensor_types(&module.ir, function.name, function.arguments)?,
            outputs: tensor_types(&module.ir, function.name, function.results)?,
            sizes: Vec::new(),
            requirements: Vec::new(),
            buffers: Vec::new(),
            steps: Vec::new(),
            results: Vec::new(),
            source: module.source.clone(),
        });
        // Whole tiles can hide that two sizes differ, so the function as written is planned too,
        // for its requirements alone.
        planner.function(&module.ir, function).map_err(|error| error.within(&module.source))?;
        let mut lowered = module.clone();
        passes::lower(&mut lowered, &path, target)?;
        let function = lowered.function(&path);
        planner.function(&lowered.ir, function).map_err(|error| error.within(&module.source))?;
        Ok(planner.finish())
    }

    /// The types of the arguments.
    pub fn inputs(&self) -> &[TensorType] {
        &self.inputs
    }

    /// The types of the results.
    pub fn outputs(&self) -> &[TensorType] {
        &self.outputs
    }
}
