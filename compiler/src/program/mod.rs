//! The last stage: a function as dispatches on buffers, with no IR left in it.
//!
//! `build` makes a [`Program`] of lowered IR. Every back end reads only that.

mod build;
mod size;
mod view;

use std::{collections::BTreeMap, fmt, sync::Arc};

pub(crate) use size::{Arithmetic, Known, Size, Sizes, Term};
use tilewright_spec::{Function, MatmulType};
pub(crate) use view::View;

use crate::analysis::Signature;
use crate::data::{Formula, Scalar, Tensor};
use crate::dialects::Mmt4d;
use crate::error::{Error, Source, Span, error};
use crate::ir::TensorType;

/// A function that [`Module::compile`](crate::Module::compile) has lowered to dispatches, each of
/// which runs on a grid of workgroups.
///
/// `tilewright::Executable` runs it, and [`to_c`](Self::to_c) writes it as C.
#[derive(Clone)]
pub struct Program {
    pub(crate) signature: Signature,
    pub(crate) sizes: Sizes,
    /// Where each [`BufferId`] is, unless nothing uses it.
    pub(crate) places: Vec<Option<Place>>,
    pub(crate) literals: Vec<Arc<Tensor>>,
    /// How large each place is.
    pub(crate) bytes: BTreeMap<Place, Size>,
    pub(crate) result_shapes: Vec<Vec<Size>>,
    /// What depends on constants alone, and so is done once.
    pub(crate) setup: Stage,
    pub(crate) call: Stage,
    /// For the errors of a call, which point into it.
    pub(crate) source: Arc<Source>,
    remarks: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct BufferId(pub usize);

/// A piece of memory. Buffers that are never needed at the same time share a piece of scratch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Place {
    Argument(usize),
    Literal(usize),
    /// What the setup leaves for the calls.
    Prepared(usize),
    Result(usize),
    Scratch(usize),
}

/// Dispatches that run one after another, once some requirements are found to hold.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stage {
    pub requirements: Vec<Requirement>,
    /// The places that only this stage uses.
    pub scratch: Vec<Place>,
    pub dispatches: Vec<Dispatch>,
}

/// What an op needs of two sizes.
#[derive(Clone, Debug)]
pub(crate) struct Requirement {
    pub relation: Relation,
    pub sizes: [Size; 2],
    pub origin: Origin,
    /// That of a `cf.assert`.
    pub message: Option<String>,
}

/// The op that something comes from.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Origin {
    pub op: &'static str,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    Equal,
    /// The second, which is a size, an offset or a stride, is no less than the first.
    Valid,
    /// The first, which is how far an op reaches along a dimension, is no more than the second.
    Within,
}

/// Work that is shared among workgroups, which may run in any order or all at once.
#[derive(Clone, Debug)]
pub(crate) struct Dispatch {
    pub name: String,
    pub work: Work,
    pub inputs: Vec<View>,
    /// They share no buffer with the inputs. Except for a matmul's, their strides decrease.
    pub outputs: Vec<View>,
    /// A workgroup's size along the first dimensions of the outputs, at most three, of which the
    /// last is x. It is chosen so that no workgroup's elements lie between those of another.
    pub tile: Vec<Size>,
    pub origin: Origin,
}

/// What a dispatch does. All the operands of a kernel have a batch as their first dimension.
#[derive(Clone, Debug)]
pub(crate) enum Work {
    Loops(Loops),
    /// Makes a size the only element of a tensor.
    Store(Size),
    /// From the LHS, the RHS, and any scale and bias. Its workgroups are the tasks of its plan.
    Matmul(Product),
    /// From a K×N matrix to the bytes that a matmul of this type reads in its place.
    Prepack(MatmulType),
    /// From a matrix to its tiles, which may be stored column by column.
    Pack {
        transposed: bool,
        padding: Scalar,
    },
    Unpack {
        transposed: bool,
    },
    Mmt4d(Mmt4d),
    Workgroups(Workgroups),
}

/// The variant of a planned matmul.
#[derive(Clone, Copy, Debug)]
pub struct Product {
    /// The element types.
    pub ty: MatmulType,
    /// Whether the sums start from the result.
    pub accumulate: bool,
    /// Whether the RHS comes from [`Machine::prepack`](crate::machine::Machine::prepack).
    pub prepacked: bool,
    /// Whether there is a scale, a bias, a gate and an addend. Those that there are follow the RHS.
    pub optional: [bool; 4],
    /// What is applied after the bias.
    pub function: Option<Function>,
    /// The least and the greatest result.
    pub clamp: Option<[Scalar; 2]>,
}

impl Product {
    /// The scale, the bias, the gate and the addend among a dispatch's inputs.
    pub fn among<'a, T>(&self, inputs: &'a [T]) -> [Option<&'a T>; 4] {
        let mut rest = inputs[2..].iter();
        self.optional.map(|is_there| is_there.then(|| rest.next()).flatten())
    }
}

/// A formula at every point of some loops: one for each dimension of the outputs, and then the
/// reductions. Its arguments and its tables are the dispatch's inputs of those numbers, and an
/// argument has a dimension for every loop.
#[derive(Clone, Debug)]
pub(crate) struct Loops {
    pub formula: Formula,
    pub reductions: Vec<Size>,
    /// With reductions, the node that holds each output so far. It is an argument, which is read
    /// only before the first step.
    pub carried: Vec<usize>,
}

/// A `flow.dispatch.workgroups`. The dispatch's inputs and outputs only list the buffers in use.
#[derive(Clone, Debug)]
pub(crate) struct Workgroups {
    /// The number that its [`Term::WorkgroupId`]s have.
    pub grid: usize,
    pub count: [Size; 3],
    pub body: Stage,
    /// The copies that follow the body, into the results.
    pub stores: Vec<Dispatch>,
}

impl Relation {
    pub fn holds(self, a: i64, b: i64) -> bool {
        if self == Self::Equal { a == b } else { a <= b }
    }
}

impl Requirement {
    /// Says that it does not hold of the values `a` and `b`.
    pub fn broken(&self, a: i64, b: i64) -> Error {
        let error = match (&self.message, self.relation) {
            (Some(message), _) => error!("fails: {message}"),
            (_, Relation::Equal) => error!("needs sizes {a} and {b} to be equal"),
            (_, Relation::Valid) => error!("has a size, offset or stride of {b}, below {a}"),
            (_, Relation::Within) => error!("needs {a} elements along a dimension that has {b}"),
        };
        error.about(self.origin.op, self.origin.span)
    }
}

impl Program {
    /// The types of the arguments.
    pub fn inputs(&self) -> &[TensorType] {
        &self.signature.inputs
    }

    /// The types of the results.
    pub fn outputs(&self) -> &[TensorType] {
        &self.signature.outputs
    }

    /// The names of the dispatches that each call runs, in order.
    pub fn dispatches(&self) -> impl Iterator<Item = &str> {
        self.call.dispatches.iter().map(|dispatch| dispatch.name.as_str())
    }

    /// Why any part of the program is slow. Each is a report, with `file:line:column` and the line.
    pub fn remarks(&self) -> impl Iterator<Item = &str> {
        self.remarks.iter().map(String::as_str)
    }

    pub(crate) fn place(&self, view: &View) -> Place {
        self.places[view.buffer.0].expect("every buffer in use has a place")
    }

    pub(crate) fn prepared(&self) -> impl Iterator<Item = Place> {
        self.bytes.keys().copied().filter(|place| matches!(place, Place::Prepared(_)))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, dispatches) = (&self.signature.name, &Vec::from_iter(self.dispatches()));
        f.debug_struct("Program").field("name", name).field("dispatches", dispatches).finish()
    }
}
