//! From ops to steps.

use std::collections::{HashMap, HashSet};

use super::{Action, Buffer, BufferId, Program, Requirement, Size, SizeId, Step};
use crate::{
    Scalar,
    data::{Contraction, Tiling},
    dialects::{Call, Extent, Function, OpKind, Pad, Slice},
    error::{Error, Result},
    ir::{Ir, Mixed, Op, Value},
};

pub(super) struct Planner {
    program: Program,
    known_sizes: HashMap<Size, SizeId>,
    integers: HashMap<Value, SizeId>,
    tensors: HashMap<Value, BufferId>,
}

impl Planner {
    pub fn new(program: Program) -> Self {
        Self {
            program,
            known_sizes: HashMap::new(),
            integers: HashMap::new(),
            tensors: HashMap::new(),
        }
    }

    /// Plans `function` in place of any earlier one, whose sizes and requirements stay.
    pub fn function(&mut self, ir: &Ir, function: Function) -> Result<()> {
        self.program.buffers.clear();
        self.program.steps.clear();
        for (argument, &value) in function.arguments.iter().enumerate() {
            let size = |(dimension, size): (usize, &Option<usize>)| {
                self.size(size.map_or(Size::OfArgument { argument, dimension }, |size| {
                    Size::Fixed(size as i64)
                }))
            };
            let shape = ir.tensor(value)?.shape.iter().enumerate().map(size).collect();
            self.buffer(ir, value, shape);
        }
        for op in ir.ops(function.body) {
            self.op(ir, op)
                .and_then(|()| self.requirements(ir, op))
                .map_err(|error| op.blame(error))?;
        }
        self.program.results = function.results.iter().map(|result| self.tensors[result]).collect();
        Ok(())
    }

    /// Drops the steps that no result needs, and notes where each buffer is last used.
    pub fn finish(self) -> Program {
        let mut program = self.program;
        let mut needed: HashSet<_> = program.results.iter().copied().collect();
        program.steps.reverse();
        program.steps.retain_mut(|step| {
            let is_needed = needed.contains(&step.output);
            let read = step.inputs.iter().chain(&step.initial).copied();
            step.last_uses = read.filter(|&buffer| is_needed && needed.insert(buffer)).collect();
            is_needed
        });
        program.steps.reverse();
        program
    }

    fn size(&mut self, size: Size) -> SizeId {
        *self.known_sizes.entry(size).or_insert_with_key(|size| {
            self.program.sizes.push(size.clone());
            SizeId(self.program.sizes.len() - 1)
        })
    }

    fn sizes(&mut self, list: &[Mixed]) -> Vec<SizeId> {
        let size = |size: &Mixed| match size {
            Mixed::Static(size) => self.size(Size::Fixed(*size)),
            Mixed::Dynamic(value) => self.integers[value],
        };
        list.iter().map(size).collect()
    }

    fn shape(&self, tensor: Value) -> &[SizeId] {
        &self.program.buffers[self.tensors[&tensor].0].shape
    }

    fn buffer(&mut self, ir: &Ir, tensor: Value, shape: Vec<SizeId>) -> BufferId {
        let id = BufferId(self.program.buffers.len());
        self.program.buffers.push(Buffer { element: ir.element(tensor), shape });
        self.tensors.insert(tensor, id);
        id
    }

    fn requirements(&mut self, ir: &Ir, op: &Op) -> Result<()> {
        let size = |Extent { operand, dimension }| match dimension {
            Some(dimension) => Ok(self.shape(op.operands[operand])[dimension]),
            None => {
                let known = self.integers.get(&op.operands[operand]).copied();
                known.ok_or_else(|| Error::new("has a size that is not known in advance"))
            }
        };
        let mut pairs = Vec::new();
        for [a, b] in (op.kind.definition().equal_sizes)(ir, op) {
            pairs.push([size(a)?, size(b)?]);
        }
        if let Some((&result, Ok(ty))) =
            op.results.first().map(|result| (result, ir.tensor(*result)))
        {
            for (dimension, declared) in ty.shape.iter().enumerate() {
                let actual = self.shape(result)[dimension];
                pairs.extend(declared.map(|size| [self.size(Size::Fixed(size as i64)), actual]));
            }
        }
        let distinct = pairs.into_iter().filter(|[a, b]| a != b);
        self.program.requirements.extend(distinct.map(|sizes| Requirement {
            sizes,
            op: op.name(),
            span: op.span,
        }));
        Ok(())
    }

    fn op(&mut self, ir: &Ir, op: &Op) -> Result<()> {
        let constant = |value| {
            ir.as_constant(value)
                .ok_or_else(|| Error::new("can be compiled only with a constant value"))
        };
        let (action, inputs, shape) = match op.kind {
            OpKind::Return | OpKind::UtilReturn => return Ok(()),
            OpKind::Constant if ir.tensor(op.results[0]).is_ok() => {
                return Err(Error::new("cannot be compiled"));
            }
            OpKind::Constant | OpKind::Dim | OpKind::Apply | OpKind::UpperBoundTileSize => {
                return self.integer(ir, op);
            }
            OpKind::Cast | OpKind::SetEncoding | OpKind::UnsetEncoding => {
                self.tensors.insert(op.results[0], self.tensors[&op.operands[0]]);
                return Ok(());
            }
            OpKind::Empty => (Action::Nothing, 0, Some(self.sizes(&ir.empty_sizes(op)?))),
            OpKind::ExtractSlice => {
                let Slice { offsets, sizes, strides, .. } = Slice::of(op);
                let [offsets, sizes, strides] =
                    [offsets, sizes, strides].map(|list| self.sizes(&list));
                (Action::Slice { offsets, strides }, 1, Some(sizes))
            }
            OpKind::Pad => {
                let (pad, map) = (Pad::of(ir, op)?, Pad::size_map()?);
                let (low, high) = (self.sizes(&pad.low), self.sizes(&pad.high));
                let sizes = self.shape(pad.source).to_vec();
                let padded =
                    |i: usize| self.size(Size::Apply(map.clone(), vec![low[i], high[i], sizes[i]]));
                let shape = (0..sizes.len()).map(padded).collect();
                (Action::Pad { low, padding: constant(pad.padding)? }, 1, Some(shape))
            }
            OpKind::Fill => (Action::Fill(constant(op.operands[0])?), 0, None),
            OpKind::Broadcast => {
                (Action::Broadcast { added: op.attributes.sizes("dimensions") }, 1, None)
            }
            // The C ABI has no flags for 16-bit and 4-bit integers, so their packs are still ops.
            OpKind::Pack => {
                let zero = Scalar::from_bits(ir.element(op.results[0]), 0);
                let padding = op.padding_value().map_or(Ok(zero), constant)?;
                (Action::Pack(Tiling::of(ir, op)?, padding), 1, None)
            }
            OpKind::Unpack => (Action::Unpack(Tiling::of(ir, op)?), 1, None),
            OpKind::Matmul | OpKind::MatmulTransposeB | OpKind::Mmt4d => (
                Action::Loops(
                    Contraction::of(ir, op).ok_or_else(|| Error::new("is no contraction"))?,
                ),
                2,
                None,
            ),
            OpKind::Ukernel => match Call::of(ir, op)? {
                Call::Pack(tiling, padding) => {
                    let bits = constant(padding)?.bits();
                    (
                        Action::Pack(tiling, Scalar::from_bits(ir.element(op.results[0]), bits)),
                        1,
                        None,
                    )
                }
                Call::Unpack(tiling) => (Action::Unpack(tiling), 1, None),
                Call::Mmt4d(call) => (Action::Mmt4d(call), 2, None),
            },
            _ => {
                return Err(Error::new("cannot be compiled"));
            }
        };
        let destination = (op.kind.definition().shaped_like)(op);
        let accumulates = match action {
            Action::Mmt4d(call) => call.accumulate,
            Action::Loops(_) => true,
            _ => false,
        };
        let shape = shape.or_else(|| Some(self.shape(destination?).to_vec())).unwrap_or_default();
        let step = Step {
            action,
            inputs: op.operands[..inputs].iter().map(|input| self.tensors[input]).collect(),
            initial: destination.filter(|_| accumulates).map(|tensor| self.tensors[&tensor]),
            output: self.buffer(ir, op.results[0], shape),
            last_uses: Vec::new(),
            span: op.span,
        };
        self.program.steps.push(step);
        Ok(())
    }

    fn integer(&mut self, ir: &Ir, op: &Op) -> Result<()> {
        for &result in &op.results {
            let size = match op.kind {
                OpKind::Dim => self.shape(op.operands[0])[ir.queried_dimension(op)?],
                OpKind::Apply => {
                    let operands =
                        op.operands.iter().map(|operand| self.integers[operand]).collect();
                    self.size(Size::Apply(op.affine_map()?.clone(), operands))
                }
                // A bound that no target has resolved is 1, as in the interpreter.
                _ => self.size(Size::Fixed(ir.as_constant(result).map_or(1, Scalar::to_i64))),
            };
            self.integers.insert(result, size);
        }
        Ok(())
    }
}
