//! From lowered IR to a [`Program`]. This file keeps the values, the buffers and the dispatches.

mod integers;
mod kernels;
mod loops;
mod memory;
mod nesting;
mod ops;
mod structured;
mod workgroups;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::Sizes;
use super::{BufferId, Dispatch, Known, Origin, Place, Program, Relation, Requirement, Size};
use super::{Term, View, Work};
use crate::analysis::Signature;
use crate::data::{ElementType, Scalar, Tensor};
use crate::dialects::Function;
use crate::error::{Result, Source};
use crate::ir::{Ir, Value};

impl Program {
    /// The program of a function that has been lowered.
    pub(crate) fn new(
        ir: &Ir,
        function: Function,
        source: Arc<Source>,
        remarks: Vec<String>,
    ) -> Result<Self> {
        let signature = Signature::of(ir, function)?;
        let (sizes, places, literals, bytes, result_shapes, setup, call) = Default::default();
        let program = Self {
            signature,
            sizes,
            places,
            literals,
            bytes,
            result_shapes,
            setup,
            call,
            source,
            remarks,
        };
        let (buffers, scalars, requirements, required, dispatches, workgroup, origin, summary) =
            Default::default();
        let values = Values { uses: ir.uses(function.body), ..Values::default() };
        let mut builder = Builder {
            ir,
            program,
            buffers,
            scalars,
            requirements,
            required,
            dispatches,
            values,
            workgroup,
            origin,
            summary,
        };
        builder.function(function).map(|()| builder.finish())
    }
}

struct Builder<'a> {
    ir: &'a Ir,
    program: Program,
    buffers: Vec<Buffer>,
    /// The literal of each constant scalar.
    scalars: HashMap<Scalar, BufferId>,
    /// Those of each stage.
    requirements: HashMap<Known, Vec<Requirement>>,
    required: HashSet<(Known, Relation, [Size; 2])>,
    /// Those of the function so far, or of the workgroup. Each is named by its summary alone.
    dispatches: Vec<Dispatch>,
    values: Values,
    workgroup: Option<workgroups::Workgroup>,
    /// The op that is being read, and what its dispatch does, as part of a name.
    origin: Origin,
    summary: String,
}

struct Buffer {
    count: Size,
    bytes: Size,
    /// When its last contents are.
    known: Known,
    literal: Option<Arc<Tensor>>,
    place: Option<Place>,
}

/// What is known of the IR's values.
#[derive(Default)]
struct Values {
    /// Tensors, and the scalars that are data, as tensors of rank 0.
    views: HashMap<Value, View>,
    sizes: HashMap<Value, Size>,
    uses: HashMap<Value, usize>,
    /// The tensors that have a buffer to themselves and one use, which may then overwrite it.
    disposable: HashSet<Value>,
    /// The results that are in the same dispatch as their only user.
    joined: HashSet<Value>,
    /// How to compute each element of such a tensor, so that its user can.
    recipes: HashMap<Value, nesting::Nesting>,
}

impl Builder<'_> {
    fn function(&mut self, function: Function) -> Result<()> {
        for (argument, &value) in function.arguments.iter().enumerate() {
            let ty = self.ir.tensor(value)?;
            let size = |(dimension, size): (usize, &Option<usize>)| {
                let term = Term::Argument { argument, dimension };
                size.map_or_else(|| self.sizes().term(term), Size::from)
            };
            let shape: Vec<_> = ty.shape.iter().enumerate().map(size).collect();
            let view = self.allocate(ty.element, &shape);
            self.buffers[view.buffer.0].known = Known::InCall;
            self.place(view.buffer, Place::Argument(argument));
            self.values.views.insert(value, view);
        }
        for (number, result) in self.block(function.body)?.into_iter().enumerate() {
            self.view(result).map(|view| self.give(number, view))?;
        }
        Ok(())
    }

    /// Makes `view` a result: in place if it is all of a buffer that the call may give away.
    fn give(&mut self, number: usize, mut view: View) {
        let Buffer { known, place, .. } = self.buffers[view.buffer.0];
        if !(known == Known::InCall && place.is_none() && self.is_whole(&view)) {
            view = self.copy(&view);
            self.buffers[view.buffer.0].known = Known::InCall;
        }
        self.place(view.buffer, Place::Result(number));
        self.program.result_shapes.push(view.shape);
    }

    fn sizes(&mut self) -> &mut Sizes {
        &mut self.program.sizes
    }

    /// The stage that is being built.
    fn now(&self) -> Known {
        self.workgroup
            .as_ref()
            .map_or(Known::InCall, |workgroup| Known::PerWorkgroup(workgroup.grid))
    }

    fn require(&mut self, relation: Relation, a: Size, b: Size) -> Result<()> {
        self.insist(Requirement { relation, sizes: [a, b], origin: self.origin, message: None })
    }

    fn insist(&mut self, requirement: Requirement) -> Result<()> {
        let Requirement { relation, sizes: [a, b], .. } = requirement;
        if let (Size::Fixed(a), Size::Fixed(b)) = (a, b) {
            return if relation.holds(a, b) { Ok(()) } else { Err(requirement.broken(a, b)) };
        }
        let sizes = &self.program.sizes;
        let is_early = sizes.known(a).max(sizes.known(b)) == Known::AtSetup;
        let when = if is_early { Known::AtSetup } else { self.now() };
        let is_evident =
            a == b || (relation, a) == (Relation::Valid, Size::ZERO) && sizes.is_natural(b);
        if !is_evident && self.required.insert((when, relation, [a, b])) {
            self.requirements.entry(when).or_default().push(requirement);
        }
        Ok(())
    }

    /// A dense tensor in a new buffer, which no dispatch has written yet.
    fn allocate(&mut self, element: ElementType, shape: &[Size]) -> View {
        let sizes = self.sizes();
        let (count, strides) = (sizes.product(shape), sizes.dense_strides(shape));
        let bytes = sizes.bytes(element, count);
        let known = Known::AtSetup;
        self.buffers.push(Buffer { count, bytes, known, literal: None, place: None });
        let buffer = BufferId(self.buffers.len() - 1);
        View { buffer, element, offset: Size::ZERO, shape: shape.to_vec(), strides }
    }

    fn literal(&mut self, tensor: Arc<Tensor>) -> View {
        let shape: Vec<_> = tensor.shape().iter().map(|&size| Size::from(size)).collect();
        let view = self.allocate(tensor.element(), &shape);
        self.buffers[view.buffer.0].literal = Some(tensor);
        view
    }

    /// A tensor that is `value` everywhere.
    fn splat(&mut self, value: Scalar, shape: &[Size]) -> Result<View> {
        if !self.scalars.contains_key(&value) {
            let view = self.literal(Tensor::splat(value, &[])?.into());
            self.scalars.insert(value, view.buffer);
        }
        let (buffer, element) = (self.scalars[&value], value.element());
        let (shape, strides) = (shape.to_vec(), vec![Size::ZERO; shape.len()]);
        Ok(View { buffer, element, offset: Size::ZERO, shape, strides })
    }

    fn zeros(&mut self, element: ElementType, shape: &[Size]) -> Result<View> {
        self.splat(Scalar::zero(element), shape)
    }

    /// The value of all of `view`'s elements, if it is a constant.
    fn as_splat(&self, view: &View) -> Option<Scalar> {
        let literal = self.buffers[view.buffer.0].literal.as_ref()?;
        (literal.len() == 1).then(|| literal.get(0))
    }

    /// Whether `view` is known to be all of its buffer, in order.
    fn is_whole(&mut self, view: &View) -> bool {
        view.offset == Size::ZERO
            && view.is_dense_from(self.sizes(), 0)
            && self.sizes().product(&view.shape) == self.buffers[view.buffer.0].count
    }

    /// `view`, or a copy if its dimensions from `first` on are not row-major with no gaps.
    fn dense_from(&mut self, view: &View, first: usize) -> View {
        if view.is_dense_from(self.sizes(), first) { view.clone() } else { self.copy(view) }
    }

    /// A dense tensor that starts as `value` and may be overwritten.
    fn writable(&mut self, value: Value) -> Result<View> {
        let view = self.view(value)?;
        Ok(if self.values.disposable.contains(&value) { view } else { self.copy(&view) })
    }

    /// When the elements of `view` are known.
    fn known(&self, view: &View) -> Known {
        let sizes = view.sizes().map(|size| self.program.sizes.known(size));
        sizes.fold(self.buffers[view.buffer.0].known, Known::max)
    }

    /// Adds a dispatch. Its workgroups have `tile` along the first dimensions of the outputs.
    fn dispatch(&mut self, work: Work, inputs: Vec<View>, outputs: Vec<View>, tile: Vec<Size>) {
        let varies = match work {
            Work::Store(size) => self.program.sizes.known(size) > Known::AtSetup,
            Work::Workgroups(_) => true,
            _ => inputs.iter().chain(&outputs).any(|view| self.known(view) > Known::AtSetup),
        };
        let now = self.now();
        for view in outputs.iter().filter(|_| varies) {
            let known = &mut self.buffers[view.buffer.0].known;
            if *known == Known::AtSetup {
                *known = now;
            }
        }
        let (origin, name) = (self.origin, self.summary.clone());
        self.dispatches.push(Dispatch { name, work, inputs, outputs, tile, origin });
    }

    /// The tile over `sizes` that takes about `grain` steps along the last of them. It takes more
    /// than one step along a dimension only if it takes all of those after it.
    fn tile(&mut self, sizes: &[Size], mut grain: Size) -> Vec<Size> {
        let mut tile = Vec::new();
        for &size in sizes.iter().rev() {
            tile.insert(0, grain);
            grain = self.sizes().blocks(grain, size);
        }
        tile
    }
}
